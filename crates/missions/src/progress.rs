//! Daily progress is a set of marks, not a number. Adding to a set can be repeated and reordered.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use jiff::{Timestamp, ToSpan, civil::Date, tz::Offset};
use model::{MissionId, UserId, stable_hash};
use serde::{Deserialize, Serialize};

use crate::{BadRecord, Catalog, CountingRules, LogRecord};

const DAYS_KEPT: i64 = 30;
const USER_DAYS_AT_ONCE: usize = 32;

pub trait ProgressReader {
    async fn marks(&self, of: &UserDay) -> Result<Marks>;
}

pub trait ProgressStore: ProgressReader {
    /// Adds to the day's set in one atomic step.
    async fn add_marks(&self, to: &UserDay, marks: &Marks) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserDay {
    pub user: UserId,
    pub day: Date,
}

impl UserDay {
    /// When a store may delete it.
    pub fn expires_at(&self) -> Timestamp {
        let last_day = self.day.saturating_add(DAYS_KEPT.days());
        Offset::UTC.to_timestamp(last_day.into()).unwrap_or(Timestamp::MIN)
    }
}

/// One mark, `{mission}:{hash of what was counted}`, for each step towards a mission.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks(pub BTreeSet<String>);

impl Marks {
    pub fn count(&self, mission: &MissionId) -> u64 {
        self.of(mission).count() as u64
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, mission: &MissionId, counted: &str) {
        self.0.insert(format!("{mission}:{:016x}", stable_hash(counted.as_bytes())));
    }

    fn of(&self, mission: &MissionId) -> impl Iterator<Item = &String> + use<'_> {
        // `;` is the character after `:`.
        self.0.range(format!("{mission}:")..format!("{mission};"))
    }

    /// Those that would raise a count short of its target. Leaving out the rest keeps a busy
    /// user's day small, and spares the write.
    fn still_needed(&self, stored: &Self, catalog: &Catalog) -> Self {
        let needed = catalog.iter().flat_map(|mission| {
            let room = mission.target().saturating_sub(stored.count(&mission.id));
            self.of(&mission.id).filter(|mark| !stored.0.contains(*mark)).take(room as usize)
        });
        Self(needed.cloned().collect())
    }
}

/// Counts `records`, with at most one read and one write for each user's day among them.
/// Gives an outcome for each record, in their order.
pub async fn record(
    store: &impl ProgressStore,
    rules: &CountingRules,
    records: &[LogRecord],
    now: Timestamp,
) -> Vec<Result<Result<(), BadRecord>>> {
    let mut days = BTreeMap::<UserDay, (Marks, Vec<usize>)>::new();
    let mut outcomes = Vec::with_capacity(records.len());
    for (position, record) in records.iter().enumerate() {
        outcomes.push(Ok(rules.marks_of(record, now).map(|earned| {
            let Some((day, marks)) = earned else { return };
            let (all, positions) = days.entry(day).or_default();
            all.0.extend(marks.0);
            positions.push(position);
        })));
    }

    let writes = stream::iter(days).map(|(day, (marks, positions))| async move {
        (advance(store, &day, &marks, rules.catalog()).await, positions)
    });
    let mut writes = writes.buffer_unordered(USER_DAYS_AT_ONCE);
    while let Some((written, positions)) = writes.next().await {
        if let Err(error) = written {
            positions.into_iter().for_each(|at| outcomes[at] = Err(anyhow!("{error:#}")));
        }
    }
    outcomes
}

async fn advance(
    store: &impl ProgressStore,
    day: &UserDay,
    marks: &Marks,
    catalog: &Catalog,
) -> Result<()> {
    let needed = marks.still_needed(&store.marks(day).await?, catalog);
    if needed.is_empty() { Ok(()) } else { store.add_marks(day, &needed).await }
}
