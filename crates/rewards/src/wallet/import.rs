//! Moving in from another system.

use anyhow::Result;
use model::{Coins, MissionId, Period, UserId};
use serde::Serialize;

use super::{commit::Posted, entry::signed};
use crate::{
    Bookkeeper, EntryKind, Ledger, Proof, Reward, State,
    ledger::{MAX_RACES, kept_racing},
};

const OPENING_KEY: &str = "opening-balance";

/// Something that the old system knows and Gohobi must not contradict.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carryover {
    Balance(Coins),
    /// It adds no coins: they are part of the balance.
    PaidReward(MissionId, Period),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Imported {
    New,
    AlreadyThere,
    Conflict(String),
}

/// With `dry_run` it says what would happen, and writes nothing.
pub async fn import(
    ledger: &impl Ledger,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    carryover: &Carryover,
    dry_run: bool,
) -> Result<Imported> {
    match carryover {
        Carryover::Balance(coins) => open_balance(ledger, keeper, user, *coins, dry_run).await,
        Carryover::PaidReward(mission, period) => {
            mark_paid(ledger, keeper, user, (mission, *period), dry_run).await
        }
    }
}

async fn open_balance(
    ledger: &impl Ledger,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    coins: Coins,
    dry_run: bool,
) -> Result<Imported> {
    if coins > Coins::MAX_AMOUNT {
        return Ok(Imported::Conflict(format!("a balance is at most {}", Coins::MAX_AMOUNT)));
    }
    let earlier = if !dry_run {
        let kind = EntryKind::OpeningBalance;
        match keeper.post_once(ledger, user, OPENING_KEY, &kind, signed(coins)).await? {
            Posted::Now(_) => None,
            Posted::Before(entry) => Some(entry),
            Posted::UserErased | Posted::NotEnough(_) => return Ok(erased()),
        }
    } else if ledger.wallet(user).await?.erasure.is_some() {
        return Ok(erased());
    } else {
        ledger.entry(user, OPENING_KEY).await?
    };
    Ok(match earlier.map(|entry| entry.coins) {
        None => Imported::New,
        Some(before) if before == signed(coins) => Imported::AlreadyThere,
        Some(before) => Imported::Conflict(format!("an opening balance of {before} is already in")),
    })
}

async fn mark_paid(
    ledger: &impl Ledger,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    (mission, period): (&MissionId, Period),
    dry_run: bool,
) -> Result<Imported> {
    for _ in 0..MAX_RACES {
        let wallet = ledger.wallet(user).await?;
        if wallet.erasure.is_some() {
            return Ok(erased());
        }
        let reward = ledger.reward(user, mission, period).await?.unwrap_or_else(|| Reward {
            user: user.clone(),
            mission: mission.clone(),
            period,
            state: State::Pending,
            attempts: vec![],
            platform: None,
            shard: keeper.settings.shards.of(user.as_str()),
            version: 0,
        });
        match reward.payment().map(|payment| &payment.proof) {
            Some(Proof::Imported) => return Ok(Imported::AlreadyThere),
            Some(_) => return Ok(Imported::Conflict("Gohobi has paid this reward too".to_owned())),
            None => {}
        }
        let mut commit = keeper.open(wallet);
        commit.pay(reward, Coins::ZERO, keeper.calendar.day_of(keeper.now), Proof::Imported);
        if dry_run || ledger.commit(&commit).await? {
            return Ok(Imported::New);
        }
    }
    Err(kept_racing(user))
}

fn erased() -> Imported {
    Imported::Conflict("the user has been erased".to_owned())
}
