//! Which days a run settles, which files it fetches, and which shards each day has.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use jiff::civil::Date;
use model::Clock;
use serde::{Deserialize, Serialize};

use super::{Archive, Evidence, FileId, Run, Settlement, archive::keys};
use crate::{Backlog, Ledger};

/// Keeps an execution well within Step Functions' 25,000 events. Other days wait for the next run.
const MAX_DAYS: usize = 31;
const MAX_SHARD_TASKS: usize = 400;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub run: Run,
    pub files: Vec<FileId>,
    pub days: Vec<DayTask>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DayTask {
    pub day: Date,
    pub shards: BTreeSet<u32>,
    /// Nothing has come since the last round, so there is nothing to do.
    #[serde(default)]
    pub unchanged: bool,
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// A paused run settles nothing, but still fetches: networks keep their reports only so long.
    pub async fn plan(&self, mut run: Run, is_paused: bool) -> Result<Plan> {
        let (date, today) = (run.date(self.calendar), self.calendar.day_of(self.clock.now()));
        ensure!((2000..).contains(&date.year()) && date <= today, "{date} cannot be settled today");
        let mut backlog = Backlog::default();
        let days = if run.round == 0 {
            backlog = self.ledger.backlog().await?;
            self.ledger.move_pending_horizon(backlog.oldest_period, today).await?;
            run.days = self.pick_days(&run, &backlog, today).await?;
            run.days.clone()
        } else {
            self.days_still_waiting(&run).await?
        };

        let mut files = BTreeSet::new();
        for &day in &days {
            files.extend(self.files_to_fetch(&run, day).await?);
        }
        let task = |day| DayTask {
            day,
            shards: backlog.days.get(&day).into_iter().flat_map(|it| it.keys().copied()).collect(),
            unchanged: false,
        };
        let days = if is_paused { vec![] } else { days.into_iter().map(task).collect() };
        Ok(Plan { run, files: files.into_iter().collect(), days })
    }

    /// Fixes the day's evidence for this round, so that the brake and the skips see the same.
    pub async fn gather(&self, run: &Run, mut task: DayTask) -> Result<DayTask> {
        let day = task.day;
        let evidence = self.evidence(day, &run.upload_key(day)).await?;
        if let Some(round) = run.round.checked_sub(1) {
            let key = keys::round(run, round, day, "evidence.json");
            task.unchanged = self.archive.load::<Evidence>(&key).await?.is_some_and(|before| {
                before.files == evidence.files && before.gaps.len() == evidence.gaps.len()
            });
        }
        self.archive.save(&run.key_in_round(day, "evidence.json"), &evidence).await?;
        task.shards.extend(self.shards_on_roster(day).await?);
        Ok(task)
    }

    /// The run's own day, and the open days that are past their first turn, latest first.
    async fn pick_days(&self, run: &Run, backlog: &Backlog, today: Date) -> Result<Vec<Date>> {
        let date = run.date(self.calendar);
        let mut days = BTreeSet::from([date]);
        if run.request.release.is_some() || run.request.dry_run {
            return Ok(vec![date]);
        }
        let mut tasks = self.settings.shards.0 as usize;
        for (&day, shards) in backlog.days.range(..today).rev().filter(|(day, _)| **day != date) {
            if days.len() == MAX_DAYS || tasks >= MAX_SHARD_TASKS {
                break;
            }
            if day < date || self.day_record(day).await?.is_some() {
                days.insert(day);
                tasks += shards.len().max(self.shards_on_roster(day).await?.len());
            }
        }
        Ok(days.into_iter().collect())
    }

    async fn files_to_fetch(&self, run: &Run, day: Date) -> Result<Vec<FileId>> {
        let is_asked_for = run.round == 0 && run.request.date == Some(day);
        if is_asked_for && !run.request.uploads.is_empty() {
            return Ok(vec![FileId::Upload]);
        }
        let evidence = self.evidence(day, &run.upload_key(day)).await?;
        let awaited = evidence.gaps.iter().filter_map(|gap| gap.cause.awaited());
        let mut files: Vec<_> = awaited.map(|(file, _)| file.clone()).collect();
        let is_uploaded = evidence.files.iter().any(|file| file.name == FileId::Upload.name());
        if is_asked_for && !is_uploaded && run.request.release.is_none() {
            for (utc_day, feeds) in self.files_of(day) {
                files.extend(
                    feeds.iter().map(|it| FileId::Source { source: it.name.clone(), utc_day }),
                );
            }
        }
        Ok(files)
    }
}
