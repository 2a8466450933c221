//! What the state machine's functions share.

use anyhow::Result;
use aws::{
    control::Activity,
    rewards::{Bucket, WalletsTable},
};
use jiff::{SignedDuration, Timestamp};
use model::SystemClock;
use rewards::settlement::{DayTask, Run, Settlement};
use serde::{Deserialize, Serialize};

use crate::{Function, Live, setting};

pub struct Step {
    pub function: Function,
    pub bucket: Bucket,
    ledger: WalletsTable,
}

/// The state that passes between the steps of one day.
#[derive(Serialize, Deserialize)]
pub struct DayState {
    pub run: Run,
    pub task: DayTask,
}

/// The state between rounds.
#[derive(Deserialize)]
pub struct RunState {
    pub run: Run,
}

impl Step {
    pub async fn start(name: &'static str) -> Result<Self> {
        let function = Function::start(name).await?;
        let bucket = Bucket::named(&function.stack, &setting("GOHOBI_BUCKET")?);
        Ok(Self { ledger: WalletsTable::new(&function.stack), bucket, function })
    }

    pub fn settlement<'a>(
        &'a self,
        live: &'a Live,
    ) -> Settlement<'a, WalletsTable, Bucket, SystemClock> {
        live.config.settlement(&self.function.calendar, (&self.ledger, &self.bucket, &SystemClock))
    }

    pub async fn is_paused(&self) -> Result<bool> {
        Ok(self.function.live().await?.paused.contains(&Activity::Settlement))
    }
}

/// When a task should hand back its cursor: in time to finish a batch and save its files.
pub fn stop_before(deadline: Timestamp) -> Timestamp {
    deadline - SignedDuration::from_mins(3)
}
