use anyhow::Result;
use jiff::{Timestamp, civil::Date};
use model::{Coins, UserId};
use serde::Serialize;

use crate::{Expiry, Ledger, Reward, State, Wallet};

/// A wallet as its owner sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Overview {
    pub coins: Coins,
    pub pending_coins: Coins,
    pub next_expiry: Option<Expiry>,
}

impl Overview {
    pub fn of(wallet: &Wallet, rewards: &[Reward], now: Timestamp) -> Self {
        let is_owed = |reward: &&Reward| reward.state == State::Pending && wallet.erasure.is_none();
        Self {
            coins: wallet.spendable(now),
            pending_coins: rewards.iter().filter(is_owed).map(Reward::coins).sum(),
            next_expiry: wallet.next_expiry(now),
        }
    }
}

/// Reads only as far back as a reward can be pending, however long the user's history is.
pub async fn overview(ledger: &impl Ledger, user: &UserId, now: Timestamp) -> Result<Overview> {
    let from = ledger.pending_horizon().await?.unwrap_or(Date::ZERO);
    let account = ledger.account(user, from).await?;
    Ok(Overview::of(&account.wallet, &account.rewards, now))
}
