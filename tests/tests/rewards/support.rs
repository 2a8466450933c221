//! What support staff do.

use jiff::Timestamp;

use crate::scene::*;

#[tokio::test]
async fn explain_answers_for_a_paid_a_skipped_and_a_waiting_reward() {
    let scene = Scene::new().await;
    let times =
        [("open_app", "09:30:00"), ("check_feature", "09:31:00"), ("view_new_items", "15:00:00")];
    scene.claim(times.map(|(mission, time)| claim(1, mission, at(DAY, time)))).await;
    let explain = async || scene.run(&format!("explain 1 --date {DAY}")).await.exits(0).stdout;
    assert!(explain().await.contains("waiting: its day is settled at 18:00 the day after"));
    scene.settle(DAY).await.exits(3);
    assert!(
        explain().await.contains("waiting: no ad source is active, and no report was uploaded")
    );

    scene.settle_with(DAY, &[view(1, at(DAY, "09:29:30"))]).await.exits(0);
    let answer = explain().await;
    for expected in [
        "paid by the view 2026-12-10T09:29:30+09:00",
        "skipped: each view near the claim pays for another reward",
        "90 s before the claim, pays open_app 2026-12-10",
        "skipped: no view is close enough to the claim",
    ] {
        assert!(answer.contains(expected), "{answer}");
    }
    scene.holds(1).await;
}

#[tokio::test]
async fn an_adjustment_posts_once_and_never_overdraws() {
    let scene = Scene::new().await;
    let adjust = async |how| {
        scene.run(&format!("adjust 1 --operator support --reason goodwill {how}")).await
    };
    let (one, other) = tokio::join!(adjust("--coins 50 --key a"), adjust("--coins 50 --key a"));
    assert_eq!((one.code, other.code), (0, 0));
    assert!(adjust("--coins 60 --key a").await.exits(2).stderr.contains("another amount"));
    assert!(adjust("--coins -51 --key b").await.exits(2).stderr.contains("only 50 coins"));
    adjust("--coins -20 --key b").await.exits(0);
    assert_eq!(scene.wallet(1).await["entries"][1]["operator"], "support");
    scene.holds(30).await;
}

#[tokio::test]
async fn a_dead_lettered_claim_is_recovered_once_its_mission_exists() {
    let scene = Scene::new().await;
    scene.claim([claim(1, "new_year", Timestamp::now())]).await;
    let listed = scene.run("dead-letters list --queue claims").await.exits(0).stdout;
    assert!(listed.contains("the mission `new_year` is not in the catalog"), "{listed}");

    scene.configure("[[missions]]\nid = 'new_year'\ntitle = 'New year'\ncoins = 7\ncount.daily = { action = 'visit' }").await;
    assert_eq!(scene.run("dead-letters redrive --json").await.exits(0).json()["redriven"], 1);
    scene.drained("claims").await;
    assert_eq!(scene.wallet(1).await["pending_coins"], 7);
    assert!(scene.dead_letters("claims").await.is_empty());
}
