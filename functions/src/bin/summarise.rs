//! Settlement: leaves a report, a summary and metrics, and says whether to wait for a late report.

use anyhow::Result;
use aws::metrics;
use functions::{
    serve,
    settlement::{RunState, Step},
};
use rewards::settlement::{Archive, Run, Summary};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    serve(async |RunState { run }, _| {
        let live = step.function.live_now().await?;
        let (summary, next) =
            step.settlement(&live).summarise(&run, step.is_paused().await?).await?;
        step.bucket.put(&Run::key(&run.id, "report.html"), report::render(&summary).into()).await?;
        step.bucket.save(&Summary::key(&run.id), &summary).await?;
        if !summary.dry_run {
            metrics::emit(&step.function.stack, &[], &summary.metrics());
        }
        Ok(next)
    })
    .await
}
