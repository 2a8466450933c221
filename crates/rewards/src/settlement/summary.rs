//! How a round ended, and whether another is worth waiting for.

use std::fmt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::Clock;
use serde::{Deserialize, Serialize};

use super::{
    Archive, DayRecord, Evidence, GapCause, Run, Settlement, Tally, Verdict, ViewFile,
    archive::keys,
    judge::Ruling,
    pass::{Phase, Progress},
};
use crate::Ledger;

/// A file this long past due raises the alarm, and is left to later runs.
const OVERDUE_AFTER: SignedDuration = SignedDuration::from_hours(2);
/// A run waits for a file that is due this soon after it began.
const WORTH_WAITING: SignedDuration = SignedDuration::from_hours(6);
const MAX_ROUNDS: u32 = 24;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub run_id: String,
    pub date: Date,
    pub dry_run: bool,
    pub written_at: Timestamp,
    /// Oldest first.
    pub days: Vec<DaySummary>,
    /// The week before `date`, oldest first.
    pub recent: Vec<DayRecord>,
    /// When the run will look for late files again, if it will.
    pub retry_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DaySummary {
    pub day: Date,
    pub ending: Ending,
    pub tally: Tally,
    pub files: Vec<ViewFile>,
    pub result_files: Vec<String>,
    /// The users who could not be settled, and why.
    pub failures: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Judged(Verdict),
    Paused,
    /// A step kept failing. What was committed stands, and the next run does the rest.
    Failed,
}

/// What the state machine does next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Next {
    pub run: Run,
    pub failed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_seconds: Option<i64>,
}

impl Summary {
    pub fn key(run_id: &str) -> String {
        keys::run(run_id, "summary.json")
    }

    /// What the alarms and the dashboard watch, by metric name.
    pub fn metrics(&self) -> Vec<(&'static str, f64)> {
        let days_where =
            |test: &dyn Fn(&DaySummary) -> bool| self.days.iter().filter(|it| test(it)).count();
        let is_held = |it: &DaySummary| {
            matches!(it.ending, Ending::Judged(Verdict::Braked(_) | Verdict::OverBudget { .. }))
        };
        let oldest_open = self.days.iter().find(|it| !it.is_settled()).map(|it| it.day);
        let own = &self.own_day().tally;
        let mut metrics = vec![
            ("SettlementRuns", 1.0),
            ("DaysHeld", days_where(&is_held) as f64),
            ("DaysOverdue", days_where(&|it| it.is_overdue(self.written_at)) as f64),
            (
                "OldestOpenDayAge",
                oldest_open.map_or(0, |day| (self.date - day).get_days() + 1).into(),
            ),
            ("CoinsIssued", own.coins.0 as f64),
        ];
        metrics.extend(own.rate.percent().map(|percent| ("MatchRate", percent)));
        metrics
    }

    /// The day that the run was for.
    pub fn own_day(&self) -> &DaySummary {
        self.days.iter().find(|it| it.day == self.date).expect("a run settles its own day")
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Judged(verdict) => verdict.fmt(f),
            Self::Paused => f.write_str("paused"),
            Self::Failed => f.write_str("unfinished: something kept failing"),
        }
    }
}

impl DaySummary {
    pub fn is_settled(&self) -> bool {
        self.ending == Ending::Judged(Verdict::Settled)
    }

    fn waits_for(&self) -> &[GapCause] {
        if let Ending::Judged(Verdict::Waiting(causes)) = &self.ending { causes } else { &[] }
    }

    /// It waits for evidence that should have come, or that no source will bring.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        let is_late =
            |cause: &GapCause| cause.awaited().is_none_or(|(_, at)| now >= at + OVERDUE_AFTER);
        self.waits_for().iter().any(is_late)
    }

    fn retry_at(&self, run: &Run, now: Timestamp, every: SignedDuration) -> Option<Timestamp> {
        let expected = self.waits_for().iter().filter_map(|cause| Some(cause.awaited()?.1));
        let hoped_for = expected
            .filter(|at| *at <= run.started_at + WORTH_WAITING && now < *at + OVERDUE_AFTER);
        hoped_for.map(|at| if at > now { at } else { (now + every).min(at + OVERDUE_AFTER) }).min()
    }
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// Gives the summary unsaved, so that the caller can put a report beside it first.
    pub async fn summarise(&self, run: &Run, is_paused: bool) -> Result<(Summary, Next)> {
        let (date, now) = (run.date(self.calendar), self.clock.now());
        let mut days = Vec::new();
        for &day in &run.days {
            days.push(self.summarise_day(run, day, is_paused).await?);
        }
        let every = SignedDuration::from_secs(self.settings.retry_seconds.into());
        let may_wait = !is_paused && !run.request.dry_run && run.round < MAX_ROUNDS;
        let retry_at =
            days.iter().filter_map(|it| it.retry_at(run, now, every)).min().filter(|_| may_wait);
        let next = Next {
            run: Run { round: run.round + 1, ..run.clone() },
            failed: days.iter().any(|day| day.ending == Ending::Failed),
            wait_seconds: retry_at.map(|at| at.duration_since(now).as_secs() + 1),
        };
        let recent = self.recent_days(date).await?;
        let (run_id, dry_run) = (run.id.clone(), run.request.dry_run);
        Ok((Summary { run_id, date, dry_run, written_at: now, days, recent, retry_at }, next))
    }

    pub(super) async fn days_still_waiting(&self, run: &Run) -> Result<Vec<Date>> {
        let summary: Summary = self.archive.load_required(&Summary::key(&run.id)).await?;
        let is_open = |it: &&DaySummary| it.ending == Ending::Failed || !it.waits_for().is_empty();
        Ok(summary.days.iter().filter(is_open).map(|it| it.day).collect())
    }

    async fn summarise_day(&self, run: &Run, day: Date, is_paused: bool) -> Result<DaySummary> {
        let ending = if is_paused { Ending::Paused } else { Ending::Failed };
        let mut summary = DaySummary {
            day,
            ending,
            tally: Tally::default(),
            files: vec![],
            result_files: vec![],
            failures: vec![],
        };
        let Some(ruling) = self.archive.load::<Ruling>(&Ruling::key(run, day)).await? else {
            return Ok(summary);
        };
        let key = |leaf: &str| keys::round(run, ruling.round, day, leaf);
        summary.files = self.archive.load_required::<Evidence>(&key("evidence.json")).await?.files;
        summary.ending = Ending::Judged(ruling.verdict);
        for shard in ruling.shards {
            let Some(done) =
                self.archive.load::<Progress>(&key(&Phase::Confirm.file(shard))).await?
            else {
                summary.ending = Ending::Failed;
                continue;
            };
            if done.was_paused && summary.ending != Ending::Failed {
                summary.ending = Ending::Paused;
            }
            summary.tally.merge(done.tally);
            summary.result_files.extend(done.result_files);
            summary.failures.extend(done.failures);
        }
        if !summary.failures.is_empty() {
            summary.ending = Ending::Failed;
        }
        Ok(summary)
    }
}
