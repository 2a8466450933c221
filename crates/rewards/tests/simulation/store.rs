//! The ports in memory, with DynamoDB's habits: indexes that lag, queries that see half a commit,
//! and writes that land although their caller hears otherwise.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::Result;
use futures::{Stream, future::join_all, stream};
use jiff::{Timestamp, civil::Date};
use model::{MissionId, Period, UserId};
use rewards::{settlement::Archive, *};

use crate::world::{Sabotage, World};

type RewardKey = (Period, MissionId);

#[derive(Clone, Default)]
pub struct Partition {
    pub wallet: Option<Wallet>,
    pub rewards: BTreeMap<RewardKey, Reward>,
    pub entries: BTreeMap<String, Entry>,
    unsent: BTreeSet<String>,
    /// The rewards that the last commit replaced. A query may still see them.
    replaced: Vec<Reward>,
}

pub struct Store<'a> {
    world: &'a World,
    pub users: RefCell<BTreeMap<UserId, Partition>>,
    /// Every reward that was ever written, in order.
    pub journal: RefCell<Vec<Reward>>,
    pub points: RefCell<Vec<PointsMessage>>,
    objects: RefCell<BTreeMap<String, Vec<u8>>>,
    horizon: RefCell<Option<Date>>,
}

fn key(reward: &Reward) -> RewardKey {
    (reward.period, reward.mission.clone())
}

impl Partition {
    fn wallet(&self, user: &UserId) -> Wallet {
        self.wallet.clone().unwrap_or_else(|| Wallet::empty(user.clone()))
    }

    fn books(&self, user: &UserId) -> Books {
        let (rewards, entries) = (self.rewards.values().cloned(), self.entries.values().cloned());
        Books { wallet: self.wallet(user), rewards: rewards.collect(), entries: entries.collect() }
    }
}

impl<'a> Store<'a> {
    pub fn new(world: &'a World) -> Self {
        let (users, journal, points, objects, horizon) = Default::default();
        Self { world, users, journal, points, objects, horizon }
    }

    async fn on<T>(&self, user: &UserId, effect: impl FnOnce(&mut Partition) -> T) -> Result<T> {
        self.world.call(|| effect(self.users.borrow_mut().entry(user.clone()).or_default())).await
    }

    fn is_current(&self, partition: &Partition, reward: &Reward) -> bool {
        let stored = partition.rewards.get(&key(reward)).map_or(0, |stored| stored.version);
        stored == reward.version
            || (self.world.has(Sabotage::RewardConditionDropped) && reward.version > 0)
    }

    fn put(&self, partition: &mut Partition, reward: &Reward) -> Option<Reward> {
        self.journal.borrow_mut().push(reward.clone());
        partition
            .rewards
            .insert(key(reward), Reward { version: reward.version + 1, ..reward.clone() })
    }

    /// The SDK sends a write again when its reply is lost, and the second try fails its condition.
    fn says_it_applied(&self) -> bool {
        !self.world.mishap(30)
    }

    fn index(&self) -> Vec<(Date, Reward)> {
        let users = self.users.borrow();
        let fresh =
            users.values().flat_map(|it| it.rewards.values()).filter(|_| !self.world.mishap(10));
        let stale = users.values().flat_map(|it| &it.replaced).filter(|_| self.world.mishap(4));
        fresh
            .chain(stale)
            .filter_map(|reward| Some((reward.open_days().next()?, reward.clone())))
            .collect()
    }
}

