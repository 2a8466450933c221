use e2e::{
    Stack,
    pushes::{event, person, record, with},
    sample_event,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{UNHURRIED, assert_logs_hide, metric_reaches, told, unhurried};

#[tokio::test]
async fn an_event_is_previewed_then_reaches_its_audience_in_their_languages() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let people = [
        person("aoi", json!({})),
        person("friend", json!({ "language": "en-US" })),
        person("hong-kong", json!({ "language": "zh-Hant-HK" })),
        person("opted-out", json!({ "push_event_notifications": false })),
        person("blocker", json!({})),
    ];
    let more = [
        record("device", "friend", json!({ "fid": "tablet" })),
        record("friend", "friend", json!({ "other_id": "aoi" })),
        record("block", "blocker", json!({ "other_id": "aoi" })),
    ];
    stack.send("directory", people.into_iter().flatten().chain(more)).await;
    stack.drained("directory").await;

    let title = r#"{{creatorName}} $& "R&B""#;
    let starts_at = Timestamp::now() + SignedDuration::from_hours(2);
    let public = with(event("public", "PUBLIC", title), json!({ "starts_at": starts_at }));
    let file = stack.file("event.json", public.to_string());
    let preview = stack.gohobi(&["events", "preview", "--file", &file, "--json"]).await.json();
    let left_out = json!({ "creator": 1, "blocked": 1, "opted_out": 1 });
    let english = format!("Aoi created \"{title}\". Join now!");
    assert_eq!([&preview["audience"], &preview["devices"], &preview["reachable"]], [2, 3, 2]);
    assert_eq!(preview["left_out"], left_out);
    assert_eq!(preview["texts"]["en"]["body"], english);
    stack.gohobi(&["events", "show", "public"]).await.exits(2);

    let friends = event("friends", "FRIEND_ONLY", &"🎉".repeat(1_500));
    stack.send("events", [&public, &public, &friends, &event("private", "PRIVATE", "")]).await;
    stack.drained("events").await;
    let job = pushes.finish("public").await;
    assert_eq!(job["status"], "completed");
    assert_eq!([&job["examined"], &job["sent"]], [5, 2]);
    assert_eq!(job["left_out_by_reason"], left_out);
    assert_eq!(pushes.finish("friends").await["sent"], 1);
    assert_eq!(pushes.finish("private").await["examined"], 0);
    assert_eq!(told(&pushes, "public"), ["friend", "hong-kong", "tablet"]);
    assert_eq!(told(&pushes, "friends"), ["friend", "tablet"]);

    let message = |token: &str, event_id: &str| {
        let mut all = pushes.fcm.deliveries().into_iter().filter(|it| it.token == token);
        all.find(|it| it.message["data"]["event_id"] == event_id).unwrap().message
    };
    let sent = message("tablet", "public");
    assert_eq!(sent["fid"], "tablet");
    assert_eq!(sent["notification"]["body"], english);
    assert_eq!(sent["data"]["link"], "app://events/public");
    assert_eq!(sent["apns"]["headers"]["apns-expiration"], starts_at.as_second().to_string());
    assert_eq!(message("token-of-hong-kong", "public")["notification"], preview["texts"]["zh-TW"]);
    let shortened = format!("Your friend Aoi created \"{}…\". Want to join?", "🎉".repeat(500));
    assert_eq!(message("tablet", "friends")["notification"]["body"], shortened);

    pushes.dispatch().await;
    metric_reaches(&stack, "PushesAccepted", 5.0).await;
    metric_reaches(&stack, "PushSuccessPercent", 200.0).await;
    metric_reaches(&stack, "JobsCompleted", 3.0).await;
    assert_logs_hide(&stack, &["token-of", "R&B", "🎉", "ya29", "PRIVATE KEY"]).await;
}

#[tokio::test]
async fn a_closed_event_is_not_sent_whichever_message_comes_first() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    pushes.configure(&format!("{UNHURRIED}delay_minutes = 30")).await;
    pushes.import(person("1", json!({}))).await;

    pushes.send(&event("cancelled", "PUBLIC", "A")).await;
    assert_eq!(pushes.show("cancelled").await["status"], "pending");
    stack.gohobi(&["events", "cancel", "cancelled"]).await.exits(0);
    stack.send("events", [json!({ "event_id": "full", "closed": "full" })]).await;
    stack.drained("events").await;
    pushes.send(&event("full", "PUBLIC", "B")).await;
    pushes.configure(UNHURRIED).await;

    for id in ["cancelled", "full"] {
        let job = pushes.finish(id).await;
        assert_eq!([&job["status"], &job["stopped_because"]], ["stopped", id]);
    }
    metric_reaches(&stack, "JobsStopped", 2.0).await;
    assert!(pushes.fcm.attempts().is_empty());
}

