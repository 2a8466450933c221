//! Settlement: fixes one day's evidence, and lists its shards.

use anyhow::Result;
use functions::{
    serve,
    settlement::{DayState, Step},
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::start(env!("CARGO_BIN_NAME")).await?;
    serve(async |DayState { run, task }, _| {
        let live = step.function.live_now().await?;
        let task = step.settlement(&live).gather(&run, task).await?;
        Ok(DayState { run, task })
    })
    .await
}
