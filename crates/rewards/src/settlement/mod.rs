//! The nightly run, a step to a file, in the order that the state machine takes them:
//!
//! 1. `plan` picks the days to settle and the report files that they need;
//! 2. `file_report` splits a fetched report's views by shard;
//! 3. `gather` fixes one day's evidence, and notes what is missing from it;
//! 4. `reconcile` matches a shard without writing to any wallet;
//! 5. `judge` looks at the whole day, and decides whether anything may be skipped;
//! 6. `confirm` matches the shard again on fresh reads, and commits each user;
//! 7. `summarise` reports, and says whether to wait for a late file.
//!
//! Any step may be repeated, killed or run beside another run's: only `confirm` moves coins, and
//! each of its commits depends on nothing but what it has just read.

mod archive;
mod brake;
mod decide;
mod evidence;
mod explain;
mod feed;
mod judge;
mod pass;
mod plan;
mod result_row;
mod roster;
mod run;
mod summary;
mod tally;
mod user;
mod views;

use model::{Calendar, Clock};

pub use archive::Archive;
pub use brake::Trip;
pub use decide::{Outcome, Unmatched};
pub use evidence::{Evidence, Gap, GapCause};
pub use explain::{Explained, Explanation};
pub use feed::{Feed, FileId, Parts, Problem, Report, ViewFile};
pub use judge::{DayRecord, Verdict};
pub use pass::ShardTask;
pub use plan::{DayTask, Plan};
pub use result_row::ResultRow;
pub use run::{Release, ReleaseAction, Request, Run, Upload};
pub use summary::{DaySummary, Ending, Next, Summary};
pub use tally::{DELAY_BUCKETS_S, Rate, Tally};
pub use views::{Sighting, ViewSplitter};

use crate::{Bookkeeper, Ledger, Settings};

/// What every step works with.
pub struct Settlement<'a, L, A, C> {
    pub ledger: &'a L,
    pub archive: &'a A,
    pub clock: &'a C,
    pub calendar: &'a Calendar,
    pub settings: &'a Settings,
    pub feeds: Vec<Feed>,
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    fn keeper(&self) -> Bookkeeper<'_> {
        Bookkeeper { calendar: self.calendar, settings: self.settings, now: self.clock.now() }
    }
}
