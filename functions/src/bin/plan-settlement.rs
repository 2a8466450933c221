//! Settlement: picks the days to settle and the reports to fetch.

use anyhow::Result;
use functions::{
    serve,
    settlement::{RunState, Step},
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    serve(async |RunState { run }, _| {
        let live = step.function.live_now().await?;
        step.settlement(&live).plan(run, step.is_paused().await?).await
    })
    .await
}
