use jiff::{Timestamp, civil::Date};
use model::{Coins, UserId};
use serde::{Deserialize, Serialize};

use crate::matching::View;

/// A user's balance. Its version guards every change to it, and every view that is spent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wallet {
    pub user: UserId,
    /// Oldest first, which is the order that they are spent in.
    lots: Vec<Lot>,
    /// As it was read; 0 if it has never been stored.
    #[serde(skip)]
    pub version: u64,
    /// The views spent last. They tell a reader that it has seen only part of a commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) recent_views: Vec<View>,
    /// The most that a spent view's UTC day has ever been past its reward's period. It tells how
    /// far back to read to find every reward that could hold a given view.
    #[serde(default)]
    pub(crate) lag_days: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
}

/// Coins that expire together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Lot {
    coins: Coins,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Expiry {
    pub coins: Coins,
    pub at: Timestamp,
}

/// All that remains of an erased user. It stops an old claim from paying again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erasure {
    pub on: Date,
    /// Where the user's postings are going. Forgotten once they are all there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<UserId>,
}

impl Wallet {
    pub fn empty(user: UserId) -> Self {
        Self { user, lots: vec![], version: 0, recent_views: vec![], lag_days: 0, erasure: None }
    }

    pub fn at_version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    /// What the ledger adds up to. It counts expired coins until their expiry is posted.
    pub fn booked(&self) -> Coins {
        self.lots.iter().map(|lot| lot.coins).sum()
    }

    pub fn spendable(&self, now: Timestamp) -> Coins {
        self.lots.iter().filter(|lot| lot.is_good(now)).map(|lot| lot.coins).sum()
    }

    pub fn next_expiry(&self, after: Timestamp) -> Option<Expiry> {
        let at =
            self.lots.iter().filter_map(|lot| lot.expires_at).filter(|at| *at > after).min()?;
        let expiring = self.lots.iter().filter(|lot| lot.expires_at == Some(at));
        Some(Expiry { coins: expiring.map(|lot| lot.coins).sum(), at })
    }

    pub(super) fn credit(&mut self, coins: Coins, expires_at: Option<Timestamp>) {
        match self.lots.last_mut() {
            Some(last) if last.expires_at == expires_at => last.coins += coins,
            _ if coins == Coins::ZERO => {}
            _ => self.lots.push(Lot { coins, expires_at }),
        }
    }

    /// Takes the oldest coins first. With too few, it takes none and says so.
    #[must_use]
    pub(super) fn debit(&mut self, coins: Coins) -> bool {
        if coins > self.booked() {
            return false;
        }
        let mut owed = coins.0;
        self.lots.retain_mut(|lot| {
            let taken = owed.min(lot.coins.0);
            owed -= taken;
            lot.coins.0 -= taken;
            lot.coins > Coins::ZERO
        });
        true
    }

    /// Drops the coins that have expired, and says how many they were.
    pub(super) fn expire(&mut self, now: Timestamp) -> Coins {
        self.lots.extract_if(.., |lot| !lot.is_good(now)).map(|lot| lot.coins).sum()
    }
}

impl Lot {
    fn is_good(&self, now: Timestamp) -> bool {
        self.expires_at.is_none_or(|at| now < at)
    }
}
