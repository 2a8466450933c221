//! Settlement: brings one report to the bucket, and splits its views by shard.

use anyhow::Result;
use functions::{reports::Fetcher, serve, settlement::Step};
use jiff::{SignedDuration, Timestamp};
use rewards::settlement::{FileId, Problem, Run};
use serde::Deserialize;
use tokio::time::timeout;

/// Leaves time to keep the views, or to note that the file was too slow.
const TIME_TO_SAVE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Deserialize)]
struct Task {
    run: Run,
    file: FileId,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    let client = &ad_networks::Client::new()?;
    serve(async |Task { run, file }, deadline| {
        let (live, started_at) = (step.function.live_now().await?, Timestamp::now());
        let fetcher = Fetcher {
            stack: &step.function.stack,
            bucket: &step.bucket,
            client,
            config: &live.config,
        };
        let patience = (deadline - TIME_TO_SAVE).duration_since(started_at).try_into()?;
        let fetched = timeout(patience, fetcher.fetch(&run, &file)).await;
        let fetched =
            fetched.unwrap_or_else(|_| Err(Problem::Failed("it took too long".to_owned())));
        match &fetched {
            Ok(report) => tracing::info!(file = file.name(), rows = report.rows, "fetched"),
            Err(problem) => tracing::warn!(file = file.name(), %problem, "no usable report"),
        }
        step.settlement(&live).file_report(&run, &file, started_at, fetched).await
    })
    .await
}
