//! Settlement: pays one shard's matched rewards, and skips what may be skipped.

use anyhow::Result;
use functions::{
    serve,
    settlement::{Step, stop_before},
};
use rewards::settlement::ResultRow;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    serve(async |task, deadline| {
        let live = step.function.live_now().await?;
        let is_paused = async || step.is_paused().await;
        step.settlement(&live).confirm(task, stop_before(deadline), is_paused, as_csv).await
    })
    .await
}

fn as_csv(rows: &[ResultRow]) -> Result<Vec<u8>> {
    let mut csv = tabular::Writer::new(Vec::new(), &ResultRow::COLUMNS)?;
    rows.iter().try_for_each(|row| csv.row(row.cells()))?;
    Ok(csv.finish()?)
}
