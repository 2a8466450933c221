use std::{collections::BTreeSet, pin::pin, time::Duration};

use anyhow::{Context, Result};
use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use jiff::{Timestamp, ToSpan, civil::Date};
use model::{MissionId, Period, UserId};
use rewards::{
    Account, Backlog, Books, Chore, Commit, Entry, HistoryPage, Ledger, Line, Reward, Wallet,
};
use serde::{Deserialize, Serialize};

use super::items::{self, CHORE_SHARDS, HISTORY_START, Item, RECEIPTS, Stored, WALLET};
use crate::{
    Stack,
    dynamo::{Expr, Key, Query, Table},
};

const SCAN_SEGMENTS: i32 = 8;
/// The horizon stays this many days back at least, so a timely claim never has to move it.
const HORIZON_MARGIN_DAYS: i32 = 3;

#[derive(Clone)]
pub struct WalletsTable(Table);

#[derive(Serialize, Deserialize)]
struct Horizon {
    period: Date,
}

impl WalletsTable {
    pub fn new(stack: &Stack) -> Self {
        Self(stack.table("wallets"))
    }

    async fn open(&self, key: Key) -> Result<Option<Stored>> {
        self.0.get(key).await?.map(Item::open).transpose()
    }

    async fn read_down_to(&self, user: &UserId, last: &str) -> Result<Books> {
        let items = self.0.query(Query::between(user, last, WALLET).descending());
        items::books_of(user, items.try_collect().await?)
    }
}

impl Ledger for WalletsTable {
    async fn reward(
        &self,
        user: &UserId,
        mission: &MissionId,
        period: Period,
    ) -> Result<Option<Reward>> {
        Ok(match self.open(items::reward_key(user, mission, period)).await? {
            Some(Stored::Line(Line::Reward(reward))) => Some(reward),
            _ => None,
        })
    }

    async fn record_firsts(&self, rewards: &[&Reward], today: Date) -> Vec<bool> {
        let mut seen = BTreeSet::new();
        let (places, items): (Vec<_>, Vec<_>) = (rewards.iter().enumerate())
            .filter(|(_, it)| late_period(it, today).is_none())
            .filter(|(_, it)| seen.insert((&it.user, &it.mission, it.period)))
            .filter_map(|(place, it)| Some((place, items::reward_item(it).ok()?)))
            .unzip();
        let mut stored = vec![false; rewards.len()];
        for (place, went_in) in places.into_iter().zip(self.0.try_insert_all(&items).await) {
            stored[place] = went_in;
        }
        stored
    }

    async fn record_attempt(&self, reward: &Reward, today: Date) -> Result<bool> {
        if let Some(period) = late_period(reward, today) {
            let lower = Expr::new("SET #period = :period").with(":period", period);
            let lower = self.0.update(items::horizon_key(), lower);
            let _ = self.0.apply(lower.only_if(Expr::new("#period > :period"))).await?;
        }
        Ok(self.0.apply(items::put_reward(&self.0, reward)?).await?.applied())
    }

    async fn wallet(&self, user: &UserId) -> Result<Wallet> {
        Ok(match self.open(Key::new(user, WALLET)).await? {
            Some(Stored::Wallet(wallet)) => wallet,
            _ => Wallet::empty(user.clone()),
        })
    }

    async fn account(&self, user: &UserId, from: Date) -> Result<Account> {
        let Books { wallet, rewards, .. } =
            self.read_down_to(user, &from.max(Date::ZERO).to_string()).await?;
        Ok(Account { wallet, rewards })
    }

    async fn commit(&self, commit: &Commit) -> Result<bool> {
        let table = &self.0;
        let mut writes = Vec::new();
        writes.extend(commit.wallet().map(|wallet| items::put_wallet(table, wallet)));
        writes.extend(commit.rewards.iter().map(|reward| items::put_reward(table, reward)));
        writes.extend(commit.dropped.iter().map(|reward| Ok(items::delete_reward(table, reward))));
        for entry in &commit.entries {
            writes.extend([items::put_entry(table, entry), items::put_receipt(table, entry)]);
        }
        let mut writes = writes.into_iter().collect::<Result<Vec<_>>>()?;
        let written = match writes.len() {
            1 => table.apply(writes.remove(0)).await?,
            _ => table.transact(writes).await?,
        };
        Ok(written.applied())
    }

