use ad_networks::{
    Client, Source,
    admob::{Callback, Verifier},
};
use jiff::{SignedDuration, Timestamp};
use mocks::admob::{AdMob, Reward};

const NOON: Timestamp = Timestamp::constant(1_796_904_000, 250_000_000);
const OURS: &str = "5224354917";

struct Setup {
    google: AdMob,
    sources: [Source; 1],
    verifier: Verifier,
}

impl Setup {
    async fn start() -> Self {
        let google = AdMob::start().await.unwrap();
        let source = format!(
            "name = 'admob'\nkind = 'admob'\nad_units = ['ca-app-pub-1/{OURS}']\nendpoint = '{}'",
            google.keys_url()
        );
        let verifier = Verifier::new(Client::new().unwrap());
        Self { google, sources: [toml::from_str(&source).unwrap()], verifier }
    }

    async fn verify(&self, query: &str, seconds_later: i64) -> Callback {
        let now = NOON + SignedDuration::from_secs(seconds_later);
        self.verifier.verify(&self.sources, query, now).await.unwrap()
    }

    async fn call(&self, reward: &Reward) -> Callback {
        self.verify(&self.google.callback(reward), 0).await
    }
}

fn genuine(reward: &Reward) -> Callback {
    Callback::Genuine {
        source: "admob".into(),
        user: reward.user.as_ref().unwrap().parse().unwrap(),
        time: reward.at,
        transaction_id: reward.transaction_id.clone(),
    }
}

#[tokio::test]
async fn a_genuine_call_gives_its_view() {
    let setup = Setup::start().await;
    let custom_data = Some("a=1&user_id=7&signature=100%".into());
    let reward = Reward { custom_data, ..Reward::new(OURS, "太郎+a&b", NOON) };
    // Half of all signatures have a high S, which some verifiers refuse.
    for _ in 0..32 {
        assert_eq!(setup.call(&reward).await, genuine(&reward));
    }
    let query = setup.google.callback(&reward);
    for respelled in [query.replace("%20", "+"), query.replace("%2B", "+")] {
        assert_eq!(setup.verify(&respelled, 0).await, genuine(&reward));
    }
    assert_eq!(setup.google.key_fetches(), 1);
}

#[tokio::test]
async fn other_signed_calls_give_no_view() {
    let setup = Setup::start().await;
    assert_eq!(setup.call(&Reward::console_test("42", NOON)).await, Callback::ConsoleTest);
    assert_eq!(setup.call(&Reward::new("999", "42", NOON)).await, Callback::Foreign);
    assert_eq!(
        setup.call(&Reward { user: None, ..Reward::new(OURS, "", NOON) }).await,
        Callback::Anonymous
    );
}

#[tokio::test]
async fn a_changed_call_is_forged() {
    let setup = Setup::start().await;
    let reward = Reward::new(OURS, "42", NOON);
    let query = setup.google.callback(&reward);
    for changed in [
        query.replace("user_id=42", "user_id=43"),
        query.replace("timestamp=17", "timestamp=18"),
        query.replace("key_id=3", "key_id=4"),
        format!("{query}&user_id=43"),
        query.split("&signature").next().unwrap().into(),
        AdMob::start().await.unwrap().callback(&reward),
        String::new(),
    ] {
        assert_eq!(setup.verify(&changed, 0).await, Callback::Forged, "{changed}");
    }
}

#[tokio::test]
async fn a_signed_text_cannot_be_cut_into_other_fields() {
    let setup = Setup::start().await;
    let custom_data = Some(format!("&ad_unit={OURS}"));
    let foreign = setup.google.callback(&Reward { custom_data, ..Reward::new("999", "42", NOON) });
    let as_ours =
        foreign.replace("&ad_unit=", "%26ad_unit=").replace("%26ad%5Funit%3D", "&ad_unit=");
    assert_eq!(setup.verify(&as_ours, 0).await, Callback::Forged);

    let ours = setup.google.callback(&Reward::new(OURS, "42&x", NOON));
    assert_eq!(setup.verify(&ours.replace("42%26x", "42&x"), 0).await, Callback::Forged);
}

#[tokio::test]
async fn keys_are_fetched_again_when_they_rotate_or_age() {
    let setup = Setup::start().await;
    let reward = Reward::new(OURS, "42", NOON);
    let old = setup.google.callback(&reward);
    assert_eq!(setup.verify(&old, 0).await, genuine(&reward));

    setup.google.rotate_key();
    let new = setup.google.callback(&reward);
    assert_eq!(setup.verify(&new, 60).await, genuine(&reward));
    assert_eq!(setup.verify(&old, 61).await, Callback::Forged);
    assert_eq!(setup.google.key_fetches(), 2);

    setup.google.rotate_key();
    assert_eq!(setup.verify(&new, 60 + 86_399).await, genuine(&reward));
    assert_eq!(setup.verify(&new, 60 + 86_400).await, Callback::Forged);
}
