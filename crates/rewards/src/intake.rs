//! A claim becomes a pending reward.

use anyhow::Result;
use futures::{StreamExt, stream};
use jiff::{Timestamp, civil::Date};
use model::Calendar;

use crate::{
    Attempt, Claim, Ledger, Offer, Refusal, Reward, Shards, State,
    ledger::{MAX_RACES, kept_racing},
};

const CLAIMS_AT_ONCE: usize = 32;

impl Claim {
    /// The reward as it would be if this were its first claim.
    pub fn admit(
        self,
        offer: Offer,
        calendar: &Calendar,
        shards: Shards,
        now: Timestamp,
    ) -> Result<Reward, Refusal> {
        self.check_time(now)?;
        let attempt = Attempt {
            at: self.acquired_at.as_second(),
            day: calendar.day_of(self.acquired_at),
            coins: offer.coins,
            missed: false,
        };
        Ok(Reward {
            period: self.period(offer.cadence, calendar)?,
            shard: shards.of(self.user_id.as_str()),
            user: self.user_id,
            mission: self.mission_id,
            state: State::Pending,
            attempts: vec![attempt],
            platform: self.platform.filter(|platform| !platform.as_str().is_empty()),
            version: 0,
        })
    }
}

/// Stores admitted claims, with an outcome for each. Most are a reward's first, and share a call.
pub async fn record(ledger: &impl Ledger, claimed: &[&Reward], today: Date) -> Vec<Result<()>> {
    let stored = ledger.record_firsts(claimed, today).await;
    let rest = stream::iter(claimed.iter().zip(stored)).map(|(claimed, is_stored)| async move {
        if is_stored { Ok(()) } else { record_one(ledger, claimed, today).await }
    });
    rest.buffered(CLAIMS_AT_ONCE).collect().await
}

async fn record_one(ledger: &impl Ledger, claimed: &Reward, today: Date) -> Result<()> {
    let mut reward = claimed.clone();
    for _ in 0..MAX_RACES {
        if ledger.record_attempt(&reward, today).await? {
            return Ok(());
        }
        reward = match ledger.reward(&claimed.user, &claimed.mission, claimed.period).await? {
            None => claimed.clone(),
            Some(mut stored) => {
                if !stored.attempt(claimed.attempts[0]) {
                    return Ok(());
                }
                stored.platform = stored.platform.or_else(|| claimed.platform.clone());
                stored
            }
        };
    }
    Err(kept_racing(&claimed.user))
}
