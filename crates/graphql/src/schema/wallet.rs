use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};
use jiff::Timestamp;
use model::Coins;
use rewards::{Converted, Entry, EntryKind, Ledger, Line, PostingKind, Reward};

use super::missions::MissionStatus;
use crate::{
    Visit,
    error::{Code, Result, parsed},
    limits::STORE_CALL,
    stores::status_of,
};

#[derive(SimpleObject)]
#[graphql(complex)]
pub struct Wallet {
    /// What can be converted now.
    coins: u64,
    /// What the rewards that are waiting for settlement would pay.
    pending_coins: u64,
    next_expiry: Option<Expiry>,
    conversion: ConversionRate,
}

#[derive(SimpleObject)]
pub struct Expiry {
    coins: u64,
    /// In RFC 3339.
    at: String,
}

/// Each `coins` coins buy `points` points.
#[derive(SimpleObject)]
pub struct ConversionRate {
    coins: u32,
    points: u32,
    min_coins: u64,
}

#[ComplexObject]
impl Wallet {
    /// Once-only rewards, then everything else from the latest day back.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn history(
        &self,
        context: &Context<'_>,
        #[graphql(default = 20, desc = "From 1 to 100.", validator(minimum = 1, maximum = 100))]
        first: u8,
        #[graphql(
            desc = "The previous page's `next`.",
            validator(min_length = 1, max_length = 512)
        )]
        after: Option<String>,
    ) -> Result<HistoryPage> {
        let visit = Visit::of(context);
        let (user, ledger) = (visit.caller.signed_in()?, &visit.stores.rewards()?.ledger);
        let page = ledger.history(user, after.as_deref(), first.into()).await?;
        let describe = |line: &Line| match line {
            Line::Reward(reward) => HistoryLine::from(reward),
            Line::Entry(entry) => HistoryLine::from(entry),
        };
        Ok(HistoryPage { lines: page.lines.iter().map(describe).collect(), next: page.next })
    }
}

#[derive(SimpleObject)]
pub struct HistoryPage {
    lines: Vec<HistoryLine>,
    /// Null on the last page.
    next: Option<String>,
}

#[derive(SimpleObject)]
pub struct HistoryLine {
    kind: HistoryKind,
    /// Negative for a debit. A reward's coins are in the balance once it is `CONFIRMED`.
    coins: i64,
    /// When the balance changed or, for an unpaid reward, when it was last claimed. In RFC 3339.
    at: Option<String>,
    /// Of a reward.
    mission_id: Option<ID>,
    /// Of a reward.
    period: Option<String>,
    /// Of a reward.
    status: Option<MissionStatus>,
    /// Of a conversion.
    points: Option<u64>,
}

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
pub enum HistoryKind {
    Reward,
    Conversion,
    Expiry,
    Adjustment,
}

impl From<&Reward> for HistoryLine {
    fn from(reward: &Reward) -> Self {
        let claimed_at = || Timestamp::from_second(reward.attempts.last()?.at).ok();
        let at = reward.payment().map(|payment| payment.posted_at).or_else(claimed_at);
        Self {
            kind: HistoryKind::Reward,
            coins: reward.coins().0.cast_signed(),
            at: at.map(|at| at.to_string()),
            mission_id: Some(reward.mission.as_str().into()),
            period: Some(reward.period.to_string()),
            status: Some(status_of(reward.status()).into()),
            points: None,
        }
    }
}

/// Leaves out an adjustment's reason and operator, which are not the user's to see.
impl From<&Entry> for HistoryLine {
    fn from(entry: &Entry) -> Self {
        Self {
            kind: match entry.posting().kind {
                PostingKind::Issued => HistoryKind::Reward,
                PostingKind::Converted => HistoryKind::Conversion,
                PostingKind::Expired => HistoryKind::Expiry,
                PostingKind::Adjusted => HistoryKind::Adjustment,
            },
            coins: entry.coins,
            at: Some(entry.posted_at.to_string()),
            mission_id: None,
            period: None,
            status: None,
            points: if let EntryKind::Conversion { points } = entry.kind {
                Some(points)
            } else {
                None
            },
        }
    }
}

#[derive(Default)]
pub struct WalletQuery;

#[Object]
impl WalletQuery {
    /// Null, with an error, if it cannot be shown. The rest of the query is still answered.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn wallet(&self, context: &Context<'_>) -> Option<Result<Wallet>> {
        Some(Visit::of(context).wallet().await)
    }
}

impl Visit {
    async fn wallet(&self) -> Result<Wallet> {
        let (user, rewards) = (self.caller.signed_in()?, self.stores.rewards()?);
        let overview = rewards::overview(&rewards.ledger, user, self.now).await?;
        let rate = &self.live.config.rewards.conversion;
        Ok(Wallet {
            coins: overview.coins.0,
            pending_coins: overview.pending_coins.0,
            next_expiry: overview
                .next_expiry
                .map(|it| Expiry { coins: it.coins.0, at: it.at.to_string() }),
            conversion: ConversionRate {
                coins: rate.coins.get(),
                points: rate.points.get(),
                min_coins: rate.min_coins.0,
            },
        })
    }
}

#[derive(SimpleObject)]
pub struct Conversion {
    /// The `id` of its message on the points queue.
    id: ID,
    coins: u64,
    points: u64,
}

#[derive(Default)]
pub struct WalletMutation;

#[Object]
impl WalletMutation {
    /// Turns coins into the shop's points. With the same key, it is safe to repeat.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn convert_coins(
        &self,
        context: &Context<'_>,
        coins: i64,
        #[graphql(desc = "New for each conversion that the user asks for, such as a UUID.")]
        idempotency_key: String,
    ) -> Result<Conversion> {
        let visit = Visit::of(context);
        let (user, rewards) = (visit.caller.signed_in()?, visit.stores.rewards()?);
        if visit.live.conversion_is_paused {
            return Err(Code::ConversionPaused.because("try again later, with the same key"));
        }
        let key = parsed("idempotencyKey", &idempotency_key)?;
        let (coins, keeper) = (Coins(coins.try_into().unwrap_or(0)), visit.bookkeeper());
        match rewards::convert(&rewards.ledger, &rewards.points, keeper, user, coins, &key).await? {
            Converted::Done(sent) => {
                Ok(Conversion { id: sent.id.into(), coins: sent.coins.0, points: sent.points })
            }
            Converted::NotEnough { balance } => {
                Err(Code::NotEnoughCoins.because(format!("the wallet holds {balance} coins")))
            }
            Converted::BadAmount { min_coins, step } => {
                let most = Coins::MAX_AMOUNT;
                Err(Code::BadAmount
                    .because(format!("convert {min_coins} to {most} coins, in steps of {step}")))
            }
            Converted::KeyReused => {
                Err(Code::KeyReused.because("that key was used for another amount"))
            }
        }
    }
}
