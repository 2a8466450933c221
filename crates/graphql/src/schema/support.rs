//! For support staff, who have no AWS credentials: their tool signs the request, and names them.

use async_graphql::{Context, ID, Object, SimpleObject};
use model::SystemClock;
use rewards::{Adjusted, Adjustment};

use super::{missions::MissionStatus, wallet::HistoryLine};
use crate::{
    Visit,
    error::{Code, Result, parsed},
    limits::STORE_CALL,
    stores::status_of,
};

const MAX_OPERATOR_BYTES: usize = 200;

#[derive(SimpleObject)]
pub struct ExplainedReward {
    mission_id: ID,
    period: String,
    status: MissionStatus,
    coins: u64,
    claimed_at: Vec<String>,
    /// Why it was paid, was skipped or is waiting.
    why: String,
    /// The user's ad views that came closest to the claim.
    nearest_views: Vec<String>,
}

#[derive(Default)]
pub struct SupportQuery;

#[Object]
impl SupportQuery {
    /// Back-end route only. What became of the rewards that were claimed on a day, or for it.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn explain(
        &self,
        context: &Context<'_>,
        #[graphql(desc = "As YYYY-MM-DD.")] day: String,
        #[graphql(desc = "The person who is asking, for the log.")] operator: String,
    ) -> Result<Vec<ExplainedReward>> {
        let visit = Visit::of(context);
        let ((principal, user), rewards) = (visit.caller.support()?, visit.stores.rewards()?);
        let (operator, day) = (vouched_for(&operator, principal)?, parsed("day", &day)?);
        tracing::info!(operator, %user, %day, "explaining");
        let reports = visit.stores.reports();
        let ports = (&rewards.ledger, &reports, &SystemClock);
        let settlement = visit.live.config.settlement(&visit.calendar, ports);
        let explained = settlement.explain(user, day).await?.rewards.into_iter();
        let described = explained.map(|reward| ExplainedReward {
            mission_id: reward.mission_id.as_str().into(),
            period: reward.period.to_string(),
            status: status_of(reward.status).into(),
            coins: reward.coins.0,
            claimed_at: reward.claimed_at,
            why: reward.why,
            nearest_views: reward.nearest_views,
        });
        Ok(described.collect())
    }
}

#[derive(Default)]
pub struct SupportMutation;

#[Object]
impl SupportMutation {
    /// Back-end route only. Credits or debits the wallet. With the same key, it is safe to repeat.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn adjust_coins(
        &self,
        context: &Context<'_>,
        #[graphql(desc = "Negative for a debit.")] coins: i64,
        reason: String,
        #[graphql(desc = "The person who is asking, for the ledger.")] operator: String,
        idempotency_key: String,
    ) -> Result<HistoryLine> {
        let visit = Visit::of(context);
        let ((principal, user), rewards) = (visit.caller.support()?, visit.stores.rewards()?);
        let adjustment = Adjustment {
            user: user.clone(),
            coins,
            reason,
            operator: vouched_for(&operator, principal)?,
            key: parsed("idempotencyKey", &idempotency_key)?,
        };
        match rewards::adjust(&rewards.ledger, visit.bookkeeper(), adjustment).await? {
            Adjusted::Posted(entry) | Adjusted::AlreadyPosted(entry) => Ok((&entry).into()),
            Adjusted::Refused(refusal) => Err(refusal.into()),
        }
    }
}

/// The name is only the caller's word, so it is kept with who the caller was.
fn vouched_for(operator: &str, principal: &str) -> Result<String> {
    match operator.trim() {
        name if (1..=MAX_OPERATOR_BYTES).contains(&name.len()) => {
            Ok(format!("{name} via {principal}"))
        }
        _ => {
            Err(Code::BadRequest
                .because(format!("operator: it is 1 to {MAX_OPERATOR_BYTES} bytes")))
        }
    }
}
