//! The one way in which a balance changes: together with the record of why.

use anyhow::Result;
use jiff::{Timestamp, ToSpan, civil::Date};
use model::{Calendar, Coins, UserId};

use super::entry::signed;
use crate::{
    Entry, EntryKind, Ledger, Payment, Proof, Reward, Settings, State, Wallet,
    ledger::{MAX_RACES, kept_racing},
};

/// What dates a commit and the coins in it.
#[derive(Debug, Clone, Copy)]
pub struct Bookkeeper<'a> {
    pub calendar: &'a Calendar,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// One user's changes, to be written all together or not at all.
#[derive(Debug, Clone)]
pub struct Commit {
    pub(crate) wallet: Wallet,
    pub(crate) changes_wallet: bool,
    pub rewards: Vec<Reward>,
    pub entries: Vec<Entry>,
    /// Claims that came for an erased user.
    pub dropped: Vec<Reward>,
    now: Timestamp,
    today: Date,
    new_coins_expire_at: Option<Timestamp>,
}

impl Bookkeeper<'_> {
    /// Begins by posting any expiry that is due, so that expired coins can never be spent.
    pub(crate) fn open(&self, mut wallet: Wallet) -> Commit {
        let today = self.calendar.day_of(self.now);
        let new_coins_expire_at = self.settings.expiry_months.map(|months| {
            let month = today.first_of_month().saturating_add(i64::from(months.0 + 1).months());
            self.calendar.start_of(month)
        });
        let (expired, version) = (wallet.expire(self.now), wallet.version);
        let mut commit = Commit {
            wallet,
            changes_wallet: false,
            rewards: vec![],
            entries: vec![],
            dropped: vec![],
            now: self.now,
            today,
            new_coins_expire_at,
        };
        if expired > Coins::ZERO {
            commit.note(format!("expiry:{version}"), EntryKind::Expiry, -signed(expired));
        }
        commit
    }
}

impl Commit {
    /// The wallet as it will be, if this changes it. Its version is still the one that was read.
    pub fn wallet(&self) -> Option<&Wallet> {
        self.changes_wallet.then_some(&self.wallet)
    }

    pub fn user(&self) -> &UserId {
        &self.wallet.user
    }

    pub fn is_empty(&self) -> bool {
        !self.changes_wallet && self.rewards.is_empty() && self.dropped.is_empty()
    }

    /// Confirms a reward and credits its coins. Gives the reward as it will be.
    pub(crate) fn pay(
        &mut self,
        mut reward: Reward,
        coins: Coins,
        day: Date,
        proof: Proof,
    ) -> Reward {
        assert!(reward.payment().is_none(), "a reward pays once");
        reward.state = State::Confirmed(Payment { coins, posted_at: self.now, day, proof });
        self.wallet.credit(coins, self.new_coins_expire_at);
        self.changes_wallet = true;
        self.rewards.push(reward.clone());
        reward
    }

    /// Credits or debits. Gives `None`, and changes nothing, if that would overdraw the wallet.
    pub(super) fn post(&mut self, key: String, kind: EntryKind, coins: i64) -> Option<Entry> {
        let amount = Coins(coins.unsigned_abs());
        if coins >= 0 {
            self.wallet.credit(amount, self.new_coins_expire_at);
        } else if !self.wallet.debit(amount) {
            return None;
        }
        Some(self.note(key, kind, coins))
    }

    fn note(&mut self, key: String, kind: EntryKind, coins: i64) -> Entry {
        let user = self.wallet.user.clone();
        let entry = Entry { user, key, kind, coins, posted_at: self.now, day: self.today };
        self.changes_wallet = true;
        self.entries.push(entry.clone());
        entry
    }
}

/// What became of an entry that was to be posted once.
pub(super) enum Posted {
    Now(Entry),
    Before(Entry),
    NotEnough(Coins),
    UserErased,
}

impl Bookkeeper<'_> {
    /// Posts an entry unless its key has been used. The wallet is read before the key: a rival
    /// that posts the key after that moves the wallet's version, and this commit is refused.
    pub(super) async fn post_once(
        &self,
        ledger: &impl Ledger,
        user: &UserId,
        key: &str,
        kind: &EntryKind,
        coins: i64,
    ) -> Result<Posted> {
        for race in 0..MAX_RACES {
            let wallet = ledger.wallet(user).await?;
            if wallet.erasure.is_some() {
                return Ok(Posted::UserErased);
            }
            if let Some(entry) = ledger.entry(user, key).await? {
                return Ok(Posted::Before(entry));
            }
            let mut commit = self.open(wallet);
            let Some(entry) = commit.post(key.to_owned(), kind.clone(), coins) else {
                return Ok(Posted::NotEnough(commit.wallet.booked()));
            };
            if ledger.commit(&commit).await? {
                return Ok(Posted::Now(entry));
            }
            ledger.back_off(race).await;
        }
        Err(kept_racing(user))
    }
}
