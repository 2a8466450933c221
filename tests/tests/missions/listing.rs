use std::time::{Duration, Instant};

use e2e::{proxy::Fault, sample_event};
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::{World, daily, record};

const STOCK_QUERY: &str = "query { missions { ... on OwnMission { currentCount status } } }";

#[tokio::test]
async fn each_caller_sees_only_their_own() {
    let world = World::deploy(&[]).await;
    let app = &world.app;
    world.log([record("42", "open_app", Timestamp::now())]).await;

    // Nothing stands behind the two cumulative missions, and that is no error.
    let standing = |count: Value, status| json!({ "currentCount": count, "status": status });
    let (untouched, unknown) =
        (standing(json!(0), "IN_PROGRESS"), standing(json!(null), "IN_PROGRESS"));
    let own = json!([standing(json!(1), "ACHIEVED"), untouched, untouched, unknown, unknown]);
    assert_eq!(app.user("42").ask(STOCK_QUERY).await.data()["missions"], own);
    assert_eq!(app.back_end_for("42").ask(STOCK_QUERY).await.data()["missions"], own);
    assert_eq!(app.user("042").ask(STOCK_QUERY).await.data()["missions"][0], untouched);
    assert_eq!(app.guest().ask(STOCK_QUERY).await.data()["missions"], json!([{}, {}, {}, {}, {}]));

    let guest = app.guest();
    assert_eq!(guest.claim("open_app").await.code(), "UNAUTHENTICATED");
    assert_eq!(guest.convert(1, "key").await.code(), "UNAUTHENTICATED");
    let mixed = guest.ask("{ wallet { coins } missions { __typename } }").await;
    assert_eq!((mixed.code(), &mixed.body["data"]["wallet"]), ("UNAUTHENTICATED", &Value::Null));
    assert_eq!(mixed.body["data"]["missions"][0]["__typename"], "GuestMission");

    for mut naming in [app.guest(), app.user("7")] {
        naming.0 = naming.0.query(&[("user_id", "42")]);
        let refused = naming.ask(STOCK_QUERY).await;
        assert_eq!((refused.status, refused.code()), (403, "FORBIDDEN"));
    }
    let mut unsigned = app.guest();
    unsigned.0 = app.request(reqwest::Method::POST, "/backend/graphql?user_id=42");
    assert_eq!(unsigned.ask(STOCK_QUERY).await.status, 403);

    // Nor would the function serve the back-end route if it lost its authoriser.
    let mut event = sample_event("api");
    let answer = world.stack.invoke("api", &event).await.unwrap();
    assert!(answer["body"].as_str().unwrap().contains("Open the app"), "{answer}");
    event["routeKey"] = json!("POST /backend/graphql");
    assert_eq!(world.stack.invoke("api", &event).await.unwrap()["statusCode"], 403);
}

#[tokio::test]
async fn the_list_follows_the_schedule_and_the_language() {
    let world = World::deploy(&[]).await;
    let (past, future) = (Timestamp::now() - 2.hours(), Timestamp::now() + 2.hours());
    let catalog = [
        daily("ended", 1) + &format!("ends_at = {past}\n"),
        daily("coming", 1) + &format!("starts_at = {future}\n"),
        daily("open", 2).replace("'Do it'", "{ ja = '開く', en = 'Open' }")
            + &format!("campaigns = [{{ coins = 5, starts_at = {past}, ends_at = {future} }}]\n"),
    ];
    world.configure(&catalog.concat()).await;
    let query = r#"{ missions { id title rewardCoins targetCount period } en: missions(language: "en-GB") { title } }"#;
    let open = json!({ "id": "open", "title": "開く", "rewardCoins": 5, "targetCount": 2, "period": world.today() });
    let listed = world.app.guest().ask(query).await.data();
    assert_eq!(listed, json!({ "missions": [open], "en": [{ "title": "Open" }] }));

    for day in [world.today() + 1.day(), world.today() - 40.days()] {
        let refused =
            world.app.guest().ask(&format!(r#"{{ missions(day: "{day}") {{ id }} }}"#)).await;
        assert_eq!(refused.code(), "BAD_REQUEST");
    }
}

#[tokio::test]
async fn fifty_daily_missions_take_two_store_calls_side_by_side() {
    let world = World::deploy(&[]).await;
    let ids: Vec<_> = (0..50).map(|n| format!("m{n}")).collect();
    world.configure(&ids.iter().map(|id| daily(id, 1)).collect::<String>()).await;
    world.log(ids.iter().map(|id| record("42", id, Timestamp::now()))).await;

    // Each call is held up, so the second can only arrive within that time if it did not wait.
    const HELD: Duration = Duration::from_secs(3);
    let (sender, arrivals) = std::sync::mpsc::channel();
    let controls = world.stack.aws.resource("control");
    world.stack.proxy.inject(move |call| {
        (call.caller == "api" && call.body["TableName"] != controls).then(|| {
            sender.send((call.operation.clone(), Instant::now())).unwrap();
            Fault::Delay(HELD)
        })
    });
    let listed = world.app.user("42").ask(STOCK_QUERY).await.data();
    assert_eq!(
        listed["missions"],
        json!(vec![json!({ "currentCount": 1, "status": "ACHIEVED" }); 50])
    );
    let (mut operations, times): (Vec<_>, Vec<_>) = arrivals.try_iter().unzip();
    operations.sort();
    assert_eq!(operations, ["GetItem", "Query"]);
    assert!(times[1] - times[0] < HELD);

    world.stack.proxy.inject(|call| call.is("api", "Query").then_some(Fault::Denied));
    let failed = world.app.user("42").ask(STOCK_QUERY).await;
    assert_eq!(failed.code(), "UNAVAILABLE");
    assert!(!failed.body.to_string().contains("wallets"), "{failed:?}");
    assert!(world.stack.logs().await.iter().any(|line| line.contains(r#""ApiFailures":1"#)));
}
