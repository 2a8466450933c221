//! Every minute: releases the next people to the senders.

use anyhow::Result;
use aws::{control::Activity, metrics, notifications::PushStore};
use functions::{Function, serve};
use model::SystemClock;
use notifications::{Context, Dispatched, Status, dispatch};
use serde::de::IgnoredAny;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let store = &PushStore::new(&function.stack);
    serve(async |_: IgnoredAny, _| {
        let live = function.live().await?;
        let (settings, calendar) = (&live.config.notifications, &function.calendar);
        let run = match live.paused.contains(&Activity::Push) {
            true => Dispatched::default(),
            false => dispatch(&Context { store, clock: &SystemClock, settings, calendar }).await?,
        };
        report(&function, &run);
        Ok(json!({ "released": run.released }))
    })
    .await
}

fn report(function: &Function, run: &Dispatched) {
    for job in &run.ended {
        tracing::info!(job = %json!(job), "a job ended");
    }
    let ended = |status| run.ended.iter().filter(|job| job.status == status).count() as f64;
    let values = [
        ("DispatcherRuns", 1.0),
        ("PeopleReleased", run.released.into()),
        ("OldestJobSeconds", run.oldest_wait.as_secs_f64()),
        ("JobsCompleted", ended(Status::Completed)),
        ("JobsFailed", ended(Status::Failed)),
        ("JobsStopped", ended(Status::Stopped)),
    ];
    metrics::emit(&function.stack, &[], &values);
}
