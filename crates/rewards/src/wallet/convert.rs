//! Coins become the shop's points.

use anyhow::Result;
use jiff::Timestamp;
use model::{Coins, UserId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{commit::Posted, entry::signed};
use crate::{Bookkeeper, Entry, EntryKind, IdempotencyKey, Ledger};

/// A message on the points queue. It may arrive more than once: credit each `id` once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PointsMessage {
    pub id: String,
    pub user_id: UserId,
    pub coins: Coins,
    pub points: u64,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub converted_at: Timestamp,
}

pub trait PointsQueue {
    async fn send(&self, message: &PointsMessage) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Converted {
    /// Debited, now or by an earlier call with this key. The message is sent, or will be.
    Done(PointsMessage),
    NotEnough {
        balance: Coins,
    },
    /// The amount must be at least `min_coins`, and a multiple of `step`.
    BadAmount {
        min_coins: Coins,
        step: Coins,
    },
    /// The key was used for another amount.
    KeyReused,
}

/// The debit commits with a note that its points are unsent, so a crash only delays them.
pub async fn convert(
    ledger: &impl Ledger,
    queue: &impl PointsQueue,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    coins: Coins,
    key: &IdempotencyKey,
) -> Result<Converted> {
    let (key, rules) = (key.for_kind("conversion"), &keeper.settings.conversion);
    let step = Coins(rules.coins.get().into());
    let allowed = rules.min_coins.max(step)..=Coins::MAX_AMOUNT;
    let posted = if allowed.contains(&coins) && coins.0.is_multiple_of(step.0) {
        let kind =
            EntryKind::Conversion { points: coins.0 / step.0 * u64::from(rules.points.get()) };
        keeper.post_once(ledger, user, &key, &kind, -signed(coins)).await?
    } else if let Some(entry) = ledger.entry(user, &key).await? {
        // The rules may have changed since the first call.
        Posted::Before(entry)
    } else {
        return Ok(Converted::BadAmount { min_coins: *allowed.start(), step });
    };
    let (entry, is_new) = match posted {
        Posted::Now(entry) => (entry, true),
        Posted::Before(entry) => (entry, false),
        Posted::NotEnough(balance) => return Ok(Converted::NotEnough { balance }),
        Posted::UserErased => return Ok(Converted::NotEnough { balance: Coins::ZERO }),
    };
    let Some(message) = entry.points_message().filter(|message| message.coins == coins) else {
        return Ok(Converted::KeyReused);
    };
    if is_new {
        // The caller's coins are gone either way, so a failure here is left to the chores.
        let _ = send_points(ledger, queue, &entry).await;
    }
    Ok(Converted::Done(message))
}

pub(super) async fn send_points(
    ledger: &impl Ledger,
    queue: &impl PointsQueue,
    entry: &Entry,
) -> Result<()> {
    let Some(message) = entry.points_message() else { return Ok(()) };
    queue.send(&message).await?;
    ledger.mark_points_sent(entry).await
}

impl Entry {
    pub fn points_message(&self) -> Option<PointsMessage> {
        let EntryKind::Conversion { points } = self.kind else { return None };
        Some(PointsMessage {
            // The length keeps one user's id from running into another's key.
            id: format!("{}:{}:{}", self.user.as_str().len(), self.user, self.key),
            user_id: self.user.clone(),
            coins: Coins(self.coins.unsigned_abs()),
            points,
            converted_at: self.posted_at,
        })
    }
}
