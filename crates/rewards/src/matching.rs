//! The matching rule: which of a user's views pays for which of their rewards.
//!
//! Rewards take turns. Each takes the earliest unspent view in its windows. If there is none, it
//! looks for a chain of paid rewards that can each move to another view in their own windows, so
//! that one comes free. That is an augmenting path, which gives three guarantees: a paid reward
//! stays paid, a spent view stays spent, and as many are paid as could be in any order of arrival.

use std::{
    fmt,
    ops::{Range, RangeInclusive},
};

use jiff::{Span, Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whole seconds since the Unix epoch.
pub type Second = i64;

const DAY_S: i64 = 86_400;

/// One ad view. Report rows have no id, so within one user this is the view's whole identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum View {
    At(Second),
    /// One of the views in a per-user total: the UTC day, as days since the epoch, and which one.
    Counted(i32, u32),
}

const EPOCH: Date = Date::constant(1970, 1, 1);

/// A UTC day as a counted view names it.
pub fn days_since_epoch(utc_day: Date) -> i32 {
    (utc_day.duration_since(EPOCH).as_secs() / DAY_S) as i32
}

impl View {
    pub fn utc_day(self) -> Date {
        EPOCH.saturating_add(Span::new().days(self.span().start().div_euclid(DAY_S)))
    }

    /// The seconds in which it may have happened.
    pub fn span(self) -> RangeInclusive<Second> {
        match self {
            Self::At(second) => second..=second,
            Self::Counted(day, _) => i64::from(day) * DAY_S..=(i64::from(day) + 1) * DAY_S - 1,
        }
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::At(second) => Timestamp::from_second(second).map_err(|_| fmt::Error)?.fmt(f),
            Self::Counted(_, nth) => write!(f, "#{} on {}", nth + 1, self.utc_day()),
        }
    }
}

/// How far from a claim its view may be. Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    pub before_s: u32,
    pub after_s: u32,
}

impl Default for Window {
    fn default() -> Self {
        Self { before_s: 3600, after_s: 300 }
    }
}

impl Window {
    pub fn around(self, claim: Second) -> RangeInclusive<Second> {
        claim - i64::from(self.before_s)..=claim + i64::from(self.after_s)
    }

    pub fn admits(self, claim: Second, view: View) -> bool {
        overlap(&self.around(claim), &view.span())
    }

    /// Where in sorted `views` those that it admits are: the timed ones, and the counted ones.
    fn find(self, claim: Second, views: &[View]) -> [Range<usize>; 2] {
        let (from, to) = self.around(claim).into_inner();
        let between = |first: View, last: View| {
            views.partition_point(|view| *view < first)..views.partition_point(|view| *view <= last)
        };
        let timed = between(View::At(from), View::At(to));
        if !matches!(views.last(), Some(View::Counted(..))) {
            return [timed, 0..0];
        }
        let day_of = |second: Second| second.div_euclid(DAY_S) as i32;
        [timed, between(View::Counted(day_of(from), 0), View::Counted(day_of(to), u32::MAX))]
    }
}

pub fn overlap(a: &RangeInclusive<Second>, b: &RangeInclusive<Second>) -> bool {
    a.start() <= b.end() && b.start() <= a.end()
}

/// Why a reward found no view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Miss {
    /// The evidence shows no rewarded view by this user at all.
    NoViews,
    /// The user has views, but none in the reward's window.
    OutsideWindow,
    /// Every view in the window already pays for another reward.
    ViewsSpent,
}

impl Miss {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoViews => "no_views",
            Self::OutsideWindow => "outside_window",
            Self::ViewsSpent => "views_spent",
        }
    }
}

