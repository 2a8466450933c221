//! Every minute: sends the points that a crash left unsent, and posts expiries.

use anyhow::Result;
use aws::rewards::WalletsTable;
use functions::{Function, serve};
use jiff::SignedDuration;
use model::SystemClock;
use serde::de::IgnoredAny;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (points, ledger) = (function.stack.queue("points"), WalletsTable::new(&function.stack));
    serve(async |_: IgnoredAny, deadline| {
        let live = function.live().await?;
        let rules = (&function.calendar, &live.config.rewards);
        let stop_at = deadline - SignedDuration::from_secs(10);
        rewards::do_chores(&ledger, &points, rules, &SystemClock, stop_at).await
    })
    .await
}
