//! What becomes of one user's rewards of one day. Pure: the same for a preview as for a commit.

use std::ops::RangeInclusive;

use jiff::{Span, civil::Date};
use model::{Coins, Period};
use serde::{Deserialize, Serialize};

use super::Gap;
use crate::{
    Account, Bookkeeper, Commit, Proof, Reason, Reward, State, Wallet,
    matching::{Matcher, Second, View, Window, overlap},
};

/// A transaction holds 100 items. These leave room for the wallet, an expiry and moved rewards.
const MAX_PAID_PER_COMMIT: usize = 32;
const MAX_REWARDS_PER_COMMIT: usize = 96;
const RECENT_VIEWS: usize = 16;

/// What to do with a reward that finds no view.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unmatched {
    Wait,
    /// Skip it, if its user's windows touch no gap in the evidence.
    Skip,
    SkipDespiteGaps,
    Pay {
        operator: String,
        skipped_too: bool,
    },
}

pub(super) struct Terms<'a> {
    pub day: Date,
    pub reach: RangeInclusive<Second>,
    pub gaps: &'a [Gap],
    pub unmatched: &'a Unmatched,
    /// A preview decides everything at once. A commit has a size.
    pub commits: bool,
}

/// One of the day's rewards, as it will be.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub reward: Reward,
    /// Why it is not paid, if it is not.
    pub reason: Option<Reason>,
}

pub(super) struct Decision {
    pub commit: Commit,
    pub outcomes: Vec<Outcome>,
    /// The gaps, by position, in which a view could still pay one of these rewards.
    pub open_gaps: Vec<usize>,
    /// The commit is full. Make it, read again and decide on the rest.
    pub is_partial: bool,
}

pub(super) fn decide(
    account: Account,
    views: &[View],
    terms: &Terms,
    keeper: Bookkeeper,
) -> Decision {
    let Account { wallet, rewards } = account;
    let is_erased = wallet.erasure.is_some();
    let (paid, mut unpaid): (Vec<_>, Vec<_>) =
        rewards.into_iter().partition(|it| it.payment().is_some());
    unpaid.retain(|reward| reward.belongs_to(terms.day));
    unpaid.sort_by_cached_key(|it| (it.attempts[0].at, it.mission.clone(), it.period));

    let mut decision = Decision {
        commit: keeper.open(wallet),
        outcomes: vec![],
        open_gaps: vec![],
        is_partial: false,
    };
    if is_erased {
        decision.is_partial = unpaid.len() > MAX_REWARDS_PER_COMMIT;
        unpaid.truncate(MAX_REWARDS_PER_COMMIT);
        decision.commit.dropped = unpaid;
        return decision;
    }
    let missed = decision.pay_matches(paid, unpaid, views, terms, keeper);
    if !decision.is_partial {
        decision.dispose_of(missed, terms, keeper.settings.window());
    }
    decision.outcomes.retain(|outcome| outcome.reward.belongs_to(terms.day));
    decision
}

impl Decision {
    /// Gives each unpaid reward its turn, and returns those that missed.
    fn pay_matches(
        &mut self,
        paid: Vec<Reward>,
        unpaid: Vec<Reward>,
        views: &[View],
        terms: &Terms,
        keeper: Bookkeeper,
    ) -> Vec<(Reward, Reason)> {
        let (window, cap) = (keeper.settings.window(), keeper.settings.daily_cap_per_user);
        let times = |reward: &Reward| reward.attempts.iter().map(|it| it.at).collect::<Vec<_>>();
        let mut matcher = Matcher::new(window);
        matcher.reset(views.iter().copied().chain(paid.iter().filter_map(Reward::view)));
        let payments = paid.iter().filter_map(Reward::payment);
        let mut earned: Coins = payments.filter(|it| it.day == terms.day).map(|it| it.coins).sum();

        // In the matcher's order.
        let mut entered: Vec<Option<Reward>> = Vec::new();
        for reward in paid {
            match reward.view() {
                Some(view) => {
                    matcher.enter_paid(times(&reward), view);
                    entered.push(Some(reward));
                }
                None => self.outcomes.push(Outcome { reward, reason: None }),
            }
        }
        let has_views = views.iter().any(|view| overlap(&view.span(), &terms.reach));
        let (mut missed, mut matched) = (Vec::new(), 0);
        for reward in unpaid {
            if terms.commits && matched == MAX_PAID_PER_COMMIT {
                self.is_partial = true;
                break;
            }
            let at_most = reward.attempts.iter().map(|it| it.coins).max().unwrap_or_default();
            if cap.is_some_and(|cap| earned + at_most > cap) {
                missed.push((reward, Reason::DailyCap));
            } else if let Err(miss) = matcher.claim(times(&reward)) {
                entered.push(None);
                missed.push((reward, if has_views { miss.into() } else { Reason::NoViews }));
            } else {
                entered.push(Some(reward));
                (earned, matched) = (earned + at_most, matched + 1);
            }
        }

        for (number, reward) in entered.into_iter().enumerate() {
            if let (Some(reward), Some(view)) = (reward, matcher.view_of(number)) {
                let reward = self.commit.give_view(reward, view, terms.day, window);
                self.outcomes.push(Outcome { reward, reason: None });
            }
        }
        missed
    }

