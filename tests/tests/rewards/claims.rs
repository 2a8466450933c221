use aws::rewards::WalletsTable;
use e2e::{proxy::Fault, sample_event};
use jiff::{SignedDuration, Timestamp};
use rewards::Ledger;
use serde_json::json;

use crate::scene::*;

#[tokio::test]
async fn a_claim_delivered_five_times_pays_once() {
    let scene = Scene::unconfigured().await;
    let as_text = claim(42, "purchase_10", at(DAY, "09:30:00"));
    let as_number = json!({
        "user_id": 42, "mission_id": "purchase_10", "acquired_at": "2026-12-10T09:30:00+09:00", "coins": 999
    });
    scene.claim([as_text.clone(), as_number, as_text.clone()]).await;
    assert_eq!(scene.wallet(42).await["pending_coins"], 10);
    let backlog = WalletsTable::new(&scene.aws).backlog().await.unwrap();
    assert_eq!(backlog.days, [(date(DAY), [(2, 1)].into())].into());

    let views = [view(42, at(DAY, "09:29:00")), view(42, at(DAY, "09:29:40"))];
    scene.settle_with(DAY, &views).await.exits(0);
    scene.claim([as_text.clone(), as_text]).await;
    scene.settle(DAY).await.exits(0);
    let wallet = scene.wallet(42).await;
    assert_eq!((&wallet["coins"], &wallet["pending_coins"]), (&json!(10), &json!(0)));
    scene.holds(10).await;
}

#[tokio::test]
async fn one_bad_message_does_not_hold_up_its_batch() {
    let scene = Scene::new().await;
    let tomorrow = Timestamp::now() + SignedDuration::from_hours(24);
    let bad = [
        ("{not json".to_owned(), "key must be a string"),
        (claim(1, "no_such_mission", at(DAY, "12:00:00")).to_string(), "not in the catalog"),
        (claim(1, "open_app", tomorrow).to_string(), "in the future"),
        (
            r#"{"user_id":1,"mission_id":"open_app","acquired_at":"2026-12-10T12:00:00"}"#
                .to_owned(),
            "acquired_at",
        ),
    ];
    let good = crowd(DAY, 6).into_iter().map(|claim| claim.to_string());
    scene.send("claims", bad.iter().map(|(body, _)| body.clone()).chain(good)).await;
    scene.drained("claims").await;

    let (letters, logs) = (scene.dead_letters("claims").await, scene.logs().await);
    assert_eq!(letters.len(), bad.len());
    for (body, cause) in bad {
        assert!(
            letters.iter().any(|it| it.body == body && it.cause.contains(cause)),
            "{letters:?}"
        );
        assert!(logs.iter().any(|line| line.contains(cause)), "{cause}");
    }
    assert_eq!(counts(&scene.settle_with(DAY, &views_of_crowd(DAY, 6)).await.exits(0)), [6, 0, 0]);
    scene.holds(6).await;
}

#[tokio::test]
async fn a_claim_that_cannot_be_stored_is_handed_back_alone() {
    let scene = Scene::new().await;
    scene
        .proxy
        .inject(|call| call.body.to_string().contains(r#"{"S":"7"}"#).then_some(Fault::Denied));
    let reply = scene.invoke("record-claim", &sample_event("record-claim")).await.unwrap();
    assert_eq!(reply, json!({ "batchItemFailures": [{ "itemIdentifier": "claim-of-user-7" }] }));
    assert_eq!(scene.statuses(42).await, ["PENDING"]);
}

#[tokio::test]
async fn timely_first_claims_share_calls_and_a_second_attempt_still_counts() {
    let scene = Scene::new().await;
    let noon = at(DAY, "12:00:00");
    let once = |user: u32, time| claim(user, "purchase_10", time);
    let claims = (1..=30).map(|user| once(user, noon));
    let claims = claims.chain([once(1, noon), once(2, noon + SignedDuration::from_mins(5))]);
    let record = |claim: serde_json::Value| json!({ "messageId": "1", "body": claim.to_string() });
    let event = json!({ "Records": claims.map(record).collect::<Vec<_>>() });
    let made = |operation| {
        scene.proxy.calls().iter().filter(|call| call.is("record-claim", operation)).count()
    };
    for delivery in 1..=2 {
        let reply = scene.invoke("record-claim", &event).await.unwrap();
        assert_eq!(reply, json!({ "batchItemFailures": [] }));
        assert_eq!(made("BatchExecuteStatement"), 2 * delivery);
        if delivery == 1 {
            assert_eq!(
                made("PutItem"),
                3,
                "the repeat is refused; the second attempt, then merged"
            );
        }
        for (user, attempts) in [(1, 1), (2, 2), (30, 1)] {
            let rewards = &scene.wallet(user).await["rewards"];
            assert_eq!(rewards[0]["attempts"].as_array().unwrap().len(), attempts);
        }
    }
}

#[tokio::test]
async fn a_file_of_claims_is_sent_and_its_bad_lines_are_named() {
    let scene = Scene::unconfigured().await;
    let uuid = "6f1c2a9e-3b47-4d58-9a10-c7e2f4b8d356";
    let lines = [
        claim(uuid, "open_app", at("2024-04-08", "20:05:16")),
        json!({ "user_id": 1 }),
        claim("042", "open_app", at("2024-04-08", "21:00:00")),
    ];
    let file = scene.file("claims.jsonl", lines.map(|line| format!("{line}\n")).concat());
    let sent = scene.gohobi(&["claim", "--file", &file]).await.exits(2);
    assert!(sent.stderr.contains("claims.jsonl, line 2: "), "{sent:?}");
    scene.file("cut.json", "[{},\n{");
    for command in ["claim --file cut.json", "import --balances cut.json"] {
        let cut = scene.run(command).await.exits(2);
        assert!(cut.stderr.contains("cut.json, line 1: missing field"), "{cut:?}");
        assert!(cut.stderr.contains("cut.json, line 2: the JSON is cut short"), "{cut:?}");
    }

    let views = [view(uuid, at("2024-04-08", "20:05:00")), view(42, at("2024-04-08", "20:59:00"))];
    let report =
        scene.file("levelplay.csv.gz", mocks::levelplay::gzip(mocks::levelplay::report(&views)));
    scene
        .run(&format!("settle --date 2024-04-08 --report {report} --out result.csv"))
        .await
        .exits(0);
    assert_eq!(scene.statuses(uuid).await, ["CONFIRMED"]);
    assert_eq!(scene.statuses("042").await, ["SKIPPED"]);
    let result = std::fs::read_to_string(scene.folder().join("result.csv")).unwrap();
    assert!(result.contains("\n042,open_app,SKIPPED,2024-04-08,1,no_views,"), "{result}");
    assert_eq!(result.lines().count(), 3);
    scene.holds(1).await;
}
