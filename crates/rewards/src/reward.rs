use jiff::{Timestamp, civil::Date};
use model::{Coins, MissionId, Period, UserId};
use serde::{Deserialize, Serialize};

use crate::{
    Platform,
    matching::{Miss, Second, View},
};

/// A reward keeps this many attempts: the latest, whatever order they came in.
pub const MAX_ATTEMPTS: usize = 10;

/// What one user can earn for one mission in one period. It pays once at most, and once paid it is
/// its own ledger entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reward {
    pub user: UserId,
    pub mission: MissionId,
    pub period: Period,
    pub state: State,
    /// Oldest first. Empty only for a reward that another system paid.
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    /// Fixed at the first claim, so that changing the shard count strands nothing.
    pub shard: u32,
    /// As it was read; 0 if it has never been stored.
    #[serde(skip)]
    pub version: u64,
}

/// One claim for a reward: one ad that the app says was watched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Second,
    /// The business day of `at`: the day whose settlement judges it.
    pub day: Date,
    pub coins: Coins,
    /// Final evidence showed no view for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub missed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Skipped(Reason),
    Confirmed(Payment),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Pending,
    Skipped,
    Confirmed,
}

/// Why a reward is not paid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NoViews,
    OutsideWindow,
    ViewsSpent,
    DailyCap,
    /// An operator gave up on evidence that never came.
    NoEvidence,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payment {
    pub coins: Coins,
    pub posted_at: Timestamp,
    /// The business day whose settlement paid it.
    pub day: Date,
    pub proof: Proof,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    View(View),
    /// The name of the operator who paid it without a view.
    Operator(String),
    /// An earlier system paid it. Its coins came over in the opening balance.
    Imported,
}

impl Reward {
    /// Takes in a claim, and says whether that changed anything.
    pub fn attempt(&mut self, attempt: Attempt) -> bool {
        let place = self.attempts.binary_search_by_key(&attempt.at, |known| known.at);
        let (Err(place), None) = (place, self.payment()) else { return false };
        let is_full = self.attempts.len() == MAX_ATTEMPTS;
        if is_full && place == 0 {
            return false;
        }
        self.attempts.insert(place, attempt);
        if is_full {
            self.attempts.remove(0);
        }
        self.state = State::Pending;
        true
    }

    /// Records that `day` has no view for it. It is skipped once no attempt is left to judge.
    pub(crate) fn miss(&mut self, day: Date, reason: Reason) {
        self.attempts.iter_mut().filter(|it| it.day == day).for_each(|it| it.missed = true);
        if self.state == State::Pending && self.attempts.iter().all(|attempt| attempt.missed) {
            self.state = State::Skipped(reason);
        }
    }

    /// The days that have yet to judge it, earliest first.
    pub fn open_days(&self) -> impl Iterator<Item = Date> {
        let is_open = |attempt: &&Attempt| self.state == State::Pending && !attempt.missed;
        self.attempts.iter().filter(is_open).map(|attempt| attempt.day)
    }

    pub fn attempts_on(&self, day: Date) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(move |attempt| attempt.day == day)
    }

    pub fn belongs_to(&self, day: Date) -> bool {
        self.attempts_on(day).next().is_some()
    }

    pub fn status(&self) -> Status {
        match self.state {
            State::Pending => Status::Pending,
            State::Skipped(_) => Status::Skipped,
            State::Confirmed(_) => Status::Confirmed,
        }
    }

    pub fn payment(&self) -> Option<&Payment> {
        if let State::Confirmed(payment) = &self.state { Some(payment) } else { None }
    }

    pub fn view(&self) -> Option<View> {
        if let Proof::View(view) = self.payment()?.proof { Some(view) } else { None }
    }

    /// What it paid, or else what its latest attempt would.
    pub fn coins(&self) -> Coins {
        let offered = || self.attempts.last().map_or(Coins::ZERO, |attempt| attempt.coins);
        self.payment().map_or_else(offered, |payment| payment.coins)
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "PENDING",
            Self::Skipped => "SKIPPED",
            Self::Confirmed => "CONFIRMED",
        }
    }
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoViews => Miss::NoViews.as_str(),
            Self::OutsideWindow => Miss::OutsideWindow.as_str(),
            Self::ViewsSpent => Miss::ViewsSpent.as_str(),
            Self::DailyCap => "daily_cap",
            Self::NoEvidence => "no_evidence",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::NoViews => "the ad network shows no view by this user",
            Self::OutsideWindow => "no view is close enough to the claim",
            Self::ViewsSpent => "each view near the claim pays for another reward",
            Self::DailyCap => "it would pass the user's daily cap",
            Self::NoEvidence => "an operator gave up on a report that never came",
        }
    }
}

impl From<Miss> for Reason {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::NoViews => Self::NoViews,
            Miss::OutsideWindow => Self::OutsideWindow,
            Miss::ViewsSpent => Self::ViewsSpent,
        }
    }
}
