//! The layout of the wallets table. A user is one partition, whose items sort like this:
//!
//! | Sort key                    | Item                                              |
//! | --------------------------- | ------------------------------------------------- |
//! | `#{key}`                    | a receipt: finds an entry by its idempotency key  |
//! | `{day}#entry#{time}#{key}`  | an entry                                          |
//! | `{day}#reward#{mission}`    | a daily reward                                    |
//! | `once#reward#{mission}`     | a once-only reward                                |
//! | `wallet`                    | the wallet                                        |
//!
//! So one query down from the top reads the wallet and then the history, latest first.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::{MissionId, Period, UserId};
use rewards::{Books, Entry, Line, Reward, Shards, Wallet};
use serde::{Deserialize, Serialize};

use crate::dynamo::{Expr, Key, Table, Write};

pub const WALLET: &str = "wallet";
pub const RECEIPTS: &str = "#";
/// Sorts after every receipt and before every other item.
pub const HISTORY_START: &str = "0";

/// Fixed, because every one of them is queried.
pub const CHORE_SHARDS: Shards = Shards(10);
/// Leaves a conversion time to send its own points.
const POINTS_GRACE: SignedDuration = SignedDuration::from_secs(1);

/// An item. The fields that are not indexed are one JSON text, `data`: it is smaller than a map of
/// attributes, and far quicker for the SDK to read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Item {
    #[serde(skip_serializing)]
    pub pk: String,
    #[serde(skip_serializing)]
    pub sk: String,
    #[serde(default)]
    data: String,
    #[serde(default)]
    version: u64,
    /// `{day}#{shard}`, while a reward waits on that day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chore: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chore_due: Option<i64>,
}

pub enum Stored {
    Wallet(Wallet),
    Line(Line),
    Receipt(Entry),
    /// Not a user's: the pending horizon.
    Other,
}

impl Item {
    pub fn open(self) -> Result<Stored> {
        let Self { sk, data, version, .. } = self;
        Ok(match sk.split('#').nth(1) {
            _ if sk == WALLET => {
                Stored::Wallet(serde_json::from_str::<Wallet>(&data)?.at_version(version))
            }
            _ if sk.starts_with(RECEIPTS) => Stored::Receipt(serde_json::from_str(&data)?),
            Some("reward") => {
                Stored::Line(Line::Reward(Reward { version, ..serde_json::from_str(&data)? }))
            }
            Some("entry") => Stored::Line(Line::Entry(serde_json::from_str(&data)?)),
            _ => Stored::Other,
        })
    }

    fn holding(data: &impl Serialize, version: u64) -> Result<Self> {
        Ok(Self { data: serde_json::to_string(data)?, version, ..Self::default() })
    }

    fn with_chore(self, user: &UserId, due: Option<Timestamp>) -> Self {
        let chore = due.map(|_| CHORE_SHARDS.of(user.as_str()).to_string());
        Self { chore, chore_due: due.map(Timestamp::as_second), ..self }
    }
}

pub fn books_of(user: &UserId, items: Vec<Item>) -> Result<Books> {
    let mut books = Books { wallet: Wallet::empty(user.clone()), rewards: vec![], entries: vec![] };
    for item in items {
        match item.open()? {
            Stored::Wallet(wallet) => books.wallet = wallet,
            Stored::Line(Line::Reward(reward)) => books.rewards.push(reward),
            Stored::Line(Line::Entry(entry)) => books.entries.push(entry),
            Stored::Receipt(_) | Stored::Other => {}
        }
    }
    Ok(books)
}

pub fn pending_key(day: Date, shard: u32) -> String {
    format!("{day}#{shard}")
}

pub fn reward_key(user: &UserId, mission: &MissionId, period: Period) -> Key {
    Key::new(user, format!("{period}#reward#{mission}"))
}

pub fn entry_key(entry: &Entry) -> Key {
    let Entry { user, day, posted_at, key, .. } = entry;
    Key::new(user, format!("{day}#entry#{:017}#{key}", posted_at.as_microsecond()))
}

pub fn receipt_key(user: &UserId, key: &str) -> Key {
    Key::new(user, format!("{RECEIPTS}{key}"))
}

/// No user id begins with a space.
pub fn horizon_key() -> Key {
    Key::new(" pending", "horizon")
}

pub fn put_wallet(table: &Table, wallet: &Wallet) -> Result<Write> {
    let expiry = wallet.next_expiry(Timestamp::MIN).map(|expiry| expiry.at);
    let item = Item::holding(wallet, wallet.version + 1)?.with_chore(&wallet.user, expiry);
    Ok(table.put(Key::new(&wallet.user, WALLET), &item)?.only_if(Expr::at_version(wallet.version)))
}

pub fn reward_item(reward: &Reward) -> Result<(Key, Item)> {
    let pending = reward.open_days().next().map(|day| pending_key(day, reward.shard));
    let item = Item { pending, ..Item::holding(reward, reward.version + 1)? };
    Ok((reward_key(&reward.user, &reward.mission, reward.period), item))
}

pub fn put_reward(table: &Table, reward: &Reward) -> Result<Write> {
    let (key, item) = reward_item(reward)?;
    Ok(table.put(key, &item)?.only_if(Expr::at_version(reward.version)))
}

pub fn delete_reward(table: &Table, reward: &Reward) -> Write {
    let key = reward_key(&reward.user, &reward.mission, reward.period);
    table.delete(key).only_if(Expr::at_version(reward.version))
}

pub fn put_entry(table: &Table, entry: &Entry) -> Result<Write> {
    Ok(table.put(entry_key(entry), &Item::holding(entry, 1)?)?.only_if(Expr::absent()))
}

/// A conversion's receipt is also its outbox: it is a chore until the points are sent.
pub fn put_receipt(table: &Table, entry: &Entry) -> Result<Write> {
    let due = entry.points_message().map(|_| entry.posted_at + POINTS_GRACE);
    let item = Item::holding(entry, 1)?.with_chore(&entry.user, due);
    Ok(table.put(receipt_key(&entry.user, &entry.key), &item)?.only_if(Expr::absent()))
}
