//! From a report's rows to views.

mod layout;
mod time;

use std::{io::Read, ops::AddAssign};

use jiff::civil::Date;
use model::UserId;
use serde::{Deserialize, Serialize};
use tabular::{Error, Flaw, Row, Table, excerpt};

pub use self::layout::Columns;
use self::{
    layout::{Filter, Layout, Measure},
    time::TimeReader,
};

/// How to read one report. The default knows MAX and LevelPlay by their headers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub columns: Option<Columns>,
    /// If not empty, only these count.
    pub ad_units: Vec<String>,
    /// If not empty, only these count.
    pub placements: Vec<String>,
    /// The UTC day that the file covers. A totals report is refused without it.
    pub day: Option<Date>,
    /// A program wrote the file and nobody has edited it. What would elsewhere be a sign of damage,
    /// such as the id `1.23E+11`, is then only a user's odd text, and holds up nobody's rewards.
    pub verbatim: bool,
}

/// Takes one thread's share of a report, in no order. Every `user` is a valid [`UserId`].
pub trait Sink: Send {
    /// A view at a Unix second of ten digits. The same user and second again is the same view.
    fn view(&mut self, user: &str, second: i64);

    /// So many views at some time on a UTC day. A user's totals within one report add up.
    fn total(&mut self, user: &str, day: Date, views: u32);
}

/// What became of a report's rows. Each is counted once, under the first reason that applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    pub rewarded: u64,
    pub other_format: u64,
    pub other_ad_unit: u64,
    pub other_placement: u64,
    pub no_user_id: u64,
    /// Too long, or not text: no claim can bear such an id.
    pub unusable_user_id: u64,
    /// Somebody's text is made to look like further rows. Only a verbatim file gets past one.
    pub rows_in_text: u64,
}

impl RowCounts {
    pub fn rows(&self) -> u64 {
        self.rewarded + self.left_out().iter().map(|(_, rows)| rows).sum::<u64>()
    }

    /// The rows that are not views, by reason, in words.
    pub fn left_out(&self) -> [(&'static str, u64); 6] {
        [
            ("other format", self.other_format),
            ("other ad unit", self.other_ad_unit),
            ("other placement", self.other_placement),
            ("no user id", self.no_user_id),
            ("unusable user id", self.unusable_user_id),
            ("text that imitates rows", self.rows_in_text),
        ]
    }
}

impl AddAssign for RowCounts {
    fn add_assign(&mut self, other: Self) {
        self.rewarded += other.rewarded;
        self.other_format += other.other_format;
        self.other_ad_unit += other.other_ad_unit;
        self.other_placement += other.other_placement;
        self.no_user_id += other.no_user_id;
        self.unusable_user_id += other.unusable_user_id;
        self.rows_in_text += other.rows_in_text;
    }
}

/// Feeds a report's views to `sinks`, on a thread each. An empty file has no rows.
///
/// After an error the sinks hold an unknown part of the file, which proves no view absent.
pub fn read_report<S: Sink>(
    name: &str,
    input: impl Read + Send,
    reading: &Reading,
    sinks: &mut [S],
) -> Result<RowCounts, Error> {
    let mut counts = RowCounts::default();
    let Some(table) = Table::open(name, input, &layout::expected_columns(reading))? else {
        return Ok(counts);
    };
    let layout = Layout::of(table.header(), reading)?;
    let mut workers: Vec<_> = (sinks.iter_mut())
        .map(|sink| Worker {
            sink,
            counts,
            times: layout.times.clone(),
            verbatim: reading.verbatim,
        })
        .collect();
    table.scan(&mut workers, |worker, row| worker.read(&layout, row))?;
    workers.iter().for_each(|worker| counts += worker.counts);
    Ok(counts)
}

/// Aligned so that two threads never write to one cache line.
#[repr(align(128))]
struct Worker<'a, S> {
    sink: &'a mut S,
    counts: RowCounts,
    times: TimeReader,
    verbatim: bool,
}

impl<S: Sink> Worker<'_, S> {
    #[inline]
    fn read(&mut self, layout: &Layout, row: Result<&Row, Flaw>) -> Result<(), String> {
        let row = match row {
            Ok(row) => row,
            Err(Flaw::QuotedRows(_)) if self.verbatim => {
                self.counts.rows_in_text += 1;
                return Ok(());
            }
            Err(flaw) => return Err(flaw.to_string()),
        };
        if self.is_left_out(&layout.format, row)? {
            self.counts.other_format += 1;
        } else if self.is_left_out(&layout.ad_unit, row)? {
            self.counts.other_ad_unit += 1;
        } else if self.is_left_out(&layout.placement, row)? {
            self.counts.other_placement += 1;
        } else {
            self.read_rewarded(layout, row)?;
        }
        Ok(())
    }

    #[inline]
    fn read_rewarded(&mut self, layout: &Layout, row: &Row) -> Result<(), String> {
        let cell = row.cell(layout.user_id);
        if cell.is_empty() {
            self.counts.no_user_id += 1;
            return Ok(());
        }
        if !self.verbatim {
            tabular::check_id(&cell)?;
        }
        let Some(user) = self.text(&cell)?.filter(|id| UserId::check(id).is_ok()) else {
            self.counts.unusable_user_id += 1;
            return Ok(());
        };
        match layout.measure {
            Measure::Time { column } => self.sink.view(user, self.times.second(&row.cell(column))?),
            Measure::Total { column, day } => match read_total(&row.cell(column))? {
                0 => {}
                views => self.sink.total(user, day, views),
            },
        }
        self.counts.rewarded += 1;
        Ok(())
    }

    #[inline(always)]
    fn is_left_out(&self, filter: &Option<Filter>, row: &Row) -> Result<bool, String> {
        let Some(filter) = filter else { return Ok(false) };
        let cell = row.cell(filter.column);
        if filter.accepts(&cell) {
            return Ok(false);
        }
        if !cell.is_ascii() {
            self.text(&cell)?;
        }
        Ok(true)
    }

    /// In a file saved in another encoding no name would match, and honest rewards would be skipped.
    #[inline]
    fn text<'c>(&self, cell: &'c [u8]) -> Result<Option<&'c str>, String> {
        match str::from_utf8(cell) {
            Err(_) if !self.verbatim => {
                Err(format!("{} is not UTF-8; save the file as UTF-8", excerpt(cell)))
            }
            text => Ok(text.ok()),
        }
    }
}

fn read_total(cell: &[u8]) -> Result<u32, String> {
    tabular::whole_number(&String::from_utf8_lossy(cell)).map_err(|why| format!("the total {why}"))
}
