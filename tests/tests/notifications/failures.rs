use e2e::{
    Stack,
    pushes::{event, person, record},
};
use mocks::fcm::{PROJECT, Reply};
use serde_json::json;

use crate::{UNHURRIED, assert_logs_hide, metric_reaches, tokens, told, unhurried};

#[tokio::test]
async fn only_a_failing_device_is_retried_and_only_a_dead_token_is_removed() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let invalid = || Reply::fcm_error(400, "INVALID_ARGUMENT");
    let cases = [
        ("uninstalled", vec![Reply::fcm_error(404, "UNREGISTERED")], 1, false),
        ("garbled", vec![invalid().violating("message.token")], 1, false),
        ("oversized", vec![invalid()], 1, true),
        ("foreign", vec![Reply::fcm_error(403, "SENDER_ID_MISMATCH")], 1, true),
        ("apple", vec![Reply::fcm_error(401, "THIRD_PARTY_AUTH_ERROR")], 1, true),
        ("throttled", vec![Reply::fcm_error(429, "QUOTA_EXCEEDED").retry_after(2)], 2, true),
        ("flaky", vec![Reply::html(502); 2], 3, true),
        ("down", vec![Reply::fcm_error(503, "UNAVAILABLE"); 9], 4, true),
    ];
    for (user, replies, ..) in &cases {
        pushes.fcm.script(&format!("token-of-{user}"), replies.clone());
    }
    let tablet = record("device", "flaky", json!({ "token": "tablet" }));
    pushes
        .import(cases.iter().flat_map(|(user, ..)| person(user, json!({}))).chain([tablet]))
        .await;

    pushes.send(&event("e", "PUBLIC", "A")).await;
    let job = pushes.finish("e").await;
    let failed = json!({
        "dead_token": 2, "bad_message": 1, "wrong_project": 1, "apns_credentials": 1, "unavailable": 1,
    });
    assert_eq!(job["failed_by_cause"], failed);
    assert_eq!(told(&pushes, "e"), ["flaky", "tablet", "throttled"]);
    stack.drained("batches").await;
    for (user, _, tries, kept) in cases {
        let token = format!("token-of-{user}");
        let attempts = pushes.fcm.attempts().into_iter().filter(|it| it.token == token);
        let times: Vec<_> = attempts.map(|attempt| attempt.at).collect();
        assert_eq!(times.len(), tries, "{user}");
        assert!(times.is_sorted_by(|a, b| b.duration_since(*a).as_secs() >= 1), "{user}");
        assert_eq!(tokens(&stack, user).await.contains(&token), kept, "{user}");
    }
    metric_reaches(&stack, "PushSetupFaults", 2.0).await;
    metric_reaches(&stack, "PushFailures", 12.0).await;
    assert_logs_hide(&stack, &["token-of", "ya29"]).await;
}

#[tokio::test]
async fn a_wrong_project_or_an_outage_raises_an_alarm_and_removes_no_token() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let users = ["1", "2", "3"];
    pushes.import(users.into_iter().flat_map(|user| person(user, json!({})))).await;

    let no_retries = pushes.config(&format!("{UNHURRIED}retries = 0"));
    stack.push_config(&no_retries.replace(PROJECT, "another-app")).await;
    pushes.send(&event("held", "PUBLIC", "A")).await;
    pushes.dispatch_until("held", |_| !pushes.fcm.attempts().is_empty()).await;
    metric_reaches(&stack, "PushSetupFaults", 3.0).await;
    stack.push_config(&no_retries).await;
    assert_eq!(pushes.finish("held").await["status"], "completed");
    assert_eq!(told(&pushes, "held"), users);

    pushes.fcm.set_outage(Some(Reply::fcm_error(503, "UNAVAILABLE")));
    pushes.send(&event("lost", "PUBLIC", "B")).await;
    let job = pushes.finish("lost").await;
    assert_eq!(job["status"], "failed");
    assert_eq!(job["failed_by_cause"], json!({ "unavailable": 3 }));
    pushes.dispatch().await;
    metric_reaches(&stack, "PushesFailed", 6.0).await;
    metric_reaches(&stack, "JobsFailed", 1.0).await;
    for user in users {
        assert_eq!(tokens(&stack, user).await.len(), 1);
    }
}
