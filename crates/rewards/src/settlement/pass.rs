//! One pass over one shard of one day. `reconcile` and `confirm` differ only in committing.

use anyhow::{Context, Result};
use futures::{StreamExt, TryFutureExt, stream};
use jiff::{Timestamp, civil::Date};
use model::{Clock, Period};
use serde::{Deserialize, Serialize};

use super::{
    Archive, Evidence, Outcome, ResultRow, Run, Settlement, Tally, Unmatched, Verdict,
    decide::Terms, judge::Ruling, roster::Roster,
};
use crate::Ledger;

const USERS_AT_ONCE: usize = 32;
/// Between batches, a task looks at the time and at the pause switch.
const USERS_PER_BATCH: usize = 256;
/// Bounds the result rows that a task holds in memory.
const MAX_USERS_PER_TASK: usize = 100_000;
const MAX_FAILED_USERS: usize = 5;
const MAX_FAILURE_CHARS: usize = 500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShardTask {
    pub run: Run,
    pub day: Date,
    pub shard: u32,
    /// The cursor. A task that returns one is to be run again with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    users_done: usize,
    pub(super) tally: Tally,
    pub(super) result_files: Vec<String>,
    pub(super) was_paused: bool,
    pub(super) failures: Vec<String>,
}

impl Progress {
    /// One user whose books cannot be settled holds up nobody else. More than a few is an outage.
    fn tolerate<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if self.failures.len() < MAX_FAILED_USERS => {
                self.failures.push(format!("{error:#}").chars().take(MAX_FAILURE_CHARS).collect());
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Reconcile,
    Confirm,
}

impl Phase {
    pub fn file(self, shard: u32) -> String {
        match self {
            Self::Reconcile => format!("reconciled/{shard}.json"),
            Self::Confirm => format!("confirmed/{shard}.json"),
        }
    }
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// Counts what a commit would do, and writes to no wallet.
    pub async fn reconcile(&self, mut task: ShardTask, stop_at: Timestamp) -> Result<ShardTask> {
        // The list is fixed here, so that `confirm` visits nobody whom the brake did not count.
        let roster = match task.progress {
            Some(_) => self.archive.load_required(&task.roster_key()).await?,
            None => {
                let roster = self.update_roster(task.day, task.shard).await?;
                self.archive.save(&task.roster_key(), &roster).await?;
                roster
            }
        };
        let never_paused = async || Ok(false);
        self.advance(&mut task, &roster, (&Unmatched::Wait, false), stop_at, never_paused, drop)
            .await?;
        self.finish_if_done(task, &roster, Phase::Reconcile).await
    }

    /// Commits each user as the day's ruling allows, and leaves their rows as a file that
    /// `encode` makes.
    pub async fn confirm(
        &self,
        mut task: ShardTask,
        stop_at: Timestamp,
        is_paused: impl AsyncFn() -> Result<bool>,
        encode: impl Fn(&[ResultRow]) -> Result<Vec<u8>>,
    ) -> Result<ShardTask> {
        let ruling: Ruling = self.archive.load_required(&Ruling::key(&task.run, task.day)).await?;
        let roster = match ruling.verdict {
            Verdict::OverBudget { .. } => Roster::new(),
            _ => self.archive.load_required(&task.roster_key()).await?,
        };
        let first = task.progress.as_ref().map_or(0, |progress| progress.users_done);
        let (mut rows, how) = (Vec::new(), (&ruling.unmatched, !task.run.request.dry_run));
        let keep = |outcome: Outcome| rows.push(outcome.into());
        self.advance(&mut task, &roster, how, stop_at, is_paused, keep).await?;
        if !rows.is_empty() {
            let key =
                task.run.key_in_round(task.day, &format!("results/{}-{first}.csv", task.shard));
            self.archive.put(&key, encode(&rows)?).await?;
            task.progress.get_or_insert_default().result_files.push(key);
        }
        self.finish_if_done(task, &roster, Phase::Confirm).await
    }

    /// Works through users from the cursor on: one batch at least, so that a task always gains.
    async fn advance(
        &self,
        task: &mut ShardTask,
        roster: &Roster,
        (unmatched, commits): (&Unmatched, bool),
        stop_at: Timestamp,
        is_paused: impl AsyncFn() -> Result<bool>,
        mut keep: impl FnMut(Outcome),
    ) -> Result<()> {
        let ShardTask { run, day, shard, progress } = task;
        let (day, progress) = (*day, progress.get_or_insert_default());
        let evidence: Evidence =
            self.archive.load_required(&run.key_in_round(day, "evidence.json")).await?;
        let terms = Terms { day, reach: self.reach(day), gaps: &evidence.gaps, unmatched, commits };
        let cache = self.view_cache(day, &evidence);
        let users: Vec<_> =
            roster.iter().skip(progress.users_done).take(MAX_USERS_PER_TASK).collect();
        for batch in users.chunks(USERS_PER_BATCH) {
            if is_paused().await? {
                progress.was_paused = true;
                break;
            }
            let settle = async |&(user, earliest): &(_, &Period)| {
                let try_once = || self.settle_user(user, *earliest, &terms, &cache);
                try_once().or_else(|_| try_once()).await.with_context(|| format!("user {user}"))
            };
            let mut decisions = stream::iter(batch).map(&settle).buffered(USERS_AT_ONCE);
            while let Some(decision) = decisions.next().await {
                let Some(mut decision) = progress.tolerate(decision)? else { continue };
                // After the shard count changes, a user can be on two rosters.
                decision.outcomes.retain(|outcome| outcome.reward.shard == *shard);
                progress.tally.add_user(&decision.outcomes, day, run.started_at);
                progress.tally.open_gaps.extend(decision.open_gaps);
                decision.outcomes.into_iter().for_each(&mut keep);
            }
            progress.users_done += batch.len();
            if self.clock.now() >= stop_at {
                break;
            }
        }
        progress.tally.trim();
        Ok(())
    }

    async fn finish_if_done(
        &self,
        mut task: ShardTask,
        roster: &Roster,
        phase: Phase,
    ) -> Result<ShardTask> {
        let is_done = |it: &mut Progress| it.was_paused || it.users_done == roster.len();
        if let Some(progress) = task.progress.take_if(is_done) {
            self.archive
                .save(&task.run.key_in_round(task.day, &phase.file(task.shard)), &progress)
                .await?;
        }
        Ok(task)
    }
}

impl ShardTask {
    fn roster_key(&self) -> String {
        self.run.key_in_round(self.day, &format!("users/{}.json", self.shard))
    }
}