    fn dispose_of(&mut self, missed: Vec<(Reward, Reason)>, terms: &Terms, window: Window) {
        if missed.is_empty() {
            return;
        }
        // A paid reward's windows count too: a view there could free the one that it holds.
        let holds_a_near_view =
            |it: &&Reward| it.view().is_some_and(|view| overlap(&view.span(), &terms.reach));
        let paid = self.outcomes.iter().map(|it| &it.reward).filter(holds_a_near_view);
        let attempts =
            paid.chain(missed.iter().map(|it| &it.0)).flat_map(|reward| &reward.attempts);
        let windows: Vec<_> = attempts.map(|attempt| window.around(attempt.at)).collect();
        let is_open = |gap: &usize| windows.iter().any(|it| overlap(it, &terms.gaps[*gap].span));
        self.open_gaps = (0..terms.gaps.len()).filter(is_open).collect();

        for (mut reward, mut reason) in missed {
            if terms.commits && self.commit.rewards.len() >= MAX_REWARDS_PER_COMMIT {
                self.is_partial = true;
                return;
            }
            let is_open = reward.open_days().any(|day| day == terms.day);
            let is_skipped = matches!(reward.state, State::Skipped(_));
            match terms.unmatched {
                Unmatched::Pay { operator, skipped_too }
                    if reason != Reason::DailyCap && (is_open || is_skipped && *skipped_too) =>
                {
                    let coins = reward.attempts_on(terms.day).last().map(|it| it.coins);
                    let proof = Proof::Operator(operator.clone());
                    reward = self.commit.pay(reward, coins.unwrap_or_default(), terms.day, proof);
                }
                Unmatched::Skip | Unmatched::Pay { .. } if is_open && self.open_gaps.is_empty() => {
                    reward.miss(terms.day, reason);
                    self.commit.rewards.push(reward.clone());
                }
                Unmatched::SkipDespiteGaps if is_open => {
                    reason = if self.open_gaps.is_empty() { reason } else { Reason::NoEvidence };
                    reward.miss(terms.day, reason);
                    self.commit.rewards.push(reward.clone());
                }
                _ => {}
            }
            let reason = match reward.state {
                State::Pending => Some(reason),
                State::Skipped(recorded) => Some(recorded),
                State::Confirmed(_) => None,
            };
            self.outcomes.push(Outcome { reward, reason });
        }
    }
}

impl Commit {
    /// Pays a reward with a view, or moves a paid one to it. A move changes no coins.
    fn give_view(&mut self, mut reward: Reward, view: View, day: Date, window: Window) -> Reward {
        match &mut reward.state {
            State::Confirmed(payment) if payment.proof == Proof::View(view) => return reward,
            State::Confirmed(payment) => {
                payment.proof = Proof::View(view);
                self.rewards.push(reward.clone());
            }
            _ => {
                let attempt = reward.attempts.iter().find(|it| window.admits(it.at, view));
                let coins = attempt.expect("the matcher chose it from a window").coins;
                reward = self.pay(reward, coins, day, Proof::View(view));
            }
        }
        let wallet = &mut self.wallet;
        wallet.recent_views.retain(|recent| *recent != view);
        wallet.recent_views.insert(0, view);
        wallet.recent_views.truncate(RECENT_VIEWS.max(self.rewards.len()));
        if let Period::Day(period) = reward.period {
            wallet.lag_days = wallet.lag_days.max((view.utc_day() - period).get_days());
        }
        reward
    }
}

impl Wallet {
    /// No reward of an earlier period can hold one of these views.
    pub(super) fn earliest_holder(&self, views: &[View]) -> Option<Date> {
        let first = views.iter().min_by_key(|view| *view.span().start())?;
        Some(first.utc_day().saturating_sub(Span::new().days(self.lag_days)))
    }
}

impl Account {
    /// The wallet says that one of these views is spent, and no reward holds it: the read saw
    /// only part of a commit, and deciding on it could spend the view again.
    pub(super) fn is_torn(&self, views: &[View]) -> bool {
        let is_held = |view: &View| self.rewards.iter().any(|it| it.view() == Some(*view));
        self.wallet.recent_views.iter().any(|view| views.contains(view) && !is_held(view))
    }
}
