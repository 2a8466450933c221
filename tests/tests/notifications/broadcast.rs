use std::collections::BTreeMap;

use aws::control::{Activity, ControlTable};
use e2e::{
    Stack, eventually,
    proxy::Fault,
    pushes::{event, person, record},
    scale,
};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{UNHURRIED, metric_reaches, told, unhurried};

fn crowd(size: usize) -> Vec<String> {
    (0..size).map(|number| format!("{number:07}")).collect()
}

fn records(users: &[String]) -> impl Iterator<Item = Value> {
    users.iter().flat_map(|user| person(user, json!({})))
}

#[tokio::test]
async fn overlapping_dispatchers_keep_to_the_limit_and_put_friends_first() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    pushes.configure("spread_seconds = 0").await;
    let users = crowd(60);
    let friend = |user: &String| record("friend", user, json!({ "other_id": "aoi" }));
    pushes.import(records(&users).chain(users[..4].iter().map(friend))).await;
    let controls = ControlTable::new(&stack.aws);
    controls.set_paused(Activity::Push, true).await.unwrap();
    pushes.send(&event("public", "PUBLIC", "A")).await;
    pushes.send(&event("friends", "FRIEND_ONLY", "B")).await;
    controls.set_paused(Activity::Push, false).await.unwrap();

    eventually("a minute's pushes", async || {
        join_all([(); 4].map(|()| pushes.dispatch())).await;
        stack.drained("batches").await;
        (pushes.fcm.deliveries().len() >= 10 && told(&pushes, "friends").len() >= 4).then_some(())
    })
    .await;
    assert_eq!(told(&pushes, "friends"), users[..4]);
    assert!(told(&pushes, "public").len() < 30, "friends waited for the broadcast");
    let mut by_minute = BTreeMap::<_, u32>::new();
    for attempt in pushes.fcm.attempts() {
        *by_minute.entry(attempt.at.as_second() / 60).or_default() += 1;
    }
    assert!(by_minute.values().all(|&people| people <= 10), "{by_minute:?}");
    metric_reaches(&stack, "OldestJobSeconds", 0.001).await;
    metric_reaches(&stack, "DispatcherRuns", 4.0).await;
}

#[tokio::test]
async fn a_broadcast_ends_the_same_with_one_aws_call_in_ten_failing() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    pushes.configure(&format!("{UNHURRIED}overdue_seconds = 60")).await;
    let users = crowd(scale(600));
    let (blockers, audience) = users.split_at(20);
    pushes.import(records(audience)).await;

    stack.proxy.inject_at_random(10, 1);
    let block = |user: &String| record("block", user, json!({ "other_id": "aoi" }));
    stack.send("directory", records(blockers).chain(blockers.iter().map(block))).await;
    stack.drained("directory").await;
    stack.send("events", [event("e", "PUBLIC", "A")]).await;
    stack.drained("events").await;
    let job = pushes.finish("e").await;

    assert_eq!([&job["examined"], &job["sent"]], [users.len(), audience.len()]);
    assert_eq!(job["left_out_by_reason"], json!({ "blocked": blockers.len() }));
    assert_eq!(told(&pushes, "e"), audience);
    assert!(stack.proxy.calls().iter().filter(|call| call.fault.is_some()).count() > 10);
}

#[tokio::test]
async fn a_pause_and_a_sender_that_dies_lose_nobody() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let controls = ControlTable::new(&stack.aws);
    pushes.configure(&format!("{UNHURRIED}overdue_seconds = 20")).await;
    let users = crowd(3);
    pushes.import(records(&users)).await;
    controls.set_paused(Activity::Push, true).await.unwrap();
    pushes.send(&event("e", "PUBLIC", "A")).await;
    assert_eq!(pushes.dispatch().await, Some(0));
    assert_eq!(pushes.show("e").await["status"], "pending");
    let due = Timestamp::now() + SignedDuration::from_mins(10);
    let key = json!({ "event_id": "e", "tier": "main", "due": due, "released": true, "name": "0" });
    let senders_claim = async || {
        stack.send("batches", [&key]).await;
        stack.drained("batches").await;
        stack.proxy.calls().iter().any(|call| call.is("send-pushes", "PutItem"))
    };
    assert!(!senders_claim().await);

    // The first batch is sent, and its sender cannot say so.
    let mut fault = Some(Fault::Denied);
    stack.proxy.inject(move |call| fault.take_if(|_| call.is("send-pushes", "TransactWriteItems")));
    controls.set_paused(Activity::Push, false).await.unwrap();
    assert!(senders_claim().await);
    let job = pushes.finish("e").await;
    assert_eq!([&job["examined"], &job["sent"]], [3, 3]);

    let mut told = told(&pushes, "e");
    assert!(told.len() > 3, "someone had a repeat");
    told.dedup();
    assert_eq!(told, users);
    let deliveries = pushes.fcm.deliveries();
    let tag = &deliveries[0].message["android"]["notification"]["tag"];
    assert!(tag.is_string());
    for message in deliveries.iter().map(|delivery| &delivery.message) {
        assert_eq!(&message["android"]["notification"]["tag"], tag, "a repeat replaces the first");
        assert_eq!(&message["apns"]["headers"]["apns-collapse-id"], tag);
    }
}
