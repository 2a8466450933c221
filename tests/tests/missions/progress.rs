//! One suite for daily progress, and its run on SQS and DynamoDB.

use e2e::{eventually, sample_event};
use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date};
use serde_json::{Value, json};

use crate::{World, daily, mission, record};

/// One way from the behaviour log to the API.
pub trait LogPath {
    fn world(&self) -> &World;

    async fn configure(&self, missions: &str);

    /// Returns once every message has been dealt with.
    async fn deliver(&self, messages: Vec<String>);

    /// Each one's body and cause.
    async fn dead_letters(&self) -> Vec<(String, String)>;
}

/// For a stack in Asia/Tokyo. It only looks at days that are over, so it can run at any hour.
pub async fn suite(path: &impl LogPath) {
    let items = "daily = { action = 'view', where = { is_new = true }, distinct = 'item.id' }";
    let catalog = daily("tap", 50) + &mission("items", 3, items);
    path.configure(&catalog).await;
    let day = path.world().today() - 2.days();
    let at = |time: &str| format!("{day}T{time}+09:00").parse::<Timestamp>().unwrap();
    let deliver = async |records: &[Value]| {
        path.deliver(records.iter().map(Value::to_string).collect()).await
    };

    // Repeats and reordering count once, whether they arrive together or apart.
    let mut taps: Vec<_> =
        (0..12).map(|n| record("42", "tap", at("09:00:00") + n.seconds())).collect();
    taps.push(
        json!({ "user_id": 42, "action": "tap", "occurred_at": format!("{day}T09:00:00+09:00") }),
    );
    let mut twice = [taps.clone(), taps.clone()].concat();
    fastrand::Rng::with_seed(1).shuffle(&mut twice);
    deliver(&twice).await;
    taps.reverse();
    deliver(&taps).await;
    assert_eq!(counts(path, "42", day).await, [12, 0]);

    let view = |id: u8, is_new: bool, time| json!({ "user_id": 7, "action": "view", "occurred_at": at(time), "is_new": is_new, "item": { "id": id } });
    deliver(&[
        view(1, true, "10:00:00"),
        view(1, true, "10:01:00"),
        view(2, false, "10:02:00"),
        view(3, true, "10:03:00"),
    ])
    .await;
    assert_eq!(counts(path, "7", day).await, [0, 2]);

    // A record that arrives after midnight counts for the day it happened on.
    let last_second = at("23:59:59");
    let after_midnight = [1, 2].map(|n| record("late", "tap", last_second + n.seconds()));
    deliver(&after_midnight).await;
    deliver(&[record("late", "tap", last_second)]).await;
    assert_eq!(counts(path, "late", day).await, [1, 0]);
    assert_eq!(counts(path, "late", day + 1.day()).await, [2, 0]);

    // Each of these has a count of its own, so any two that were merged would show.
    let users =
        ["a/b", "a%2Fb", "a", "..", ".", "%2E%2E", "__x__", "%5F_x__", "042", "ユーザー #1?,&+"];
    let taps_of = |(user, count)| {
        (0..count).map(move |n: i64| record(user, "tap", at("12:00:00") + n.seconds()))
    };
    deliver(&users.into_iter().zip(1..).flat_map(taps_of).collect::<Vec<_>>()).await;
    for (user, count) in users.into_iter().zip(1..) {
        assert_eq!(counts(path, user, day).await, [count, 0], "{user}");
    }

    // A bad record is set aside whole, and holds up no other.
    let no_offset =
        json!({ "user_id": "9", "action": "tap", "occurred_at": format!("{day} 09:00:00") });
    let good = record("9", "tap", at("09:00:00"));
    path.deliver(vec!["not JSON".to_owned(), no_offset.to_string(), good.to_string()]).await;
    let mut dead = path.dead_letters().await;
    dead.sort();
    dead.dedup();
    assert_eq!(
        dead.iter().map(|(body, _)| body).collect::<Vec<_>>(),
        ["not JSON", &no_offset.to_string()]
    );
    assert!(dead[1].1.contains("`occurred_at` is not an RFC 3339 time"), "{dead:?}");
    assert_eq!(counts(path, "9", day).await, [1, 0]);

    // A new mission takes no deploy.
    path.configure(&(catalog + &daily("share", 1))).await;
    deliver(&[record("42", "share", at("13:00:00"))]).await;
    assert_eq!(counts(path, "42", day).await, [12, 0, 1]);
}

async fn counts(path: &impl LogPath, user: &str, day: Date) -> Vec<u64> {
    let query =
        format!(r#"{{ missions(day: "{day}") {{ ... on OwnMission {{ currentCount }} }} }}"#);
    let data = path.world().app.back_end_for(user).ask(&query).await.data();
    data["missions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["currentCount"].as_u64().unwrap())
        .collect()
}

impl LogPath for World {
    fn world(&self) -> &World {
        self
    }

    async fn configure(&self, missions: &str) {
        World::configure(self, missions).await;
    }

    async fn deliver(&self, messages: Vec<String>) {
        self.stack.send("behaviour", messages).await;
        self.stack.drained("behaviour").await;
    }

    async fn dead_letters(&self) -> Vec<(String, String)> {
        self.stack
            .dead_letters("behaviour")
            .await
            .into_iter()
            .map(|it| (it.body, it.cause))
            .collect()
    }
}

#[tokio::test]
async fn on_sqs_and_dynamodb() {
    let world = World::deploy_in("Asia/Tokyo", &[]).await;
    let sample = world.stack.invoke("record-progress", &sample_event("record-progress")).await;
    assert_eq!(sample, Ok(json!({ "batchItemFailures": [] })));
    suite(&world).await;

    let progress_calls = || {
        let calls = world.stack.proxy.calls().into_iter();
        calls.filter(|call| call.body["TableName"] == world.stack.aws.resource("progress")).count()
    };
    let before = progress_calls();
    world.log([record("42", "scroll", Timestamp::now())]).await;
    assert!(before > 0 && progress_calls() == before, "a record for no mission touched the table");

    let stored_days = async |user| {
        let exported = world.stack.gohobi(&["user", "export", user]).await.exits(0).json();
        exported["progress"].as_object().unwrap().len()
    };
    assert_eq!(stored_days("late").await, 2);
    world.stack.gohobi(&["user", "erase", "late", "--yes"]).await.exits(0);
    assert_eq!((stored_days("late").await, stored_days("7").await), (0, 1));
}

#[tokio::test]
async fn running_functions_pick_up_a_new_mission() {
    let world = World::deploy(&[("ConfigCacheSeconds", "2")]).await;
    world.configure(&daily("tap", 1)).await;
    let user = world.app.user("42");
    world.log([record("42", "tap", Timestamp::now())]).await;
    assert_eq!(user.standing("share").await, Value::Null);

    world.configure(&(daily("tap", 1) + &daily("share", 1))).await;
    eventually("the new mission to count and show", async || {
        world.log([record("42", "share", Timestamp::now() - SignedDuration::from_secs(1))]).await;
        (user.standing("share").await == json!([1, "ACHIEVED"])).then_some(())
    })
    .await;

    let mistaken = world.stack.file("bad.toml", daily("tap", 1) + &daily("share", 0));
    let refused = world.stack.gohobi(&["config", "push", &mistaken]).await.exits(2);
    assert!(refused.stderr.contains("line 11"), "{refused:?}");
}
