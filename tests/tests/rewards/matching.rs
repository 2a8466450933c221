use aws::rewards::{WalletsTable, Workflow};
use e2e::eventually;
use jiff::{Timestamp, ToSpan};
use model::{Cadence, Calendar, Coins};
use rewards::{Claim, Ledger, Offer, Shards, settlement::Request};

use crate::scene::*;

#[tokio::test]
async fn a_view_just_before_midnight_cannot_pay_on_both_days() {
    let scene = Scene::new().await;
    scene
        .claim([
            claim(1, "open_app", at(DAY, "23:59:55")),
            claim(1, "open_app", at(NEXT_DAY, "00:00:05")),
        ])
        .await;
    let report = [view(1, at(DAY, "23:59:50"))];
    for day in [DAY, NEXT_DAY, DAY, NEXT_DAY] {
        scene.settle_with(day, &report).await.exits(0);
    }
    assert_eq!(scene.statuses(1).await, ["CONFIRMED", "SKIPPED"]);
    scene.holds(1).await;
}

#[tokio::test]
async fn a_paid_reward_moves_to_another_view_for_a_late_claim() {
    let scene = Scene::new().await;
    let (early, late) = (view(1, at(DAY, "23:49:30")), view(1, at(NEXT_DAY, "00:04:30")));
    scene.claim([claim(1, "open_app", at(NEXT_DAY, "00:05:00"))]).await;
    scene.settle_with(NEXT_DAY, &[early.clone(), late]).await.exits(0);
    assert_eq!(scene.wallet(1).await["rewards"][0]["view"], "2026-12-10T14:49:30Z");

    scene.claim([claim(1, "open_app", at(DAY, "23:50:00"))]).await;
    scene.settle_with(DAY, &[early]).await.exits(0);
    assert_eq!(scene.statuses(1).await, ["CONFIRMED", "CONFIRMED"]);
    scene.holds(2).await;
}

#[tokio::test]
async fn a_view_spent_on_an_old_period_is_not_spent_again() {
    let scene = Scene::new().await;
    let mut old = claim(1, "open_app", at(DAY, "23:59:00"));
    old["period"] = "2026-06-01".into();
    scene.claim([old, claim(1, "open_app", at(NEXT_DAY, "00:01:00"))]).await;
    for day in [DAY, NEXT_DAY] {
        scene.settle_with(day, &[view(1, at(DAY, "23:58:00"))]).await.exits(0);
    }
    assert_eq!(scene.statuses(1).await, ["CONFIRMED", "SKIPPED"]);
    scene.holds(1).await;
}

#[tokio::test]
async fn a_claim_that_comes_a_week_late_is_paid_by_the_next_scheduled_run() {
    let scene = Scene::new().await;
    let week_ago =
        Calendar::default().day_of(Timestamp::now()).saturating_sub(8.days()).to_string();
    scene.claim(crowd(&week_ago, 1)).await;
    scene.settle_with(&week_ago, &views_of_crowd(&week_ago, 2)).await.exits(0);
    scene.claim(crowd(&week_ago, 3)).await;

    let workflow = Workflow::find(&scene.aws).await.unwrap();
    workflow.start("nightly", &Request::default()).await.unwrap();
    let ended =
        async || Some(workflow.execution("nightly").await.unwrap()).filter(|it| !it.is_running());
    assert_eq!(eventually("the run to end", ended).await.status, "SUCCEEDED");
    assert_eq!(scene.statuses(1).await, ["CONFIRMED"]);
    assert_eq!(scene.statuses(2).await, ["SKIPPED"]);
    scene.holds(2).await;
}

#[tokio::test]
async fn a_second_attempt_pays_a_reward_whose_first_had_no_view() {
    let scene = Scene::new().await;
    let same_day = ["09:00:00", "15:00:00"].map(|time| claim(1, "open_app", at(DAY, time)));
    scene.claim(same_day.into_iter().chain([claim(2, "purchase_10", at(DAY, "09:00:00"))])).await;
    assert_eq!(
        counts(&scene.settle_with(DAY, &[view(1, at(DAY, "14:59:30"))]).await.exits(0)),
        [1, 1, 0]
    );

    scene.claim([claim(2, "purchase_10", at("2026-12-20", "09:00:00"))]).await;
    assert_eq!(scene.statuses(2).await, ["PENDING"]);
    scene.settle_with("2026-12-20", &[view(2, at("2026-12-20", "08:59:30"))]).await.exits(0);
    assert_eq!(scene.statuses(2).await, ["CONFIRMED"]);
    scene.holds(11).await;
}

#[tokio::test]
async fn raising_the_shard_count_strands_no_reward() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 6)).await;
    scene.push_config("[rewards]\nshards = 5").await;
    scene.claim((0..6).map(|user| claim(user, "check_feature", at(DAY, "15:00:00")))).await;
    let mut views = views_of_crowd(DAY, 6);
    views.extend((0..5).map(|user| view(user, at(DAY, "14:59:00"))));
    assert_eq!(counts(&scene.settle_with(DAY, &views).await.exits(0)), [11, 1, 0]);
    scene.holds(11).await;
}

/// Ids of the greatest length fill an index page with few rewards, and each user has more of them
/// than one transaction can hold.
#[tokio::test]
async fn a_day_of_several_index_pages_per_shard_is_settled_in_full() {
    const USERS: usize = 40;
    const MISSIONS: i64 = 110;
    let scene = Scene::new().await;
    let (ledger, calendar) = (WalletsTable::new(&scene.aws), Calendar::default());
    let users: Vec<_> = (0..USERS).map(|user| format!("{:0256}", user * 2)).collect();
    let moments = (0..MISSIONS)
        .map(|number| (format!("{number:064}"), at(DAY, "10:00:00") + number.minutes()));
    let claims: Vec<_> =
        users.iter().flat_map(|user| moments.clone().map(move |it| (user, it))).collect();
    let admit = |(user, (mission, time)): &(&String, (String, Timestamp))| {
        let claim: Claim = serde_json::from_value(claim(user, mission, *time)).unwrap();
        let offer = Offer { cadence: Cadence::Daily, coins: Coins(1) };
        claim.admit(offer, &calendar, Shards(2), *time).unwrap()
    };
    for batch in claims.iter().map(admit).collect::<Vec<_>>().chunks(100) {
        let recorded = rewards::record(&ledger, &Vec::from_iter(batch), date(DAY)).await;
        assert!(recorded.iter().all(Result::is_ok), "{recorded:?}");
    }

    let views: Vec<_> = claims.iter().map(|(user, (_, time))| view(user, *time)).collect();
    assert_eq!(counts(&scene.settle_with(DAY, &views).await.exits(0)), [claims.len() as u64, 0, 0]);
    let calls = scene.proxy.calls();
    let pages =
        calls.iter().filter(|it| it.is("reconcile", "Query") && it.body["IndexName"] == "pending");
    assert!(pages.count() > 1);
    assert!(ledger.backlog().await.unwrap().days.is_empty());
    scene.holds(claims.len()).await;
}
