use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    ops::AddAssign,
};

use jiff::{Timestamp, civil::Date};
use model::{Coins, UserId};
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::{Platform, Proof, Reason, State, matching::View};

/// The upper bounds of `Tally::delays`; its last bucket has none.
pub const DELAY_BUCKETS_S: [i64; 8] = [-1, 5, 15, 30, 60, 120, 600, 1800];

/// A tally travels in the state machine's payload, so what users control is bounded.
const MAX_PLATFORMS: usize = 32;
const MAX_SUSPECTS: usize = 10;

/// How many rewards the ad networks' data bears out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub rewards: u64,
    pub matched: u64,
}

/// A count of one day's rewards, whichever run settled them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub confirmed: u64,
    pub skipped: u64,
    pub pending: u64,
    /// The pending rewards that wait on this day, and not on a later attempt's.
    pub undecided: u64,
    pub coins: Coins,
    /// The part of `coins` that was posted since the run began.
    pub new_coins: Coins,
    pub rate: Rate,
    pub platforms: BTreeMap<Platform, Rate>,
    pub reasons: BTreeMap<Reason, u64>,
    /// Seconds from view to claim, by `DELAY_BUCKETS_S`.
    pub delays: [u64; DELAY_BUCKETS_S.len() + 1],
    /// The users with the most unmatched claims, most first.
    pub suspects: Vec<(UserId, u64)>,
    /// The gaps in the day's evidence, by position, that hide a view which could matter.
    pub open_gaps: BTreeSet<usize>,
}

impl Rate {
    pub fn percent(self) -> Option<f64> {
        (self.rewards > 0).then(|| 100.0 * self.matched as f64 / self.rewards as f64)
    }
}

impl AddAssign for Rate {
    fn add_assign(&mut self, other: Self) {
        self.rewards += other.rewards;
        self.matched += other.matched;
    }
}

impl Tally {
    pub(super) fn add_user(&mut self, outcomes: &[Outcome], day: Date, run_started_at: Timestamp) {
        let mut unmatched = 0;
        for Outcome { reward, reason } in outcomes {
            match &reward.state {
                State::Pending => self.pending += 1,
                State::Skipped(_) => self.skipped += 1,
                State::Confirmed(_) => self.confirmed += 1,
            }
            self.undecided += u64::from(reward.open_days().any(|open| open == day));
            if let Some(payment) = reward.payment().filter(|payment| payment.day == day) {
                self.coins += payment.coins;
                if payment.posted_at >= run_started_at {
                    self.new_coins += payment.coins;
                }
            }
            if let Some(reason) = reason {
                *self.reasons.entry(*reason).or_default() += 1;
            }
            if let Some(View::At(seen)) = reward.view() {
                let delays = reward.attempts.iter().map(|attempt| attempt.at - seen);
                let delay = delays.min_by_key(|delay| delay.abs()).unwrap_or_default();
                self.delays[DELAY_BUCKETS_S.partition_point(|bound| *bound < delay)] += 1;
            }
            // Neither of these was ever held against the ad network's data.
            let is_imported = reward.payment().is_some_and(|it| it.proof == Proof::Imported);
            if !is_imported && *reason != Some(Reason::DailyCap) {
                let rate = Rate { rewards: 1, matched: reward.view().is_some().into() };
                unmatched += 1 - rate.matched;
                self.rate += rate;
                if let Some(platform) = &reward.platform {
                    *self.platforms.entry(platform.clone()).or_default() += rate;
                }
            }
        }
        if unmatched > 0 {
            self.suspects.push((outcomes[0].reward.user.clone(), unmatched));
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.confirmed += other.confirmed;
        self.skipped += other.skipped;
        self.pending += other.pending;
        self.undecided += other.undecided;
        self.coins += other.coins;
        self.new_coins += other.new_coins;
        self.rate += other.rate;
        other
            .platforms
            .into_iter()
            .for_each(|(it, rate)| *self.platforms.entry(it).or_default() += rate);
        other
            .reasons
            .into_iter()
            .for_each(|(it, count)| *self.reasons.entry(it).or_default() += count);
        self.delays.iter_mut().zip(other.delays).for_each(|(sum, count)| *sum += count);
        self.suspects.extend(other.suspects);
        self.open_gaps.extend(other.open_gaps);
        self.trim();
    }

    /// Keeps the largest platforms and the likeliest suspects.
    pub(super) fn trim(&mut self) {
        self.suspects.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        self.suspects.truncate(MAX_SUSPECTS);
        let mut platforms: Vec<_> = std::mem::take(&mut self.platforms).into_iter().collect();
        platforms.sort_by_key(|(_, rate)| Reverse(rate.rewards));
        self.platforms.extend(platforms.into_iter().take(MAX_PLATFORMS));
    }
}
