//! Runs that double, die or meet AWS on a bad day.

use std::time::Duration;

use aws::{
    dynamo::{Expr, Key},
    rewards::Workflow,
};
use e2e::{eventually, proxy::Fault, scale};
use mocks::max;

use crate::scene::*;

#[tokio::test]
async fn two_runs_at_once_pay_once() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 40)).await;
    // Slow commits let both runs read each user before either has written.
    let slowly = Fault::Delay(Duration::from_secs(5));
    scene
        .proxy
        .inject(move |call| call.is("confirm-coins", "TransactWriteItems").then_some(slowly));
    let views = views_of_crowd(DAY, 35);
    let (one, other) = tokio::join!(scene.settle_with(DAY, &views), scene.settle_with(DAY, &views));
    assert_eq!([counts(&one.exits(0)), counts(&other.exits(0))], [[35, 5, 0]; 2]);
    scene.holds(35).await;
}

#[tokio::test]
async fn a_run_killed_midway_and_restarted_pays_everyone_once() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 60)).await;
    let mut commits = 0;
    scene.proxy.inject(move |call| {
        commits += u32::from(call.is("confirm-coins", "TransactWriteItems"));
        (call.caller == "confirm-coins" && commits > 20).then_some(Fault::Denied)
    });
    let views = views_of_crowd(DAY, 60);
    let kill = async {
        let is_stuck =
            async || scene.proxy.calls().iter().any(|call| call.fault.is_some()).then_some(());
        eventually("twenty commits", is_stuck).await;
        let run =
            Workflow::find(&scene.aws).await.unwrap().recent(1).await.unwrap().unwrap().remove(0);
        let machine = scene.aws.state_machine_arn("settlement").await.unwrap();
        let arn = format!("{}:{}", machine.replace(":stateMachine:", ":execution:"), run.run_id);
        scene.aws.sfn().stop_execution().execution_arn(arn).send().await.unwrap();
    };
    tokio::join!(scene.settle_with(DAY, &views), kill).0.exits(1);
    let paid = scene.run("audit --json").await.exits(0).json()["coins"].as_u64().unwrap();
    assert!((1..=20).contains(&paid), "{paid}");

    scene.proxy.heal();
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [60, 0, 0]);
    scene.holds(60).await;
}

#[tokio::test]
async fn a_day_ends_the_same_with_one_call_in_ten_failing() {
    let (scene, server) = Scene::with_max().await;
    let users = scale(300);
    let honest = users * 9 / 10;
    server.publish_max(APP, "android", date(DAY), max::report(&views_of_crowd(DAY, honest)));
    scene.proxy.inject_at_random(10, 7);
    scene.claim(crowd(DAY, users)).await;
    assert_eq!(
        counts(&scene.settle(DAY).await.exits(0)),
        [honest, users - honest, 0].map(|it| it as u64)
    );
    assert!(scene.proxy.calls().iter().filter(|call| call.fault.is_some()).count() > users / 5);
    assert!(scene.dead_letters("claims").await.is_empty());
    scene.holds(honest).await;
}

#[tokio::test]
async fn a_paused_settlement_loses_nothing() {
    let scene = Scene::new().await;
    scene.run("pause settlement").await.exits(0);
    scene.claim(crowd(DAY, 2)).await;
    assert_eq!(
        own_day(&scene.settle_with(DAY, &views_of_crowd(DAY, 2)).await.exits(3))["ending"],
        "paused"
    );
    scene.holds(0).await;
    scene.run("resume settlement").await.exits(0);
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [2, 0, 0]);
    scene.holds(2).await;
}

/// The samples are one run's states, in order. Each step is invoked twice, as a retry would.
#[tokio::test]
async fn every_step_can_be_repeated() {
    let (scene, server) = Scene::with_max().await;
    scene.push_config(&scene.run("config show").await.stdout.replace("shards = 2", "")).await;
    server.publish_max(APP, "android", date(DAY), max::report(&[view(42, at(DAY, "09:29:30"))]));
    let settlement =
        ["plan-settlement", "fetch-report", "gather-evidence", "reconcile", "judge-day"];
    for step in [&["record-claim"][..], &settlement, &["confirm-coins", "summarise"]].concat() {
        for _ in 0..2 {
            scene.invoke(step, &e2e::sample_event(step)).await.unwrap();
        }
    }
    assert_eq!(scene.statuses(42).await, ["CONFIRMED"]);
    scene.holds(1).await;
}

#[tokio::test]
async fn a_user_whose_books_cannot_be_read_holds_up_nobody_else() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 6)).await;
    let (table, key) = (scene.aws.table("wallets"), Key::new("2", "wallet"));
    let garble = table.update(key.clone(), Expr::new("SET #data = :data").with(":data", "?"));
    assert!(table.apply(garble).await.unwrap().applied());
    let run = scene.settle_with(DAY, &views_of_crowd(DAY, 6)).await.exits(1);
    assert_eq!(counts(&run), [5, 0, 0]);
    assert!(own_day(&run)["failures"][0].as_str().unwrap().starts_with("user 2: "));

    assert!(table.apply(table.delete(key)).await.unwrap().applied());
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [6, 0, 0]);
    scene.holds(6).await;
}

#[tokio::test]
async fn a_commit_outlasts_a_long_spell_of_throttling() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 1)).await;
    // More than the SDK's six tries, both times that settlement tries a user.
    let mut refusals = std::iter::repeat_n(Fault::Throttled, 13);
    scene
        .proxy
        .inject(move |call| (call.operation == "TransactWriteItems").then(|| refusals.next())?);
    scene.settle_with(DAY, &views_of_crowd(DAY, 1)).await.exits(0);
    scene.holds(1).await;
}
