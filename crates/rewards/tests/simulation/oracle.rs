//! What must be true at the end, worked out from what happened and not from the code under test.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use model::{Calendar, Period, UserId};
use rewards::{EntryKind, PointsMessage, Reward, Status};

use crate::{
    app::{self, App},
    naive,
    store::{Partition, Store},
};

/// What callers were told had happened.
#[derive(Default)]
pub struct Promises {
    pub changes: BTreeMap<(UserId, String), i64>,
    pub points: BTreeMap<String, PointsMessage>,
}

pub fn check(
    app: &App,
    store: &Store,
    promises: &Promises,
    calendar: &Calendar,
    coins_expire: bool,
) -> Result<()> {
    let mut paid = BTreeMap::new();
    for reward in &*store.journal.borrow() {
        let payment = reward.payment().map(|it| (it.coins, it.posted_at));
        let before = paid.insert((&reward.user, &reward.mission, reward.period), payment).flatten();
        ensure!(
            before.is_none() || before == payment,
            "a payment was undone or repeated: {reward:?}"
        );
    }

    let users = store.users.borrow();
    for (_, claim) in &app.deliveries {
        let day = Period::Day(calendar.day_of(claim.acquired_at));
        let period = if claim.mission_id.as_str() == "once" {
            Period::Once
        } else {
            claim.period.unwrap_or(day)
        };
        let reward = users[&claim.user_id].rewards.get(&(period, claim.mission_id.clone()));
        let has_it = |it: &Reward| {
            it.attempts.iter().any(|attempt| attempt.at == claim.acquired_at.as_second())
        };
        ensure!(reward.is_some_and(|it| has_it(it) || it.payment().is_some()), "lost: {claim:?}");
    }

    for (user, partition) in &*users {
        let views =
            app.views.iter().filter(|(viewer, _)| viewer == user).map(|(_, second)| *second);
        let earned = check_rewards(partition, &views.collect())?;
        let changed: i64 =
            promises.changes.iter().filter(|((of, _), _)| of == user).map(|(_, it)| it).sum();
        let expiries = partition.entries.values().filter(|entry| entry.kind == EntryKind::Expiry);
        let expired: i64 = expiries.map(|entry| -entry.coins).sum();
        let balance = partition.wallet.as_ref().map_or(0, |wallet| wallet.booked().0 as i64);
        let expected = if coins_expire { (0, earned + changed) } else { (earned + changed, 0) };
        ensure!(
            (balance, expired) == expected,
            "user {user} has {balance} and lost {expired}, not {expected:?}"
        );
    }

    let sent = store.points.borrow();
    ensure!(sent.iter().all(|it| promises.points.get(&it.id) == Some(it)), "points were invented");
    ensure!(promises.points.values().all(|it| sent.contains(it)), "points were never sent");
    Ok(())
}

/// One undisturbed run settles what was waiting, if all its user's reports were final by then.
/// Without this, later runs would hide one that leaves work undone.
pub fn check_none_lingers(
    store: &Store,
    before: &BTreeMap<UserId, Partition>,
    was_final: impl Fn(i64) -> bool,
) -> Result<()> {
    for (user, partition) in &*store.users.borrow() {
        let mut attempts = partition.rewards.values().flat_map(|reward| &reward.attempts);
        let Some(before) = before.get(user).filter(|_| attempts.all(|it| was_final(it.at))) else {
            continue;
        };
        for (key, reward) in &partition.rewards {
            let lingers =
                reward.status() == Status::Pending && before.rewards.get(key) == Some(reward);
            ensure!(!lingers, "a calm run left this pending: {reward:?}");
        }
    }
    Ok(())
}

/// Gives the coins that the user earned.
fn check_rewards(partition: &Partition, views: &BTreeSet<i64>) -> Result<i64> {
    let times = |reward: &Reward| reward.attempts.iter().map(|it| it.at).collect::<Vec<_>>();
    let (mut unspent, mut earned) = (views.clone(), 0);
    for reward in partition.rewards.values() {
        ensure!(reward.status() != Status::Pending, "never settled: {reward:?}");
        let Some(view) = reward.view().map(|view| *view.span().start()) else { continue };
        ensure!(unspent.remove(&view), "paid by a view that is spent or never was: {reward:?}");
        ensure!(
            times(reward).iter().any(|at| naive::admits(*at, view)),
            "paid from afar: {reward:?}"
        );
        let mut prices =
            times(reward).into_iter().map(|at| app::offer(reward.mission.as_str(), at).coins);
        ensure!(prices.any(|price| price == reward.coins()), "paid the wrong amount: {reward:?}");
        earned += reward.coins().0 as i64;
    }

    // A skip does not wait for the report of a paid reward's other, far-off attempt.
    let can_use = |reward: &Reward| match reward.view().map(|view| *view.span().start()) {
        Some(view) => times(reward).into_iter().filter(|at| naive::admits(*at, view)).collect(),
        None => times(reward),
    };
    let rewards: Vec<_> = partition.rewards.values().map(can_use).collect();
    let (paid, payable) = (views.len() - unspent.len(), naive::most_payable(&rewards, views));
    ensure!(
        paid == payable,
        "{paid} were paid, and {payable} could be: {:?} {views:?}",
        partition.rewards
    );
    Ok(earned)
}
