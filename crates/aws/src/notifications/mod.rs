//! The notification ports, on two tables and a queue.
//!
//! | Table | `pk` | `sk` | Index |
//! | --- | --- | --- | --- |
//! | directory | `USER#{id}` | `PROFILE` | `ring`, by the first digit of the user's place |
//! | | `USER#{id}` | `LINK#{the other's place}` | |
//! | | `DEVICE#{hash}` | `OWNER` | |
//! | pushes | `EVENT#{id}` | `JOB` | `open`, until it is retired |
//! | | `EVENT#{id}` | `BATCH#{tier}#{due}#…` | |
//! | | `CLAIM#{event}` and the batch's `sk` | `CLAIM` | |
//! | | `MINUTE#{number}` | `RELEASED`, `SENT` | |
//! | | `USER#{id}` | `DAY#{date}` | |

mod allowances;
mod directory;
mod jobs;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use model::Clock;
use notifications::{BatchKey, BatchQueue, Timer};
use serde::Serialize;

use crate::{
    Stack,
    dynamo::Table,
    sqs::{Outgoing, Queue},
};

pub const EVENTS_QUEUE: &str = "events";
pub const DIRECTORY_QUEUE: &str = "directory";
pub const BATCHES_QUEUE: &str = "batches";

/// Implements every storage and queue port of `notifications`.
pub struct PushStore {
    directory: Table,
    pushes: Table,
    batches: Queue,
}

impl PushStore {
    pub fn new(stack: &Stack) -> Self {
        Self {
            directory: stack.table("directory"),
            pushes: stack.table("pushes"),
            batches: stack.queue(BATCHES_QUEUE),
        }
    }
}

impl BatchQueue for PushStore {
    async fn enqueue(&self, batches: &[(BatchKey, SignedDuration)]) -> Result<()> {
        let messages = batches
            .iter()
            .map(|(key, delay)| Ok(Outgoing::json(key)?.delayed(delay.unsigned_abs())));
        self.batches.send_all(messages.collect::<Result<_>>()?).await
    }
}

/// The real time, and real waiting.
pub struct SystemTimer;

impl Clock for SystemTimer {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Timer for SystemTimer {
    async fn sleep_until(&self, time: Timestamp) {
        if let Ok(wait) = time.duration_since(self.now()).try_into() {
            tokio::time::sleep(wait).await;
        }
    }
}

/// An item that the pushes table's time to live will clear away.
#[derive(Serialize)]
struct Expiring<T> {
    #[serde(flatten)]
    item: T,
    expires: i64,
}

fn days_after(time: Timestamp, days: i64) -> i64 {
    time.as_second() + days * 24 * 60 * 60
}
