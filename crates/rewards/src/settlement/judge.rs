//! Before anything is skipped, the whole day is looked at.

use std::fmt;

use anyhow::Result;
use futures::future::try_join_all;
use jiff::{Timestamp, ToSpan, civil::Date};
use model::{Clock, Coins};
use serde::{Deserialize, Serialize};

use super::{
    Archive, DayTask, Evidence, GapCause, Release, ReleaseAction, Run, Settlement, Tally, Trip,
    Unmatched,
    archive::keys,
    brake,
    pass::{Phase, Progress},
};
use crate::Ledger;

const RECENT_DAYS: i32 = 7;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Settled,
    /// What matches is paid. The rest waits for these.
    Waiting(Vec<GapCause>),
    /// What matches is paid. The rest waits for a better report or an operator.
    Braked(Trip),
    /// Nothing is paid.
    OverBudget {
        coins: Coins,
        budget: Coins,
    },
}

/// The last word on a day, which later runs build on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DayRecord {
    pub day: Date,
    pub run_id: String,
    pub judged_at: Timestamp,
    pub verdict: Verdict,
    pub tally: Tally,
    /// Its match rate is a fair measure for later days. A broken day must not lower the bar.
    pub is_sound: bool,
    /// An operator's word stands for the day's late claims too.
    pub brake_waived: bool,
    pub budget_waived: bool,
}

/// What `confirm` is to do in this round.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Ruling {
    pub round: u32,
    pub shards: Vec<u32>,
    pub verdict: Verdict,
    pub unmatched: Unmatched,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Settled => f.write_str("settled"),
            Self::Waiting(causes) => {
                let mut causes: Vec<_> = causes.iter().map(GapCause::to_string).collect();
                causes.dedup();
                write!(f, "waiting: {}", causes.join("; "))
            }
            Self::Braked(trip) => write!(f, "held by the brake: {trip}"),
            Self::OverBudget { coins, budget } => {
                write!(f, "held: it would pay {coins} coins, and the daily budget is {budget}")
            }
        }
    }
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    pub async fn judge(&self, run: &Run, task: &DayTask) -> Result<()> {
        let (day, shards) = (task.day, Vec::from_iter(task.shards.iter().copied()));
        let mut tally = Tally::default();
        for &shard in &shards {
            let key = keys::round(run, run.round, day, &Phase::Reconcile.file(shard));
            tally.merge(self.archive.load_required::<Progress>(&key).await?.tally);
        }
        let evidence: Evidence =
            self.archive.load_required(&run.key_in_round(day, "evidence.json")).await?;
        let recent = self.recent_days(day).await?;
        let sound: Vec<_> = recent.iter().filter(|it| it.is_sound).map(|it| &it.tally).collect();

        let (before, release) = (self.day_record(day).await?, run.request.release.as_ref());
        let is = |action| release.is_some_and(|release| release.action == action);
        let brake_waived =
            is(ReleaseAction::Skip) || before.as_ref().is_some_and(|it| it.brake_waived);
        let budget_waived =
            is(ReleaseAction::OverBudget) || before.is_some_and(|it| it.budget_waived);
        let trip = brake::check(&tally, &sound, &self.settings.brake).filter(|_| !brake_waived);
        let is_sound = trip.is_none() && tally.open_gaps.is_empty();
        let budget = self.settings.daily_budget.filter(|_| !budget_waived);

        let (verdict, unmatched) = rule(&tally, &evidence, trip, budget, release);
        if !run.request.dry_run {
            let (run_id, judged_at, verdict) = (run.id.clone(), self.clock.now(), verdict.clone());
            let record = DayRecord {
                day,
                run_id,
                judged_at,
                verdict,
                tally,
                is_sound,
                brake_waived,
                budget_waived,
            };
            self.archive.save(&keys::day(day, "record.json"), &record).await?;
        }
        let ruling = Ruling { round: run.round, shards, verdict, unmatched };
        self.archive.save(&Ruling::key(run, day), &ruling).await
    }

    pub async fn day_record(&self, day: Date) -> Result<Option<DayRecord>> {
        self.archive.load(&keys::day(day, "record.json")).await
    }

    /// The records of the week before `day`, oldest first.
    pub(super) async fn recent_days(&self, day: Date) -> Result<Vec<DayRecord>> {
        let days = (1..=RECENT_DAYS).rev().map(|back| day.saturating_sub(back.days()));
        let records = try_join_all(days.map(|day| self.day_record(day))).await?;
        Ok(records.into_iter().flatten().collect())
    }
}

impl Ruling {
    pub fn key(run: &Run, day: Date) -> String {
        keys::run(&run.id, &format!("{day}/ruling.json"))
    }
}

impl Release {
    pub fn unmatched(&self) -> Option<Unmatched> {
        let pay = |skipped_too| Unmatched::Pay { operator: self.operator.clone(), skipped_too };
        match self.action {
            ReleaseAction::Skip => Some(Unmatched::SkipDespiteGaps),
            ReleaseAction::Pay => Some(pay(false)),
            ReleaseAction::PaySkipped => Some(pay(true)),
            ReleaseAction::OverBudget => None,
        }
    }
}

fn rule(
    tally: &Tally,
    evidence: &Evidence,
    trip: Option<Trip>,
    budget: Option<Coins>,
    release: Option<&Release>,
) -> (Verdict, Unmatched) {
    if let Some(budget) = budget.filter(|it| tally.new_coins > Coins::ZERO && tally.coins > *it) {
        return (Verdict::OverBudget { coins: tally.coins, budget }, Unmatched::Wait);
    }
    if let Some(unmatched) = release.and_then(Release::unmatched) {
        return (Verdict::Settled, unmatched);
    }
    let gaps: Vec<_> =
        tally.open_gaps.iter().map(|&gap| evidence.gaps[gap].cause.clone()).collect();
    match trip {
        // With nothing to skip, nothing has been cleared for skipping either.
        _ if tally.undecided == 0 => (Verdict::Settled, Unmatched::Wait),
        _ if !gaps.is_empty() => (Verdict::Waiting(gaps), Unmatched::Wait),
        Some(trip) => (Verdict::Braked(trip), Unmatched::Wait),
        None => (Verdict::Settled, Unmatched::Skip),
    }
}
