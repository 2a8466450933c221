//! A mostly stormy week, then a calm one in which everything must come right.

use std::cell::RefCell;

use anyhow::Result;
use futures::future::{FutureExt, join_all};
use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date};
use model::{Calendar, Clock, Coins, UserId};
use rewards::{
    settlement::{Release, ReleaseAction, Request, Settlement},
    *,
};

use crate::{
    app::{self, App, DAYS, USERS},
    oracle::{Promises, check, check_none_lingers},
    store::Store,
    workflow::{Simulated, execute},
    world::{Sabotage, World},
};

pub async fn play(seed: u64, sabotage: Option<Sabotage>) -> Result<()> {
    let world = &World::new(seed, "2026-12-01T03:00:00Z".parse()?, sabotage);
    let calendar = &Calendar::named(world.pick(&["Asia/Tokyo", "UTC", "America/Los_Angeles"]))?;
    let (app, store, promises) =
        (&App::invent(world, calendar), &Store::new(world), &RefCell::default());
    let mut settings = Settings { shards: Shards(1), retry_seconds: 3600, ..Settings::default() };
    settings.brake.min_rewards = world.pick(&[4, 100]);
    settings.expiry_months = world.one_in(3).then_some(ExpiryMonths(1));
    let (first_day, mut deliveries) =
        (calendar.day_of(world.now()), app.deliveries.iter().peekable());

    for night in 1..=DAYS + 8 {
        world.is_stormy.set(night <= DAYS + 3 && !world.one_in(6));
        settings.shards.0 += u32::from(world.one_in(6));
        let day = first_day + night.days();
        world.wait_until(calendar.start_of(day) + SignedDuration::from_hours(18));
        let feeds = vec![app.feed.clone()];
        let it = &Settlement {
            ledger: store,
            archive: store,
            clock: world,
            calendar,
            settings: &settings,
            feeds,
        };

        // Most claims are in before the run. The others, and all else, race with it.
        let mut tasks = Vec::new();
        while let Some((_, claim)) = deliveries.next_if(|(at, _)| *at <= world.now()) {
            match world.one_in(4) {
                true => tasks.push(deliver(it, claim).boxed_local()),
                false => deliver(it, claim).await,
            }
        }
        let rerun = Request { date: Some(day - (1 + world.below(3)).days()), ..Request::default() };
        let requests = [
            (true, Request::default()),
            (world.mishap(2), Request::default()),
            (world.mishap(2), rerun),
        ];
        for (_, request) in requests.into_iter().filter(|(happens, _)| *happens) {
            tasks.push(execute(it, app, request).map(drop).boxed_local());
        }
        for number in 0..world.below(4) {
            let (user, coins) = (world.pick(&USERS), 1 + world.below(12));
            for _ in 0..1 + world.below(2) {
                tasks.push(
                    spend(it, promises, user, format!("{night}-{number}"), coins).boxed_local(),
                );
            }
        }
        tasks.push(chores(it).map(drop).boxed_local());
        let staggered = |task| async {
            world.dawdle(world.pick(&[1, 50, 600])).await;
            task.await
        };
        let (began, before) = (world.now(), store.users.borrow().clone());
        join_all(tasks.into_iter().map(staggered)).await;
        if !world.is_stormy.get() && braked_days(it).await?.is_empty() {
            check_none_lingers(store, &before, |at| app.final_from(at, calendar) <= began)?;
        }

        if night == DAYS + 8 {
            release_braked_days(it, app).await?;
            world.wait_until(world.now() + SignedDuration::from_hours(24 * 90));
            chores(it).await?;
        }
    }
    anyhow::ensure!(audit(store, || ()).await?.findings.is_empty(), "the audit found a problem");
    check(app, store, &promises.borrow(), calendar, settings.expiry_months.is_some())
}

/// SQS keeps delivering until the function succeeds.
async fn deliver(it: &Simulated<'_>, claim: &Claim) {
    let offer = app::offer(claim.mission_id.as_str(), claim.acquired_at.as_second());
    let reward =
        claim.clone().admit(offer, it.calendar, it.settings.shards, it.clock.now()).unwrap();
    while record(it.ledger, &[&reward], it.calendar.day_of(it.clock.now())).await[0].is_err() {}
}

/// A conversion or an adjustment, by a client that tries until it gets an answer.
async fn spend(
    it: &Simulated<'_>,
    promises: &RefCell<Promises>,
    user: &str,
    name: String,
    coins: i64,
) {
    let (user, key): (UserId, IdempotencyKey) = (user.parse().unwrap(), name.parse().unwrap());
    let change = if coins % 4 == 0 { coins } else { -coins };
    loop {
        let keeper =
            Bookkeeper { calendar: it.calendar, settings: it.settings, now: it.clock.now() };
        let was_posted = if coins % 2 == 0 {
            let (user, key, text) = (user.clone(), key.clone(), "test".to_owned());
            let adjustment =
                Adjustment { user, coins: change, reason: text.clone(), operator: text, key };
            adjust(it.ledger, keeper, adjustment)
                .await
                .map(|outcome| !matches!(outcome, Adjusted::Refused(_)))
        } else {
            let outcome =
                convert(it.ledger, it.ledger, keeper, &user, Coins(coins.unsigned_abs()), &key)
                    .await;
            outcome.map(|outcome| match outcome {
                Converted::Done(message) => {
                    promises.borrow_mut().points.insert(message.id.clone(), message);
                    true
                }
                _ => false,
            })
        };
        match was_posted {
            Ok(true) => return promises.borrow_mut().changes.extend([((user, name), change)]),
            Ok(false) => return,
            Err(_) => {}
        }
    }
}

async fn chores(it: &Simulated<'_>) -> Result<()> {
    do_chores(it.ledger, it.ledger, (it.calendar, it.settings), it.clock, Timestamp::MAX).await
}

async fn braked_days(it: &Simulated<'_>) -> Result<Vec<Date>> {
    let mut braked = Vec::new();
    for day in it.ledger.backlog().await?.days.into_keys() {
        let verdict = it.day_record(day).await?.map(|record| record.verdict);
        braked.extend(matches!(verdict, Some(settlement::Verdict::Braked(_))).then_some(day));
    }
    Ok(braked)
}

/// Only the brake may leave work for an operator. Skipping can open a later attempt's day.
async fn release_braked_days(it: &Simulated<'_>, app: &App) -> Result<()> {
    for _ in 0..=DAYS {
        for day in braked_days(it).await? {
            let release =
                Some(Release { action: ReleaseAction::Skip, operator: "operator".to_owned() });
            execute(it, app, Request { date: Some(day), release, ..Request::default() }).await?;
        }
        execute(it, app, Request::default()).await?;
    }
    Ok(())
}
