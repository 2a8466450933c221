use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::{World, daily, record, zone_where_the_hour_is};

#[tokio::test]
async fn a_claim_is_paid_once_and_refused_with_a_code() {
    let world = World::deploy(&[]).await;
    let (earlier, ended) = (Timestamp::now() - 20.minutes(), Timestamp::now() - 10.minutes());
    world
        .configure(
            &[daily("done", 1), daily("half", 2), daily("ended", 1), format!("ends_at = {ended}")]
                .concat(),
        )
        .await;
    world.log(["done", "half", "ended"].map(|action| record("42", action, earlier))).await;
    let user = world.app.user("42");

    assert_eq!(user.claim("half").await.code(), "NOT_ACHIEVED");
    assert_eq!(user.claim("ended").await.code(), "MISSION_ENDED");
    assert_eq!(user.claim("unheard_of").await.code(), "UNKNOWN_MISSION");
    assert_eq!(world.app.user("7").claim("done").await.code(), "NOT_ACHIEVED");
    let yesterday = world.today() - 1.day();
    let late =
        format!(r#"mutation {{ claimReward(missionId: "done", period: "{yesterday}") {{ id }} }}"#);
    assert_eq!(user.ask(&late).await.code(), "PERIOD_OVER");
    assert!(
        !world.stack.proxy.calls().iter().any(|call| call.service == "sqs" && call.caller == "api")
    );

    world.claim(&user, "done").await;
    world.claim(&user, "done").await;
    assert_eq!(user.wallet().await, json!({ "coins": 0, "pendingCoins": 1 }));
    world.settle_with_a_view_by("42").await;
    assert_eq!(user.standing("done").await, json!([1, "CONFIRMED"]));
    assert_eq!(user.claim("done").await.code(), "ALREADY_CONFIRMED");
    assert_eq!(user.wallet().await, json!({ "coins": 1, "pendingCoins": 0 }));

    let explain = format!(
        r#"{{ explain(day: "{}", operator: "desk-3") {{ missionId status why }} }}"#,
        world.today()
    );
    assert_eq!(user.ask(&explain).await.code(), "FORBIDDEN");
    let explained = world.app.back_end_for("42").ask(&explain).await.data();
    assert!(
        explained["explain"][0]["why"].as_str().unwrap().starts_with("paid by the view"),
        "{explained}"
    );
    assert!(world.stack.logs().await.iter().any(|line| line.contains("desk-3 via arn:")));
    world.audit().await;
}

#[tokio::test]
async fn a_mission_achieved_at_23_59_can_be_claimed_after_midnight() {
    let (world, yesterday, claimed) = loop {
        let world = World::deploy_in(&zone_where_the_hour_is(0), &[]).await;
        world.configure(&daily("tap", 1)).await;
        let (midnight, yesterday) =
            (world.calendar.start_of(world.today()), world.today() - 1.day());
        world.log([record("42", "tap", midnight - 1.minute())]).await;
        let claim = format!(
            r#"mutation {{ claimReward(missionId: "tap", period: "{yesterday}") {{ status }} }}"#
        );
        let claimed = world.app.user("42").ask(&claim).await;
        // If one o'clock struck meanwhile, it is just past midnight in the next zone.
        if Timestamp::now() < midnight + 1.hour() {
            break (world, yesterday, claimed);
        }
    };
    assert_eq!(claimed.data()["claimReward"]["status"], "PENDING");
    world.stack.drained("claims").await;
    let user = world.app.user("42");
    let history = user.ask("{ wallet { history { lines { period status } } } }").await.data();
    assert_eq!(
        history["wallet"]["history"]["lines"],
        json!([{ "period": yesterday, "status": "PENDING" }])
    );
    assert_eq!(user.standing("tap").await, json!([0, "IN_PROGRESS"]));
}

#[tokio::test]
async fn with_rewards_switched_off_missions_still_count() {
    let world = World::deploy(&[("Rewards", "off")]).await;
    world.log([record("42", "open_app", Timestamp::now())]).await;
    let user = world.app.user("42");
    assert_eq!(user.standing("open_app").await, json!([1, "ACHIEVED"]));
    assert_eq!(user.claim("open_app").await.code(), "REWARDS_OFF");
    assert_eq!(user.convert(1, "key").await.code(), "REWARDS_OFF");
    assert_eq!(user.ask("{ wallet { coins } }").await.code(), "REWARDS_OFF");
}
