//! Settlement: matches one shard's rewards against the evidence, and counts.

use anyhow::Result;
use functions::{
    serve,
    settlement::{Step, stop_before},
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    serve(async |task, deadline| {
        let live = step.function.live_now().await?;
        step.settlement(&live).reconcile(task, stop_before(deadline)).await
    })
    .await
}
