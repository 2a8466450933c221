//! A public event through the real intake, dispatcher and sender: one process of each.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use mocks::fcm::MockFcm;
use serde_json::{Value, json};

use crate::{
    aws::{Aws, number},
    lambda::{Function, serve},
};

struct Broadcast {
    aws: Arc<Mutex<Aws>>,
    fcm: MockFcm,
    dispatcher: Function,
    sender: Function,
    dispatching: Duration,
    sending: Duration,
}

impl Broadcast {
    async fn post(users: usize, settings: &str) -> Result<Self> {
        let (mut aws, fcm) = (Aws::new(users), crate::slow_fcm().await);
        aws.config = format!("[notifications]\n{settings}\n{}", fcm.config("fcm"));
        aws.secret = fcm.key_file();
        let aws = Arc::new(Mutex::new(aws));
        let address = serve(Aws::router(Arc::clone(&aws))).await?;
        Function::start("take-event", &address)
            .await?
            .consume(&[crate::event().to_string()])
            .await?;
        Ok(Self {
            aws,
            fcm,
            dispatcher: Function::start("dispatch-pushes", &address).await?,
            sender: Function::start("send-pushes", &address).await?,
            dispatching: Duration::ZERO,
            sending: Duration::ZERO,
        })
    }

    fn aws(&self) -> MutexGuard<'_, Aws> {
        self.aws.lock().expect("no panic")
    }

    /// One dispatcher run, then its batches, ten at a time as Lambda hands them over.
    async fn run(&mut self) -> Result<usize> {
        let started = Instant::now();
        self.dispatcher.invoke(&json!({})).await?;
        self.dispatching += started.elapsed();

        let (started, batches) = (Instant::now(), mem::take(&mut self.aws().queue));
        for bodies in batches.chunks(10) {
            self.sender.consume(bodies).await?;
        }
        self.sending += started.elapsed();
        Ok(batches.len())
    }
}

pub async fn whole(users: usize) -> Result<Value> {
    let unlimited = "people_per_minute = 10000000\nmessages_per_minute = 10000000\n\
                     spread_seconds = 0\noverdue_seconds = 900";
    let mut broadcast = Broadcast::post(users, unlimited).await?;
    while broadcast.run().await? > 0 {}
    let sent = number(&broadcast.aws().job["counts"]["M"]["sent"]) as u64;
    let delivered = broadcast.fcm.totals().delivered;
    ensure!([sent, delivered] == [users as u64; 2], "{sent} sent, {delivered} delivered");
    Ok(json!({
        "dispatcher": broadcast.dispatcher.usage()?,
        "sender": broadcast.sender.usage()?,
        "dispatching_seconds": broadcast.dispatching.as_secs_f64(),
        "sending_seconds": broadcast.sending.as_secs_f64(),
    }))
}

pub async fn first_minute(users: usize) -> Result<Value> {
    let mut broadcast = Broadcast::post(users, "").await?;
    broadcast.run().await?;
    ensure!(broadcast.fcm.totals().delivered == 10, "the minute did not reach ten people");
    Ok(json!({ "reads": broadcast.aws().reads }))
}
