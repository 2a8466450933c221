//! Event notifications, through the deployed functions, the command line and the mock FCM.
//! What takes minutes to show is in the `notifications` crate's simulation.

mod broadcast;
mod directory;
mod events;
mod failures;
mod fcm;

use aws::notifications::PushStore;
use e2e::{Stack, eventually, pushes::Pushes};
use mocks::fcm::Options;
use serde_json::Value;

/// Settings under which a test never waits for the next minute.
const UNHURRIED: &str = "people_per_minute = 100000\nspread_seconds = 0\nretry_seconds = 1\n";

async fn unhurried(stack: &Stack) -> Pushes<'_> {
    let pushes = Pushes::start(stack, Options::default()).await;
    pushes.configure(UNHURRIED).await;
    pushes
}

/// The users whose devices took a push about an event, once for each push, sorted.
fn told(pushes: &Pushes, event_id: &str) -> Vec<String> {
    let deliveries = pushes.fcm.deliveries().into_iter();
    let about = deliveries.filter(|it| it.message["data"]["event_id"] == event_id);
    let mut users: Vec<_> = about.map(|it| it.token.replace("token-of-", "")).collect();
    users.sort();
    users
}

async fn tokens(stack: &Stack, user: &str) -> Vec<String> {
    let (store, user) = (PushStore::new(&stack.aws), user.parse().unwrap());
    let data = notifications::export_user(&store, &user).await.unwrap();
    data.member.devices.into_iter().map(|device| device.token).collect()
}

/// Waits until the values that the functions have emitted for a metric add up to `least`.
async fn metric_reaches(stack: &Stack, name: &str, least: f64) {
    eventually(&format!("{name} to reach {least}"), async || {
        let lines = stack.logs().await;
        let lines = lines.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        (lines.flat_map(|line| e2e::logs::samples(&line[name])).sum::<f64>() >= least).then_some(())
    })
    .await;
}

async fn assert_logs_hide(stack: &Stack, secrets: &[&str]) {
    for line in stack.logs().await {
        assert!(!secrets.iter().any(|secret| line.contains(secret)), "{line}");
    }
}