    async fn back_off(&self, races_lost: usize) {
        let longest_ms = 50 << races_lost.min(6);
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..longest_ms))).await;
    }

    async fn entry(&self, user: &UserId, key: &str) -> Result<Option<Entry>> {
        Ok(match self.open(items::receipt_key(user, key)).await? {
            Some(Stored::Receipt(entry)) => Some(entry),
            _ => None,
        })
    }

    async fn unsent_conversions(&self, user: &UserId) -> Result<Vec<Entry>> {
        let receipts: Vec<Item> = self.0.query(Query::prefix(user, RECEIPTS)).try_collect().await?;
        let mut unsent = Vec::new();
        for receipt in receipts.into_iter().filter(|receipt| receipt.chore.is_some()) {
            if let Stored::Receipt(entry) = receipt.open()? {
                unsent.push(entry);
            }
        }
        Ok(unsent)
    }

    async fn mark_points_sent(&self, entry: &Entry) -> Result<()> {
        let key = items::receipt_key(&entry.user, &entry.key);
        let done = self.0.update(key, Expr::new("REMOVE chore, chore_due"));
        self.0.apply(done.only_if(Expr::new("attribute_exists(chore)"))).await.map(drop)
    }

    async fn history(
        &self,
        user: &UserId,
        after: Option<&str>,
        most: usize,
    ) -> Result<HistoryPage> {
        let after = after.unwrap_or(WALLET).clamp(HISTORY_START, WALLET);
        let query = Query::between(user, HISTORY_START, after).descending().page_size(most + 2);
        let items = self.0.query::<Item>(query).try_filter(|item| ready(item.sk != after));
        let mut items: Vec<Item> = items.take(most + 1).try_collect().await?;
        let has_more = items.len() > most;
        items.truncate(most);
        let next = items.last().filter(|_| has_more).map(|item| item.sk.clone());
        let mut lines = Vec::new();
        for item in items {
            if let Stored::Line(line) = item.open()? {
                lines.push(line);
            }
        }
        Ok(HistoryPage { lines, next })
    }

    async fn books(&self, user: &UserId) -> Result<Books> {
        self.read_down_to(user, HISTORY_START).await
    }

    fn all_books(&self) -> impl Stream<Item = Result<Books>> {
        let users_of = |segment| {
            Box::pin(stream::try_unfold((segment, None), |(mut segment, first)| async move {
                let (items, next) = next_partition(&mut segment, first).await?;
                anyhow::Ok((!items.is_empty()).then_some((items, (segment, next))))
            }))
        };
        let segments = self
            .0
            .scan_segments::<Item>(None, SCAN_SEGMENTS)
            .into_iter()
            .map(|it| users_of(it.fuse()));
        stream::select_all(segments)
            .try_filter(|items| ready(items[0].pk != items::horizon_key().pk))
            .map(|items| items.and_then(|items| items::books_of(&items[0].pk.parse()?, items)))
    }

    async fn backlog(&self) -> Result<Backlog> {
        let mut backlog = Backlog::default();
        let mut items =
            stream::select_all(self.0.scan_segments::<Item>(Some("pending"), SCAN_SEGMENTS));
        while let Some(item) = items.try_next().await? {
            let key = item.pending.as_ref().and_then(|key| key.split_once('#'));
            let (day, shard) = key.context("a pending reward has no day and shard")?;
            *backlog.days.entry(day.parse()?).or_default().entry(shard.parse()?).or_default() += 1;
            if let Period::Day(period) = period_of(&item)? {
                backlog.oldest_period =
                    Some(backlog.oldest_period.map_or(period, |it| it.min(period)));
            }
        }
        Ok(backlog)
    }

    async fn pending_in(&self, day: Date, shard: u32) -> Result<BTreeSet<(UserId, Period)>> {
        let keys = Expr::new("#pending = :key").with(":key", items::pending_key(day, shard));
        let items = self.0.query::<Item>(Query::new(keys).on_index("pending"));
        let rewards =
            items.map(|item| item.and_then(|item| Ok((item.pk.parse()?, period_of(&item)?))));
        pin!(rewards).try_collect().await
    }

    async fn pending_horizon(&self) -> Result<Option<Date>> {
        Ok(self.0.get::<Horizon>(items::horizon_key()).await?.map(|horizon| horizon.period))
    }

    async fn move_pending_horizon(&self, oldest_pending: Option<Date>, today: Date) -> Result<()> {
        let period =
            today.saturating_sub(HORIZON_MARGIN_DAYS.days()).min(oldest_pending.unwrap_or(today));
        self.0.apply(self.0.put(items::horizon_key(), &Horizon { period })?).await.map(drop)
    }

    fn chores(&self, now: Timestamp) -> impl Stream<Item = Result<Chore>> {
        let due_in = |shard: u32| {
            let keys = Expr::new("chore = :shard AND chore_due <= :now");
            let keys = keys.with(":shard", shard.to_string()).with(":now", now.as_second());
            // Latest first, so that a month's expiries do not hold up today's points.
            Box::pin(self.0.query::<Key>(Query::new(keys).on_index("chores").descending()))
        };
        stream::select_all((0..CHORE_SHARDS.0).map(due_in)).map(|key| {
            let Key { pk, sk } = key?;
            Ok(match sk.strip_prefix(RECEIPTS) {
                Some(key) => Chore::SendPoints { user: pk.parse()?, key: key.to_owned() },
                None => Chore::ExpireCoins { user: pk.parse()? },
            })
        })
    }

    async fn replace(&self, line: &Line, stand_in: Option<&Entry>) -> Result<()> {
        let mut writes = match line {
            Line::Reward(reward) => vec![items::delete_reward(&self.0, reward)],
            Line::Entry(entry) => vec![
                self.0.delete(items::entry_key(entry)).only_if(Expr::at_version(1)),
                self.0.delete(items::receipt_key(&entry.user, &entry.key)),
            ],
        };
        writes.extend(stand_in.map(|entry| items::put_entry(&self.0, entry)).transpose()?);
        self.0.transact(writes).await.map(drop)
    }
}

/// The reward's day, if the horizon may have moved past it.
fn late_period(reward: &Reward, today: Date) -> Option<Date> {
    let Period::Day(period) = reward.period else { return None };
    (period < today.saturating_sub(HORIZON_MARGIN_DAYS.days())).then_some(period)
}

fn period_of(reward: &Item) -> Result<Period> {
    reward.sk.split('#').next().unwrap_or_default().parse().map_err(anyhow::Error::msg)
}

/// The items that share `first`'s partition key, and the item after them.
async fn next_partition(
    segment: &mut (impl Stream<Item = Result<Item>> + Unpin),
    first: Option<Item>,
) -> Result<(Vec<Item>, Option<Item>)> {
    let mut items = Vec::from_iter(first);
    while let Some(item) = segment.try_next().await? {
        if items.first().is_some_and(|first| first.pk != item.pk) {
            return Ok((items, Some(item)));
        }
        items.push(item);
    }
    Ok((items, None))
}