#[tokio::test]
async fn quiet_hours_the_daily_cap_and_private_mode_apply() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    // Zones in which it is now about `hour` o'clock. These names have their signs reversed.
    let zone = |hour: i64| {
        let offset = (hour - Timestamp::now().as_second() / 3_600 + 12).rem_euclid(24) - 12;
        json!({ "language": "en", "time_zone": format!("Etc/GMT{:+}", -offset) })
    };
    pushes
        .import([person("awake", zone(12)), person("asleep", zone(2))].into_iter().flatten())
        .await;
    let settings =
        "daily_cap = 2\nprivate_mode = true\nquiet_hours = {from = '22:00', until = '8:00'}";
    pushes.configure(&format!("{UNHURRIED}{settings}")).await;

    let ids = ["a", "b", "c"];
    stack.send("events", ids.map(|id| event(id, "PUBLIC", "Secret party"))).await;
    stack.drained("events").await;
    let mut capped = 0;
    for id in ids {
        let job =
            pushes.dispatch_until(id, |job| job["examined"] == 2 && job["waiting"] == 1).await;
        assert_eq!(job["status"], "processing");
        capped += job["left_out_by_reason"]["daily_cap"].as_u64().unwrap_or(0);
    }
    let deliveries = pushes.fcm.deliveries();
    assert_eq!((deliveries.len(), capped), (2, 1));
    for delivery in deliveries {
        assert_eq!(delivery.token, "token-of-awake");
        let text = json!({ "title": "New event", "body": "Open the app to see it." });
        assert_eq!(delivery.message["notification"], text);
    }

    stack.gohobi(&["events", "cancel", "a"]).await.exits(0);
    assert_eq!(pushes.finish("a").await["left_out_by_reason"]["stopped"], 1);
}

#[tokio::test]
async fn samples_are_accepted_and_malformed_messages_are_dead_lettered() {
    let stack = Stack::deploy().await;
    for function in ["take-event", "update-directory", "send-pushes"] {
        let reply = stack.invoke(function, &sample_event(function)).await.unwrap();
        assert_eq!(reply["batchItemFailures"], json!([]), "{function}");
    }
    let sample = stack.gohobi(&["events", "show", "sample", "--json"]).await.json();
    assert_eq!(sample["stopped_because"], "expired");

    let bad_event = |fields| with(event("e", "PUBLIC", "Secret party"), fields).to_string();
    let bad_record = |kind, fields| record(kind, "1", fields).to_string();
    let events = vec![
        ("{".to_owned(), "EOF"),
        (bad_event(json!({ "type": "SECRET" })), "type: unknown variant"),
        (bad_event(json!({ "title": null })), "missing field `title`"),
        (
            bad_event(json!({ "created_at": "2026-12-10 09:30" })),
            "created_at: write a time with its offset",
        ),
        (bad_event(json!({ "created_at": "2999-01-01T00:00:00Z" })), "an hour ahead"),
        (bad_event(json!({ "link": "x".repeat(1_001) })), "`link` is longer"),
        (bad_event(json!({ "event_id": "x".repeat(129) })), "at most 128 bytes"),
    ];
    let records = vec![
        (bad_record("pet", json!({})), "kind: unknown variant"),
        (bad_record("device", json!({ "token": "token-of 1" })), "no spaces"),
        (bad_record("friend", json!({})), "missing field `other_id`"),
        (bad_record("user", json!({ "time_zone": "Tokyo" })), "IANA"),
        (bad_record("user", json!({ "pushEventNotifications": false })), "a push setting"),
        (bad_record("user", json!({ "updated_at": "2999-01-01T00:00:00Z" })), "an hour ahead"),
    ];
    for (queue, cases) in [("events", events), ("directory", records)] {
        stack.send(queue, cases.iter().map(|(body, _)| body)).await;
        stack.drained(queue).await;
        let letters = stack.dead_letters(queue).await;
        assert_eq!(letters.len(), cases.len(), "{letters:?}");
        for (body, cause) in cases {
            let letter = letters.iter().find(|letter| letter.body == body).unwrap();
            assert!(letter.cause.contains(cause), "{letter:?}");
        }
    }
    assert_logs_hide(&stack, &["token-of", "Secret party"]).await;
}
