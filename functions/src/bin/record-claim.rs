//! The claims queue: each claim becomes a pending reward.

use anyhow::Result;
use aws::{rewards::WalletsTable, sqs::Handled};
use functions::{Function, serve};
use jiff::Timestamp;
use rewards::Claim;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (queue, ledger) = (function.stack.queue("claims"), WalletsTable::new(&function.stack));
    serve(async |event, _| {
        let cached = function.live().await?;
        let record = async |claim: Claim| {
            // The mission may be newer than the cached catalog.
            let is_known = cached.config.missions.get(&claim.mission_id).is_some();
            let live = if is_known { cached.clone() } else { function.live_now().await? };
            let (calendar, now) = (&function.calendar, Timestamp::now());
            match live.config.admit(claim, calendar, now) {
                Ok(reward) => rewards::record(&ledger, &reward, calendar.day_of(now)).await?,
                Err(refusal) => return Ok(Handled::Refused(refusal.to_string())),
            }
            Ok(Handled::Done)
        };
        Ok(queue.consume(event, record).await)
    })
    .await
}
