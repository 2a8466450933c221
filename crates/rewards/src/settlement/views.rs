//! A report's views, split by shard so that each shard reads only its own.
//!
//! A part is text, a line to a sighting: `user<TAB>second`, or `user<TAB>day<TAB>count` for a
//! total. User ids hold no control characters, so nothing needs escaping.

use std::{collections::BTreeMap, fmt::Write, ops::RangeInclusive};

use anyhow::{Context, Result};
use compact_str::CompactString;
use foldhash::HashMap;
use jiff::civil::Date;
use model::UserId;

use crate::{
    Shards,
    matching::{Second, View, days_since_epoch, overlap},
};

/// More views than any user's rewards could spend in a day.
const MAX_COUNTED_VIEWS: u32 = 1000;

/// What one row of a report says of one user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sighting {
    At(Second),
    Total { days_since_epoch: i32, views: u32 },
}

impl Sighting {
    pub fn total(utc_day: Date, views: u32) -> Self {
        Self::Total { days_since_epoch: days_since_epoch(utc_day), views }
    }
}

#[derive(Debug, Clone)]
pub struct ViewSplitter {
    shards: Shards,
    parts: Vec<String>,
}

impl ViewSplitter {
    pub fn new(shards: Shards) -> Self {
        Self { shards, parts: vec![String::new(); shards.0 as usize] }
    }

    /// `user` is a valid id.
    pub fn add(&mut self, user: &str, sighting: Sighting) {
        let part = &mut self.parts[self.shards.of(user) as usize];
        let written = match sighting {
            Sighting::At(second) => writeln!(part, "{user}\t{second}"),
            Sighting::Total { days_since_epoch: day, views } => {
                writeln!(part, "{user}\t{day}\t{views}")
            }
        };
        written.expect("a string can grow");
    }

    /// Each shard's lines since the last time. Those of one shard can be joined end to end.
    pub fn take(&mut self) -> Vec<Vec<u8>> {
        self.parts.iter_mut().map(|part| std::mem::take(part).into_bytes()).collect()
    }
}

/// One part, read back.
#[derive(Debug, Default)]
pub(super) struct ViewTable(HashMap<CompactString, Vec<Sighting>>);

impl ViewTable {
    pub fn parse(part: &[u8]) -> Result<Self> {
        let mut table = Self::default();
        for line in str::from_utf8(part)?.split_terminator('\n') {
            let (user, rest) = line.split_once('\t').context("a view has no time")?;
            let sighting = match rest.split_once('\t') {
                None => Sighting::At(rest.parse()?),
                Some((day, n)) => {
                    Sighting::Total { days_since_epoch: day.parse()?, views: n.parse()? }
                }
            };
            table.0.entry(user.into()).or_default().push(sighting);
        }
        Ok(table)
    }

    pub fn of(&self, user: &UserId) -> &[Sighting] {
        self.0.get(user.as_str()).map_or(&[], Vec::as_slice)
    }
}

/// The views within `reach` that one day's files show. Totals for one UTC day add up, since each
/// row is of another ad unit or platform.
pub(super) fn views_within(sightings: &[Sighting], reach: &RangeInclusive<Second>) -> Vec<View> {
    let (mut views, mut totals) = (Vec::new(), BTreeMap::<i32, u32>::new());
    for sighting in sightings {
        match *sighting {
            Sighting::At(second) => views.push(View::At(second)),
            Sighting::Total { days_since_epoch, views } => {
                let total = totals.entry(days_since_epoch).or_default();
                *total = total.saturating_add(views).min(MAX_COUNTED_VIEWS);
            }
        }
    }
    views.extend(
        totals.iter().flat_map(|(&day, &n)| (0..n).map(move |nth| View::Counted(day, nth))),
    );
    views.retain(|view| overlap(&view.span(), reach));
    views
}
