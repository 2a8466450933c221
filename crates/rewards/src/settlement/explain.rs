//! "Where are my coins?"

use anyhow::Result;
use jiff::{Timestamp, civil::Date};
use model::{Clock, Coins, MissionId, Period, UserId};
use serde::Serialize;

use super::{
    Archive, DayRecord, Evidence, Settlement, Unmatched, Verdict,
    decide::{Decision, Terms, decide},
};
use crate::{Ledger, Proof, Reward, State, Status, matching::View};

const NEAREST_VIEWS: usize = 3;

#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    pub user_id: UserId,
    pub date: Date,
    pub coins: Coins,
    pub rewards: Vec<Explained>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Explained {
    pub mission_id: MissionId,
    pub period: Period,
    pub status: Status,
    pub coins: Coins,
    pub claimed_at: Vec<String>,
    pub why: String,
    pub nearest_views: Vec<String>,
}

/// What is known of the day that judges a reward.
struct Hearing {
    evidence: Evidence,
    record: Option<DayRecord>,
    views: Vec<View>,
    preview: Decision,
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// The rewards that were claimed on `date`, or for it.
    pub async fn explain(&self, user: &UserId, date: Date) -> Result<Explanation> {
        let books = self.ledger.books(user).await?;
        let mut asked: Vec<_> = books
            .rewards
            .iter()
            .filter(|it| it.period == Period::Day(date) || it.belongs_to(date))
            .collect();
        asked.sort_by_key(|it| (judged_on(it, date), it.attempts.first().map(|first| first.at)));
        let mut rewards = Vec::new();
        for same_day in asked.chunk_by(|a, b| judged_on(a, date) == judged_on(b, date)) {
            let hearing = self.hear(user, judged_on(same_day[0], date)).await?;
            rewards.extend(same_day.iter().map(|reward| Explained {
                mission_id: reward.mission.clone(),
                period: reward.period,
                status: reward.status(),
                coins: reward.coins(),
                claimed_at: reward.attempts.iter().map(|it| self.local(View::At(it.at))).collect(),
                why: self.why(reward, &hearing),
                nearest_views: self.nearest_views(reward, &hearing.views, &books.rewards),
            }));
        }
        let coins = books.wallet.spendable(self.clock.now());
        Ok(Explanation { user_id: user.clone(), date, coins, rewards })
    }

    async fn hear(&self, user: &UserId, day: Date) -> Result<Hearing> {
        let (evidence, record) =
            futures::try_join!(self.stored_evidence(day), self.day_record(day))?;
        let cache = self.view_cache(day, &evidence);
        let (account, mut views) =
            self.read_user(user, Period::Day(Date::ZERO), day, &cache).await?;
        let (reach, unmatched) = (self.reach(day), &Unmatched::Wait);
        let terms = Terms { day, reach, gaps: &evidence.gaps, unmatched, commits: false };
        let preview = decide(account, &views, &terms, self.keeper());
        views.sort_unstable();
        views.dedup();
        Ok(Hearing { evidence, record, views, preview })
    }

    fn why(&self, reward: &Reward, hearing: &Hearing) -> String {
        let is_same =
            |other: &Reward| (&other.mission, other.period) == (&reward.mission, reward.period);
        let would_be_paid = hearing.preview.commit.rewards.iter().any(is_same);
        let gaps =
            hearing.preview.open_gaps.iter().map(|&gap| hearing.evidence.gaps[gap].cause.clone());
        match (&reward.state, hearing.record.as_ref().map(|record| &record.verdict)) {
            (State::Confirmed(payment), _) => match &payment.proof {
                Proof::View(view) => format!("paid by the view {}", self.local(*view)),
                Proof::Operator(name) => format!("paid without a view by {name}"),
                Proof::Imported => "paid by the earlier system".to_owned(),
            },
            (State::Skipped(_), _) if would_be_paid => {
                "skipped, but it has a view now: settle its day again to pay it".to_owned()
            }
            (State::Skipped(reason), _) => format!("skipped: {}", reason.in_words()),
            (State::Pending, None) => {
                "waiting: its day is settled at 18:00 the day after".to_owned()
            }
            (State::Pending, Some(held @ Verdict::OverBudget { .. })) => held.to_string(),
            _ if would_be_paid => "waiting: it has a view, and the next run pays it".to_owned(),
            _ if gaps.len() > 0 => Verdict::Waiting(gaps.collect()).to_string(),
            (State::Pending, Some(held @ Verdict::Braked(_))) => held.to_string(),
            (State::Pending, _) => {
                "waiting: it came after its day's run, and has no view".to_owned()
            }
        }
    }

    fn nearest_views(&self, reward: &Reward, views: &[View], all: &[Reward]) -> Vec<String> {
        let offset = |view: &View| {
            let (first, last) = view.span().into_inner();
            let offsets = reward.attempts.iter().map(|it| it.at.clamp(first, last) - it.at);
            offsets.min_by_key(|offset| offset.abs())
        };
        let mut near: Vec<_> =
            views.iter().filter_map(|view| Some((offset(view)?, *view))).collect();
        near.sort_by_key(|(offset, _)| offset.abs());
        let describe = |(offset, view): (i64, View)| {
            let side = if offset > 0 { "after" } else { "before" };
            let holder = all.iter().find(|other| other.view() == Some(view));
            let spent = holder
                .map_or("unspent".to_owned(), |it| format!("pays {} {}", it.mission, it.period));
            format!("{}, {} s {side} the claim, {spent}", self.local(view), offset.abs())
        };
        near.into_iter().take(NEAREST_VIEWS).map(describe).collect()
    }

    fn local(&self, view: View) -> String {
        let View::At(second) = view else { return view.to_string() };
        let time = Timestamp::constant(second, 0);
        time.display_with_offset(self.calendar.offset_at(time)).to_string()
    }
}

/// The day whose evidence has the most to say about a reward.
fn judged_on(reward: &Reward, asked: Date) -> Date {
    let latest = || reward.attempts.last().filter(|_| !reward.belongs_to(asked)).map(|it| it.day);
    reward.open_days().next().or_else(latest).unwrap_or(asked)
}
