use std::str::FromStr;

use jiff::{Timestamp, civil::Date};
use model::{Coins, UserId};
use serde::{Deserialize, Serialize};

use crate::{Books, Proof, Reward};

/// A change to a balance that is not a reward. Entries are never edited.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub user: UserId,
    /// Unique within the user. It begins with the kind of entry, so callers' keys cannot collide.
    pub key: String,
    pub kind: EntryKind,
    /// Negative for a debit.
    pub coins: i64,
    pub posted_at: Timestamp,
    /// The business day of `posted_at`.
    pub day: Date,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Conversion {
        points: u64,
    },
    Adjustment {
        reason: String,
        operator: String,
    },
    OpeningBalance,
    Expiry,
    /// The balance that a user had when they were erased.
    Forfeit,
    /// What is left of an erased user's reward or entry.
    Anonymous(PostingKind),
}

/// The columns of a financial statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PostingKind {
    Issued,
    Converted,
    Expired,
    Adjusted,
}

impl PostingKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Issued => "issued",
            Self::Converted => "converted",
            Self::Expired => "expired",
            Self::Adjusted => "adjusted",
        }
    }
}

/// A line of the ledger: a paid reward, or an entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Posting {
    pub posted_at: Timestamp,
    pub user_id: UserId,
    pub kind: PostingKind,
    pub coins: i64,
    pub reference: String,
    pub operator: Option<String>,
    pub reason: Option<String>,
}

impl Entry {
    pub fn posting(&self) -> Posting {
        let (kind, operator, reason) = match self.kind.clone() {
            EntryKind::Conversion { .. } => (PostingKind::Converted, None, None),
            EntryKind::Adjustment { reason, operator } => {
                (PostingKind::Adjusted, Some(operator), Some(reason))
            }
            EntryKind::OpeningBalance | EntryKind::Forfeit => (PostingKind::Adjusted, None, None),
            EntryKind::Expiry => (PostingKind::Expired, None, None),
            EntryKind::Anonymous(kind) => (kind, None, None),
        };
        let (user_id, reference) = (self.user.clone(), self.key.clone());
        Posting {
            posted_at: self.posted_at,
            user_id,
            kind,
            coins: self.coins,
            reference,
            operator,
            reason,
        }
    }
}

impl Reward {
    pub fn posting(&self) -> Option<Posting> {
        let payment = self.payment()?;
        let operator = match &payment.proof {
            Proof::View(_) => None,
            Proof::Operator(name) => Some(name.clone()),
            Proof::Imported => return None,
        };
        Some(Posting {
            posted_at: payment.posted_at,
            user_id: self.user.clone(),
            kind: PostingKind::Issued,
            coins: signed(payment.coins),
            reference: format!("reward:{}:{}", self.period, self.mission),
            operator,
            reason: None,
        })
    }
}

impl Books {
    pub fn postings(&self) -> impl Iterator<Item = Posting> {
        let rewards = self.rewards.iter().filter_map(Reward::posting);
        rewards.chain(self.entries.iter().map(Entry::posting))
    }
}

pub(crate) fn signed(coins: Coins) -> i64 {
    coins.0.try_into().expect("amounts are bounded far below this")
}

/// A caller's name for one request, which makes repeating it safe.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IdempotencyKey(String);

impl IdempotencyKey {
    pub(super) fn for_kind(&self, kind: &str) -> String {
        format!("{kind}:{}", self.0)
    }
}

impl FromStr for IdempotencyKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (1..=128).contains(&text.len()) && !text.contains(char::is_control) {
            true => Ok(Self(text.to_owned())),
            false => Err("an idempotency key is 1 to 128 bytes of printable text"),
        }
    }
}
