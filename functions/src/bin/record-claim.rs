//! The claims queue: each claim becomes a pending reward.

use anyhow::Result;
use aws::{
    rewards::WalletsTable,
    sqs::{Handled, MESSAGES_AT_ONCE},
};
use functions::{Function, serve};
use futures::{StreamExt, future::join_all, stream};
use jiff::Timestamp;
use rewards::{Claim, Refusal, Reward};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (queue, ledger) = (function.stack.queue("claims"), WalletsTable::new(&function.stack));
    serve(async |event, _| {
        let cached = function.live().await?;
        let (calendar, now) = (&function.calendar, Timestamp::now());
        let (today, ledger) = (calendar.day_of(now), &ledger);
        let admit = async |claim: Claim| {
            // The mission may be newer than the cached catalog.
            let is_known = cached.config.missions.get(&claim.mission_id).is_some();
            let live = if is_known { cached.clone() } else { function.live_now().await? };
            anyhow::Ok(live.config.admit(claim, calendar, now))
        };
        let record_all = async |claims: Vec<Claim>| {
            let admitted = join_all(claims.into_iter().map(&admit)).await;
            let firsts = &ledger.record_firsts(admitted.iter().flatten().flatten(), today).await;
            let record = |admitted: Result<Result<Reward, Refusal>>| async move {
                match admitted? {
                    Ok(reward) if firsts.contains(&reward) => {}
                    Ok(reward) => rewards::record(ledger, &reward, today).await?,
                    Err(refusal) => return Ok(Handled::Refused(refusal.to_string())),
                }
                Ok(Handled::Done)
            };
            stream::iter(admitted).map(record).buffered(MESSAGES_AT_ONCE).collect().await
        };
        Ok(queue.consume_together(event, record_all).await)
    })
    .await
}
