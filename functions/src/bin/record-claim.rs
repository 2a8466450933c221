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
    let record_all = async |claims: Vec<Claim>| {
        let mut live = function.live().await?;
        // A mission may be newer than the cached catalog.
        if claims.iter().any(|claim| live.config.missions.get(&claim.mission_id).is_none()) {
            live = function.live_now().await?;
        }
        let (calendar, now) = (&function.calendar, Timestamp::now());
        let judged: Vec<_> =
            claims.into_iter().map(|it| live.config.admit(it, calendar, now)).collect();
        let admitted: Vec<_> = judged.iter().flatten().collect();
        let mut recorded =
            rewards::record(&ledger, &admitted, calendar.day_of(now)).await.into_iter();
        let outcomes = judged.iter().map(|judged| match judged {
            Ok(_) => recorded.next().expect("one for each admitted claim").map(|()| Handled::Done),
            Err(refusal) => Ok(Handled::Refused(refusal.to_string())),
        });
        Ok(outcomes.collect())
    };
    serve(async |event, _| queue.consume_together(event, &record_all).await).await
}