/// One user's matching. `reset` starts on the next user and keeps the memory.
#[derive(Debug, Default)]
pub struct Matcher {
    window: Window,
    views: Vec<View>,
    /// By view: the reward that it pays for.
    holders: Vec<Option<usize>>,
    /// By view: the reward that reached it in a search. Marks left by a failed search stay, since
    /// nothing behind them can ever come free; that keeps many hopeless claims cheap.
    reached_by: Vec<Option<usize>>,
    rewards: Vec<Entry>,
    /// Every reward's ranges of admitted views, end to end.
    choices: Vec<Range<usize>>,
    frontier: Vec<usize>,
    marked: Vec<usize>,
}

#[derive(Debug)]
struct Entry {
    choices: Range<usize>,
    view: Option<usize>,
}

impl Matcher {
    pub fn new(window: Window) -> Self {
        Self { window, ..Self::default() }
    }

    /// `views` may come in any order, with repeats.
    pub fn reset(&mut self, views: impl IntoIterator<Item = View>) {
        self.views.clear();
        self.views.extend(views);
        self.views.sort_unstable();
        self.views.dedup();
        for by_view in [&mut self.holders, &mut self.reached_by] {
            by_view.clear();
            by_view.resize(self.views.len(), None);
        }
        self.rewards.clear();
        self.choices.clear();
    }

    /// Enters a reward that `view` already pays for, before any `claim`. The view must be among
    /// those given to `reset`. Rewards are numbered from 0, as they are entered or claimed.
    pub fn enter_paid(&mut self, attempts: impl IntoIterator<Item = Second>, view: View) {
        let reward = self.enter(attempts);
        let view = self.views.binary_search(&view).expect("a spent view is among the views");
        self.rewards[reward].view = Some(view);
        self.holders[view] = Some(reward);
    }

    /// Gives a reward its turn. A later turn may move it, so ask `view_of` after the last.
    pub fn claim(&mut self, attempts: impl IntoIterator<Item = Second>) -> Result<(), Miss> {
        let reward = self.enter(attempts);
        if self.views.is_empty() {
            Err(Miss::NoViews)
        } else if self.rewards[reward].choices.is_empty() {
            Err(Miss::OutsideWindow)
        } else {
            let free = self.search_from(reward).ok_or(Miss::ViewsSpent)?;
            self.shift_towards(free);
            Ok(())
        }
    }

    pub fn view_of(&self, reward: usize) -> Option<View> {
        self.rewards[reward].view.map(|view| self.views[view])
    }

    fn enter(&mut self, attempts: impl IntoIterator<Item = Second>) -> usize {
        let start = self.choices.len();
        let found = attempts.into_iter().flat_map(|claim| self.window.find(claim, &self.views));
        self.choices.extend(found.filter(|range| !range.is_empty()));
        self.choices[start..].sort_unstable_by_key(|range| range.start);
        self.rewards.push(Entry { choices: start..self.choices.len(), view: None });
        self.rewards.len() - 1
    }

    /// Breadth first, so that the fewest paid rewards move, and none if a view is simply free.
    fn search_from(&mut self, reward: usize) -> Option<usize> {
        self.marked.clear();
        self.frontier.clear();
        self.frontier.push(reward);
        let mut next = 0;
        while let Some(&seeker) = self.frontier.get(next) {
            next += 1;
            for view in self.choices[self.rewards[seeker].choices.clone()].iter().cloned().flatten()
            {
                if self.reached_by[view].is_none() {
                    self.reached_by[view] = Some(seeker);
                    self.marked.push(view);
                    match self.holders[view] {
                        Some(holder) => self.frontier.push(holder),
                        None => return Some(view),
                    }
                }
            }
        }
        None
    }

    /// Each reward on the path takes the view that it reached, and leaves its own to the one before.
    fn shift_towards(&mut self, free: usize) {
        let mut vacant = Some(free);
        while let Some(view) = vacant {
            let mover = self.reached_by[view].expect("the search reached it");
            self.holders[view] = Some(mover);
            vacant = self.rewards[mover].view.replace(view);
        }
        for &view in &self.marked {
            self.reached_by[view] = None;
        }
    }
}
