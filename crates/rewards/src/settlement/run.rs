use jiff::{Timestamp, ToSpan, civil::Date};
use model::Calendar;
use serde::{Deserialize, Serialize};

use super::archive::keys;

/// An execution's input. The schedule sends `{}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// By default, yesterday. Naming a day also fetches its final files again, for revisions.
    pub date: Option<Date>,
    /// The day's complete evidence, instead of the sources' files.
    pub uploads: Vec<Upload>,
    /// The source whose columns and filters the uploads are read with.
    pub upload_source: Option<String>,
    /// Report what would happen, and change no reward, wallet or day.
    pub dry_run: bool,
    pub release: Option<Release>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub name: String,
    pub key: String,
    /// Given for a per-user totals report, which does not say what UTC day it is of.
    #[serde(default)]
    pub utc_day: Option<Date>,
}

/// An operator's decision on a day that is held.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub action: ReleaseAction,
    pub operator: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReleaseAction {
    /// Skip what has no view.
    Skip,
    /// Pay what is pending, view or no view.
    Pay,
    /// Pay what is pending, and what was skipped.
    PaySkipped,
    /// Let the day pay more than the budget.
    OverBudget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub started_at: Timestamp,
    pub request: Request,
    /// How often the run has waited for a late file.
    #[serde(default)]
    pub round: u32,
    /// The days that it settles, oldest first. The first round's plan picks them.
    #[serde(default)]
    pub days: Vec<Date>,
}

impl Run {
    /// The day that the run is for. Its other days are only caught up.
    pub fn date(&self, calendar: &Calendar) -> Date {
        self.request
            .date
            .unwrap_or_else(|| calendar.day_of(self.started_at).saturating_sub(1.day()))
    }

    /// Where a file of the run with this id belongs in the archive.
    pub fn key(id: &str, leaf: &str) -> String {
        keys::run(id, leaf)
    }

    pub(super) fn key_in_round(&self, day: Date, leaf: &str) -> String {
        keys::round(self, self.round, day, leaf)
    }

    /// A dry run keeps its upload to itself.
    pub(super) fn upload_key(&self, day: Date) -> String {
        match self.request.dry_run && !self.request.uploads.is_empty() {
            true if self.request.date == Some(day) => keys::run(&self.id, "upload.json"),
            _ => keys::day(day, "upload.json"),
        }
    }
}
