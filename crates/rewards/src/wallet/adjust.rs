use anyhow::Result;
use model::{Coins, UserId};

use super::commit::Posted;
use crate::{Bookkeeper, Entry, EntryKind, IdempotencyKey, Ledger};

const MAX_TEXT_BYTES: usize = 500;

/// A correction by an operator.
#[derive(Debug, Clone)]
pub struct Adjustment {
    pub user: UserId,
    /// Negative for a debit.
    pub coins: i64,
    pub reason: String,
    pub operator: String,
    pub key: IdempotencyKey,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Adjusted {
    Posted(Entry),
    /// An earlier call with this key posted it.
    AlreadyPosted(Entry),
    Refused(AdjustmentRefusal),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AdjustmentRefusal {
    #[error("an adjustment moves from 1 to {} coins", Coins::MAX_AMOUNT)]
    BadAmount,
    #[error("an adjustment needs a reason and an operator, of at most {MAX_TEXT_BYTES} bytes each")]
    BadText,
    #[error("the user has only {balance} coins")]
    NotEnough { balance: Coins },
    #[error("that key was used for another amount")]
    KeyReused,
    #[error("the user has been erased")]
    UserErased,
}

pub async fn adjust(
    ledger: &impl Ledger,
    keeper: Bookkeeper<'_>,
    adjustment: Adjustment,
) -> Result<Adjusted> {
    let Adjustment { user, coins, reason, operator, key } = adjustment;
    if !(1..=Coins::MAX_AMOUNT.0).contains(&coins.unsigned_abs()) {
        return Ok(Adjusted::Refused(AdjustmentRefusal::BadAmount));
    }
    if [&reason, &operator].iter().any(|text| text.trim().is_empty() || text.len() > MAX_TEXT_BYTES)
    {
        return Ok(Adjusted::Refused(AdjustmentRefusal::BadText));
    }
    let (key, kind) = (key.for_kind("adjustment"), EntryKind::Adjustment { reason, operator });
    Ok(match keeper.post_once(ledger, &user, &key, &kind, coins).await? {
        Posted::Now(entry) => Adjusted::Posted(entry),
        Posted::Before(entry) if entry.coins == coins => Adjusted::AlreadyPosted(entry),
        Posted::Before(_) => Adjusted::Refused(AdjustmentRefusal::KeyReused),
        Posted::NotEnough(balance) => Adjusted::Refused(AdjustmentRefusal::NotEnough { balance }),
        Posted::UserErased => Adjusted::Refused(AdjustmentRefusal::UserErased),
    })
}
