//! Report files: when they are expected, and keeping those that come.

use std::{collections::BTreeMap, ops::RangeInclusive};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::Clock;
use serde::{Deserialize, Serialize};

use super::{Archive, Run, Settlement, archive::keys};
use crate::{Ledger, Shards};

const PARTS_AT_ONCE: usize = 8;

/// What settlement needs to know of an ad source: which days it covers, and when.
#[derive(Debug, Clone, PartialEq)]
pub struct Feed {
    pub name: String,
    /// The UTC days that it has files for.
    pub active: RangeInclusive<Date>,
    /// From the end of a UTC day until its file is due, and until it no longer changes.
    pub due_after: SignedDuration,
    pub final_after: SignedDuration,
    /// A quiet platform, which has no file on a day without views.
    pub optional: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileId {
    Source {
        source: String,
        utc_day: Date,
    },
    /// The run's uploads, taken together.
    Upload,
}

/// Each shard's views, as a `ViewSplitter` wrote them. Only a few are in memory at a time.
pub type Parts = Box<dyn ExactSizeIterator<Item = Result<Vec<u8>>> + Send>;

/// A report that has been read to its end.
pub struct Report {
    pub parts: Parts,
    pub rows: u64,
    /// Rows that are no view, by reason.
    pub ignored: BTreeMap<String, u64>,
    /// Where the files themselves are kept.
    pub originals: Vec<String>,
    /// One of the files had no rows, so the rest may not be all.
    pub has_empty_file: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    #[error("is not published")]
    NotPublished,
    #[error("is empty")]
    Empty,
    #[error("could not be read: {0}")]
    Failed(String),
}

/// A report as it is kept. Its parts are never rewritten; a revision gets parts of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ViewFile {
    pub name: String,
    pub fetched_at: Timestamp,
    pub rows: u64,
    pub ignored: BTreeMap<String, u64>,
    pub originals: Vec<String>,
    parts: String,
    shards: Shards,
}

/// The last fetch that brought no usable file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Setback {
    pub problem: Problem,
    pub at: Timestamp,
}

/// A day's upload. One with a problem shows what views it can, and proves no absence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Uploaded {
    pub file: Option<ViewFile>,
    pub problem: Option<Problem>,
}

impl ViewFile {
    pub(super) fn part_with(&self, user: &str) -> String {
        format!("{}/{}", self.parts, self.shards.of(user))
    }
}

impl FileId {
    pub fn name(&self) -> String {
        match self {
            Self::Source { source, utc_day } => format!("{source}/{utc_day}"),
            Self::Upload => "upload".to_owned(),
        }
    }
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// Keeps what a fetch that began at `fetched_at` brought. A source's good file replaces the
    /// one before; a problem leaves that one in place.
    pub async fn file_report(
        &self,
        run: &Run,
        id: &FileId,
        fetched_at: Timestamp,
        fetched: Result<Report, Problem>,
    ) -> Result<()> {
        let (file, problem) = match fetched {
            Ok(report) => {
                let problem = (report.rows == 0 || report.has_empty_file).then_some(Problem::Empty);
                (Some(self.keep(run, id, fetched_at, report).await?), problem)
            }
            Err(problem) => (None, Some(problem)),
        };
        match (id, problem) {
            (FileId::Upload, problem) => {
                let key = run.upload_key(run.date(self.calendar));
                self.archive.save(&key, &Uploaded { file, problem }).await
            }
            (FileId::Source { source, utc_day }, None) => {
                self.archive.save(&keys::source(source, *utc_day, "file"), &file).await
            }
            (FileId::Source { source, utc_day }, Some(problem)) => {
                let setback = Setback { problem, at: fetched_at };
                self.archive.save(&keys::source(source, *utc_day, "problem"), &setback).await
            }
        }
    }

    async fn keep(
        &self,
        run: &Run,
        id: &FileId,
        fetched_at: Timestamp,
        report: Report,
    ) -> Result<ViewFile> {
        let Report { parts: views, rows, ignored, originals, .. } = report;
        let (name, shards) = (id.name(), Shards(views.len().try_into()?));
        let parts = keys::run(&run.id, &format!("views/{name}/{}", fetched_at.as_microsecond()));
        let puts = stream::iter(views.enumerate()).map(|(shard, part)| {
            let key = format!("{parts}/{shard}");
            async move { self.archive.put(&key, part?).await }
        });
        puts.buffer_unordered(PARTS_AT_ONCE).try_collect::<()>().await?;
        Ok(ViewFile { name, fetched_at, rows, ignored, originals, parts, shards })
    }
}
