//! The port to stored rewards, wallets and entries.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::Stream;
use jiff::{Timestamp, civil::Date};
use model::{MissionId, Period, UserId};

use crate::{Commit, Entry, Reward, Wallet};

/// How often a step reads again after losing a race for one user, before it gives up.
pub(crate) const MAX_RACES: usize = 200;

/// A wallet, and the rewards from some period on.
#[derive(Debug, Clone)]
pub struct Account {
    pub wallet: Wallet,
    pub rewards: Vec<Reward>,
}

/// A line of a user's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    Reward(Reward),
    Entry(Entry),
}

#[derive(Debug, Clone)]
pub struct HistoryPage {
    /// Once-only rewards, then each day's rewards and entries, from the latest day back.
    pub lines: Vec<Line>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

/// Everything that is stored about one user.
#[derive(Debug, Clone)]
pub struct Books {
    pub wallet: Wallet,
    pub rewards: Vec<Reward>,
    pub entries: Vec<Entry>,
}

/// What the index of pending rewards held a moment ago. It may lag, so absence proves nothing.
#[derive(Debug, Clone, Default)]
pub struct Backlog {
    /// Pending rewards by business day and shard.
    pub days: BTreeMap<Date, BTreeMap<u32, u64>>,
    pub oldest_period: Option<Date>,
}

/// Work that a past commit left for later.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Chore {
    SendPoints { user: UserId, key: String },
    ExpireCoins { user: UserId },
}

/// Reads are strongly consistent unless they say otherwise. A write that reports a lost race may
/// in fact have landed, with its reply lost; callers read again and find their work done.
pub trait Ledger {
    async fn reward(
        &self,
        user: &UserId,
        mission: &MissionId,
        period: Period,
    ) -> Result<Option<Reward>>;

    /// A short cut for many new rewards at once. Says which were surely new, and are stored.
    async fn record_firsts(&self, rewards: &[&Reward], today: Date) -> Vec<bool>;

    /// Stores an unpaid reward unless it has changed since it was read.
    async fn record_attempt(&self, reward: &Reward, today: Date) -> Result<bool>;

    async fn wallet(&self, user: &UserId) -> Result<Wallet>;

    /// The wallet first, then the once-only rewards and those of `from` and later. It is no
    /// snapshot: it may show part of a commit.
    async fn account(&self, user: &UserId, from: Date) -> Result<Account>;

    /// Writes all of it, unless the wallet or one of the rewards has changed since it was read.
    async fn commit(&self, commit: &Commit) -> Result<bool>;

    /// Waits before another try, so that rivals for one wallet stop meeting.
    async fn back_off(&self, races_lost: usize);

    /// The entry that was posted under an idempotency key.
    async fn entry(&self, user: &UserId, key: &str) -> Result<Option<Entry>>;

    async fn unsent_conversions(&self, user: &UserId) -> Result<Vec<Entry>>;

    async fn mark_points_sent(&self, entry: &Entry) -> Result<()>;

    async fn history(&self, user: &UserId, after: Option<&str>, most: usize)
    -> Result<HistoryPage>;

    async fn books(&self, user: &UserId) -> Result<Books>;

    /// Every user's books, in no order, each as it stood at some time during the scan.
    fn all_books(&self) -> impl Stream<Item = Result<Books>>;

    async fn backlog(&self) -> Result<Backlog>;

    /// From the index: the user and period of each reward that is pending in one day's shard.
    async fn pending_in(&self, day: Date, shard: u32) -> Result<BTreeSet<(UserId, Period)>>;

    /// No daily reward of an earlier period is pending. This keeps reading a wallet cheap.
    async fn pending_horizon(&self) -> Result<Option<Date>>;

    async fn move_pending_horizon(&self, oldest_pending: Option<Date>, today: Date) -> Result<()>;

    /// From an index: the chores that are due.
    fn chores(&self, now: Timestamp) -> impl Stream<Item = Result<Chore>>;

    /// Deletes a line and stores what stands in for it, together, unless it is gone already.
    async fn replace(&self, line: &Line, stand_in: Option<&Entry>) -> Result<()>;
}

pub(crate) fn kept_racing(user: &UserId) -> anyhow::Error {
    anyhow::anyhow!("the wallet of user {user} kept changing; nothing was written")
}