impl Ledger for Store<'_> {
    async fn reward(
        &self,
        user: &UserId,
        mission: &MissionId,
        period: Period,
    ) -> Result<Option<Reward>> {
        self.on(user, |it| it.rewards.get(&(period, mission.clone())).cloned()).await
    }

    async fn record_firsts(&self, rewards: &[&Reward], today: Date) -> Vec<bool> {
        let inserts = rewards.iter().map(|reward| self.record_attempt(reward, today));
        join_all(inserts).await.into_iter().map(|stored| stored.unwrap_or(false)).collect()
    }

    async fn record_attempt(&self, reward: &Reward, _: Date) -> Result<bool> {
        let write = |it: &mut Partition| {
            self.is_current(it, reward).then(|| self.put(it, reward)).is_some()
        };
        Ok(self.on(&reward.user, write).await? && self.says_it_applied())
    }

    async fn wallet(&self, user: &UserId) -> Result<Wallet> {
        self.on(user, |it| it.wallet(user)).await
    }

    async fn account(&self, user: &UserId, from: Date) -> Result<Account> {
        let wallet = self.wallet(user).await?;
        let read = |it: &mut Partition| {
            let mut rewards = it.rewards.clone();
            it.replaced.retain(|_| self.world.mishap(2));
            rewards.extend(it.replaced.iter().map(|before| (key(before), before.clone())));
            rewards.into_values().filter(|reward| reward.period >= Period::Day(from)).collect()
        };
        Ok(Account { wallet, rewards: self.on(user, read).await? })
    }

    async fn commit(&self, commit: &Commit) -> Result<bool> {
        let write = |it: &mut Partition| {
            let version = it.wallet(commit.user()).version;
            let wallet_is_current = commit.wallet().is_none_or(|wallet| wallet.version == version);
            if !(wallet_is_current || self.world.has(Sabotage::WalletConditionDropped))
                || !commit
                    .rewards
                    .iter()
                    .chain(&commit.dropped)
                    .all(|reward| self.is_current(it, reward))
                || commit.entries.iter().any(|entry| it.entries.contains_key(&entry.key))
            {
                return false;
            }
            it.replaced = commit.rewards.iter().filter_map(|reward| self.put(it, reward)).collect();
            it.rewards
                .retain(|stored, _| commit.dropped.iter().all(|reward| key(reward) != *stored));
            for entry in &commit.entries {
                it.entries.insert(entry.key.clone(), entry.clone());
                if entry.points_message().is_some() && !self.world.has(Sabotage::OutboxForgotten) {
                    it.unsent.insert(entry.key.clone());
                }
            }
            let dies_half_way = self.world.has(Sabotage::CommitNotAtomic) && self.world.mishap(30);
            if let Some(wallet) = commit.wallet().filter(|_| !dies_half_way) {
                it.wallet = Some(wallet.clone().at_version(version + 1));
            }
            true
        };
        Ok(self.on(commit.user(), write).await? && self.says_it_applied())
    }

    async fn back_off(&self, _: usize) {
        self.world.dawdle(20).await;
    }

    async fn entry(&self, user: &UserId, key: &str) -> Result<Option<Entry>> {
        self.on(user, |it| it.entries.get(key).cloned()).await
    }

    async fn unsent_conversions(&self, user: &UserId) -> Result<Vec<Entry>> {
        self.on(user, |it| it.unsent.iter().map(|key| it.entries[key].clone()).collect()).await
    }

    async fn mark_points_sent(&self, entry: &Entry) -> Result<()> {
        self.on(&entry.user, |it| it.unsent.remove(&entry.key)).await.map(drop)
    }

    async fn history(&self, _: &UserId, _: Option<&str>, _: usize) -> Result<HistoryPage> {
        unimplemented!("paging only reads, and is tested on the deployed stack")
    }

    async fn books(&self, user: &UserId) -> Result<Books> {
        self.on(user, |it| it.books(user)).await
    }

    fn all_books(&self) -> impl Stream<Item = Result<Books>> {
        stream::iter(Vec::from_iter(
            self.users.borrow().iter().map(|(user, it)| Ok(it.books(user))),
        ))
    }

    async fn backlog(&self) -> Result<Backlog> {
        let mut backlog = Backlog::default();
        for (day, reward) in self.world.call(|| self.index()).await? {
            *backlog.days.entry(day).or_default().entry(reward.shard).or_default() += 1;
        }
        Ok(backlog)
    }

    async fn pending_in(&self, day: Date, shard: u32) -> Result<BTreeSet<(UserId, Period)>> {
        let index = self.world.call(|| self.index()).await?.into_iter();
        let found = index.filter(|(open, reward)| (*open, reward.shard) == (day, shard));
        let page = if self.world.has(Sabotage::CursorIgnored) { 1 } else { usize::MAX };
        Ok(found.take(page).map(|(_, reward)| (reward.user, reward.period)).collect())
    }

    async fn pending_horizon(&self) -> Result<Option<Date>> {
        self.world.call(|| *self.horizon.borrow()).await
    }

    async fn move_pending_horizon(&self, oldest_pending: Option<Date>, _: Date) -> Result<()> {
        self.world.call(|| *self.horizon.borrow_mut() = oldest_pending).await
    }

    fn chores(&self, now: Timestamp) -> impl Stream<Item = Result<Chore>> {
        let mut chores = Vec::new();
        for (user, it) in &*self.users.borrow() {
            chores.extend(
                it.unsent
                    .iter()
                    .map(|key| Chore::SendPoints { user: user.clone(), key: key.clone() }),
            );
            if it.wallet(user).next_expiry(Timestamp::MIN).is_some_and(|expiry| expiry.at <= now) {
                chores.push(Chore::ExpireCoins { user: user.clone() });
            }
        }
        stream::iter(chores.into_iter().map(Ok))
    }

    async fn replace(&self, _: &Line, _: Option<&Entry>) -> Result<()> {
        unimplemented!("erasure is tested on the deployed stack")
    }
}

impl PointsQueue for Store<'_> {
    async fn send(&self, message: &PointsMessage) -> Result<()> {
        self.world.call(|| self.points.borrow_mut().push(message.clone())).await
    }
}

impl Archive for Store<'_> {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.world.call(|| self.objects.borrow().get(key).cloned()).await
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.world.call(|| self.objects.borrow_mut().insert(key.to_owned(), bytes)).await.map(drop)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let list = || {
            self.objects.borrow().keys().filter(|key| key.starts_with(prefix)).cloned().collect()
        };
        self.world.call(list).await
    }
}
