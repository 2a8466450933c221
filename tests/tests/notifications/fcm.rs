//! The FCM client against the mock: every error that FCM is known to give, and the connections.

use std::time::Duration;

use e2e::pushes::event;
use futures::future::join_all;
use google::fcm::Fcm;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimePrinter};
use mocks::fcm::{MockFcm, Options, PROJECT, Reply};
use notifications::{
    Delivery::{self, Accepted, Refused, Rejected},
    Device, Event,
    Failure::{self, ApnsCredentials, BadMessage, DeadToken, Throttled, Unavailable, WrongProject},
    FcmSettings, Gateway, Push, Text,
};

fn client_of(mock: &MockFcm, project: &str, key_file: String) -> Fcm {
    let settings = FcmSettings {
        endpoint: mock.url().into(),
        project_id: project.into(),
        secret: String::new(),
    };
    Fcm::new(&settings, key_file).unwrap()
}

fn client(mock: &MockFcm) -> Fcm {
    client_of(mock, PROJECT, mock.key_file())
}

async fn send_by(fcm: &Fcm, leave_by: Timestamp) -> Delivery {
    let event: Event = serde_json::from_value(event("e", "PUBLIC", "A")).unwrap();
    let device = Device { token: "phone".into(), is_fid: false, updated_at: Timestamp::now() };
    let text = Text { title: "Title".into(), body: "Body".into() };
    fcm.send(Push { device: &device, event: &event, text: &text, leave_by }).await
}

async fn send(fcm: &Fcm) -> Delivery {
    send_by(fcm, Timestamp::MAX).await
}

fn failed(cause: Failure, seconds: i64) -> Delivery {
    Delivery::Failed { cause, retry_after: SignedDuration::from_secs(seconds) }
}

#[tokio::test]
async fn each_error_has_its_consequence() {
    let (fcm, plain) = (Reply::fcm_error, Reply::error);
    let invalid = || fcm(400, "INVALID_ARGUMENT");
    let expired = Reply::access_token_expired;
    let mock = MockFcm::start(Options::default()).await;
    for (replies, expected) in [
        (vec![fcm(404, "UNREGISTERED")], Rejected(DeadToken)),
        (vec![invalid().violating("message.token")], Rejected(DeadToken)),
        (vec![invalid()], Rejected(BadMessage)),
        (vec![invalid().violating("message.android.ttl")], Rejected(BadMessage)),
        (vec![invalid().from_apns("BadDeviceToken")], Rejected(BadMessage)),
        (vec![plain(400, "INVALID_ARGUMENT").violating("message.data")], Rejected(BadMessage)),
        (vec![fcm(403, "SENDER_ID_MISMATCH")], Rejected(WrongProject)),
        (vec![fcm(429, "QUOTA_EXCEEDED")], failed(Throttled, 60)),
        (vec![fcm(429, "QUOTA_EXCEEDED").retry_after(90)], failed(Throttled, 90)),
        (vec![fcm(503, "UNAVAILABLE")], failed(Unavailable, 0)),
        (vec![fcm(503, "UNAVAILABLE").retry_after(45)], failed(Unavailable, 45)),
        (vec![fcm(500, "INTERNAL")], failed(Unavailable, 0)),
        (vec![fcm(401, "THIRD_PARTY_AUTH_ERROR")], Rejected(ApnsCredentials)),
        (vec![fcm(401, "APNS_AUTH_ERROR")], Rejected(ApnsCredentials)),
        (vec![expired(), Reply::accepted()], Accepted),
        (vec![expired(), expired()], Refused),
        (vec![plain(403, "PERMISSION_DENIED")], Refused),
        (vec![plain(404, "NOT_FOUND")], Refused),
        (vec![Reply::html(404)], Refused),
        (vec![Reply::html(502)], failed(Unavailable, 0)),
        (vec![fcm(500, "UNSPECIFIED_ERROR")], failed(Unavailable, 0)),
        (vec![fcm(400, "SOMETHING_NEW")], Rejected(BadMessage)),
        (vec![fcm(404, "SOMETHING_NEW")], Rejected(BadMessage)),
    ] {
        let (before, client) = (mock.attempts().len(), client(&mock));
        mock.script("phone", replies.clone());
        assert_eq!(send(&client).await, expected, "{replies:?}");
        assert_eq!(mock.attempts().len() - before, replies.len(), "{replies:?}");
        let next = if expected == Refused { Refused } else { Accepted };
        assert_eq!(send(&client).await, next, "after {replies:?}");
    }
}

#[tokio::test]
async fn retry_after_may_be_a_date() {
    let mock = MockFcm::start(Options::default()).await;
    let in_an_hour = Timestamp::now() + SignedDuration::from_hours(1);
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&in_an_hour).unwrap();
    mock.script("phone", [Reply::html(503).retry_after(date)]);
    let Delivery::Failed { retry_after, .. } = send(&client(&mock)).await else { panic!() };
    assert!((50..=60).contains(&retry_after.as_mins()), "{retry_after}");
}

#[tokio::test]
async fn a_crowd_of_sends_shares_access_tokens_and_keeps_to_the_stream_limit() {
    for stream_limit in [100, 20] {
        let latency = Duration::from_millis(20);
        let mock = MockFcm::start(Options { latency, stream_limit, keep_log: true }).await;
        let fcm = client(&mock);
        for tokens in 1..=2 {
            let deliveries = join_all((0..350).map(|_| send(&fcm))).await;
            assert_eq!(deliveries, [Accepted; 350]);
            assert_eq!(mock.totals().access_tokens, tokens);
            mock.expire_access_tokens();
        }
        assert_eq!(mock.totals().delivered, 700);
        assert_eq!(mock.totals().connections, 4 + 2, "four for sends, one for each token");
    }
}

#[tokio::test]
async fn a_push_expires_with_its_event_and_never_leaves_late() {
    let mock = MockFcm::start(Options::default()).await;
    let fcm = client(&mock);
    assert_eq!(send_by(&fcm, Timestamp::now()).await, Delivery::Unsent);
    assert_eq!(send(&fcm).await, Accepted);
    let [attempt] = &mock.attempts()[..] else { panic!() };
    let ttl = attempt.message["android"]["ttl"].as_str().unwrap().strip_suffix('s').unwrap();
    assert!((86_000..=86_400).contains(&ttl.parse().unwrap()), "{ttl}");
}

#[tokio::test]
async fn the_check_proves_the_setup_and_delivers_nothing() {
    let mock = MockFcm::start(Options::default()).await;
    client(&mock).check().await.unwrap();
    let misaddressed = mock.key_file().replace("/token", "/token?wrong");
    for (fcm, cause) in [
        (client_of(&mock, "another-app", mock.key_file()), "403: check the endpoint, the project"),
        (client_of(&mock, PROJECT, "{}".into()), "missing field `private_key`"),
        (client_of(&mock, PROJECT, misaddressed), "token request failed"),
    ] {
        let error = format!("{:#}", fcm.check().await.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
    assert!(mock.attempts().is_empty());
}
