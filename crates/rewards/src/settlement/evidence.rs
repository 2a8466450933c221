//! What is known about one business day's views, and what is not known yet.

use std::{fmt, ops::RangeInclusive};

use anyhow::Result;
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date, tz::Offset};
use model::Clock;
use serde::{Deserialize, Serialize};

use super::{
    Archive, Feed, FileId, Problem, Settlement, ViewFile,
    archive::keys,
    feed::{Setback, Uploaded},
};
use crate::{Ledger, matching::Second};

/// After this long past due, an optional source without a file had no views.
const QUIET_AFTER: SignedDuration = SignedDuration::from_hours(72);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub files: Vec<ViewFile>,
    pub gaps: Vec<Gap>,
}

/// A stretch of time in which a view may have happened that no final file shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub span: RangeInclusive<Second>,
    pub cause: GapCause,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    Missing { file: FileId, due_at: Timestamp, problem: Problem },
    NotFinal { file: FileId, final_at: Timestamp },
    BadUpload(Problem),
    UploadedEarly,
    NoSource,
}

impl GapCause {
    /// The source's file that would close the gap, and when it should be there.
    pub fn awaited(&self) -> Option<(&FileId, Timestamp)> {
        match self {
            Self::Missing { file, due_at: at, .. } | Self::NotFinal { file, final_at: at } => {
                Some((file, *at))
            }
            _ => None,
        }
    }
}

impl fmt::Display for GapCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing { file, due_at, problem } => {
                write!(f, "the report {}, due at {due_at}, {problem}", file.name())
            }
            Self::NotFinal { file, final_at } => {
                write!(f, "the report {} is needed as it stands after {final_at}", file.name())
            }
            Self::BadUpload(problem) => write!(f, "an uploaded report {problem}"),
            Self::UploadedEarly => {
                f.write_str("the report was uploaded before these claims were made")
            }
            Self::NoSource => f.write_str("no ad source is active, and no report was uploaded"),
        }
    }
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// The seconds that the windows of a day's claims can touch.
    pub(super) fn reach(&self, day: Date) -> RangeInclusive<Second> {
        let window = self.settings.window();
        let first = window.around(self.calendar.start_of(day).as_second());
        let last = window.around(self.calendar.end_of(day).as_second() - 1);
        *first.start()..=*last.end()
    }

    /// Each UTC day within the day's reach, with the sources that have a file for it.
    pub(super) fn files_of(&self, day: Date) -> Vec<(Date, Vec<&Feed>)> {
        let utc_day = |second| Offset::UTC.to_datetime(Timestamp::constant(second, 0)).date();
        let (first, last) = self.reach(day).into_inner();
        let utc_days = utc_day(first).series(1.day()).take_while(|it| *it <= utc_day(last));
        let active = |day| self.feeds.iter().filter(|feed| feed.active.contains(&day)).collect();
        utc_days.map(|day| (day, active(day))).collect()
    }

    pub(super) async fn stored_evidence(&self, day: Date) -> Result<Evidence> {
        self.evidence(day, &keys::day(day, "upload.json")).await
    }

    /// A sound upload is the day's whole evidence. Failing that, the sources are.
    pub(super) async fn evidence(&self, day: Date, upload_key: &str) -> Result<Evidence> {
        let (mut evidence, reach) = (Evidence::default(), self.reach(day));
        let mut without_sources = Gap { span: reach.clone(), cause: GapCause::NoSource };
        if let Some(Uploaded { file, problem }) = self.archive.load(upload_key).await? {
            let uploaded_at = file.as_ref().map_or(Timestamp::MIN, |file| file.fetched_at);
            evidence.files.extend(file);
            match problem {
                Some(problem) => without_sources.cause = GapCause::BadUpload(problem),
                None if uploaded_at >= self.calendar.end_of(day) => return Ok(evidence),
                None => {
                    // It vouches for the claims made by then, and the day went on.
                    let vouched = self.settings.window().around(uploaded_at.as_second());
                    let span = vouched.end() + 1..=*reach.end();
                    without_sources = Gap { span, cause: GapCause::UploadedEarly };
                }
            }
        }
        let Gap { span: unproven, cause } = without_sources;
        for (utc_day, feeds) in self.files_of(day) {
            let start = Offset::UTC.to_timestamp(utc_day.into())?;
            let end = start + SignedDuration::from_hours(24);
            let mut causes = Vec::from_iter(feeds.is_empty().then(|| cause.clone()));
            let looks = feeds.into_iter().map(|feed| self.look_up(feed, utc_day, end));
            for (file, cause) in try_join_all(looks).await? {
                evidence.files.extend(file);
                causes.extend(cause);
            }
            let span = start.as_second().max(*unproven.start())
                ..=(end.as_second() - 1).min(*unproven.end());
            if !span.is_empty() {
                evidence
                    .gaps
                    .extend(causes.into_iter().map(|cause| Gap { span: span.clone(), cause }));
            }
        }
        Ok(evidence)
    }

    /// A source's file for the UTC day that ends at `end`, and why it is not the last word.
    async fn look_up(
        &self,
        feed: &Feed,
        utc_day: Date,
        end: Timestamp,
    ) -> Result<(Option<ViewFile>, Option<GapCause>)> {
        let (due_at, final_at) = (end + feed.due_after, end + feed.final_after);
        let file = FileId::Source { source: feed.name.clone(), utc_day };
        let stored: Option<ViewFile> =
            self.archive.load(&keys::source(&feed.name, utc_day, "file")).await?;
        let cause = match &stored {
            Some(stored) if stored.fetched_at >= final_at => None,
            Some(_) => Some(GapCause::NotFinal { file, final_at }),
            None => match self.archive.load(&keys::source(&feed.name, utc_day, "problem")).await? {
                Some(Setback { problem: Problem::NotPublished | Problem::Empty, at })
                    if feed.optional && at >= due_at + QUIET_AFTER =>
                {
                    None
                }
                Some(Setback { problem, .. }) => Some(GapCause::Missing { file, due_at, problem }),
                None => Some(GapCause::Missing { file, due_at, problem: Problem::NotPublished }),
            },
        };
        Ok((stored, cause))
    }
}
