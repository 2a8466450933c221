//! A public event and a friends-only one, from the events queue to the mock FCM.

use e2e::{
    Stack,
    pushes::{Pushes, event, person, record},
};
use mocks::fcm::Options;
use serde_json::json;

pub async fn play(stack: &Stack) {
    println!("\nEvents: user aoi posts a public event, then one for friends only.");
    let pushes = Pushes::start(stack, Options::default()).await;
    let people = [
        ("aoi", json!({ "language": "ja" })),
        ("friend-ja", json!({ "language": "ja" })),
        ("friend-en", json!({ "language": "en-US" })),
        ("user-ko", json!({ "language": "ko" })),
        ("user-cn", json!({ "language": "zh-Hans" })),
        ("user-hk", json!({ "language": "zh-Hant-HK" })),
        ("opted-out", json!({ "push_event_notifications": false })),
        ("blocker", json!({})),
    ];
    let links = [("friend", "friend-ja"), ("friend", "friend-en"), ("block", "blocker")]
        .map(|(kind, user)| record(kind, user, json!({ "other_id": "aoi" })));
    let records = people.into_iter().flat_map(|(user, fields)| person(user, fields)).chain(links);
    // The default limit of ten people, with the minute's spread cut from 50 seconds to 10.
    tokio::join!(pushes.import(records), pushes.configure("spread_seconds = 10"));

    let events =
        [event("market", "PUBLIC", "Night market"), event("ramen", "FRIEND_ONLY", "Ramen")];
    stack.send("events", events).await;
    stack.drained("events").await;
    let jobs = [pushes.finish("ramen").await, pushes.finish("market").await];

    println!("Pushes, in the order in which they reached FCM:");
    for delivery in pushes.fcm.deliveries() {
        let text = |part: &str| delivery.message["notification"][part].as_str().unwrap_or_default();
        let user = delivery.token.trim_start_matches("token-of-");
        println!("  {user:10} {} {}", text("title"), text("body"));
    }
    for job in jobs {
        let [id, status] = ["event_id", "status"].map(|it| job[it].as_str().unwrap_or_default());
        println!("  {id}: {status}, {} sent, left out {}", job["sent"], job["left_out_by_reason"]);
    }
}
