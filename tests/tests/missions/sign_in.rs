use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use e2e::eventually;
use jiff::Timestamp;
use mocks::issuer::Issuer;
use serde_json::{Value, json};

use crate::{World, daily};

const QUERY: &str = "{ missions { __typename } }";

#[tokio::test]
async fn only_the_issuers_current_word_signs_a_user_in() {
    let world = World::deploy(&[]).await;
    world.configure(&daily("tap", 1)).await;
    let (app, issuer) = (&world.app, &world.app.issuer);
    let signs_in = async |token: &str| {
        app.bearer(token).ask(QUERY).await.body["data"]["missions"][0]["__typename"] == "OwnMission"
    };
    let with = |claim: &str, value: Value| {
        let mut claims = issuer.claims("42");
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        issuer.sign(&claims)
    };

    issuer.set_down(true);
    let unverifiable = app.user("42").ask(QUERY).await;
    assert_eq!((unverifiable.status, unverifiable.code()), (503, "UNAVAILABLE"));
    issuer.set_down(false);
    let good = issuer.token("42");
    eventually("the keys to be fetched", async || signs_in(&good).await.then_some(())).await;
    assert!(signs_in(&with("sub", json!(42))).await);
    assert!(signs_in(&with("aud", json!(["other", "example-app"]))).await);

    let [header, claims, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let now = Timestamp::now().as_second();
    let refusals = [
        (with("exp", json!(now - 30)), "has expired"),
        (with("nbf", json!(now + 3600)), "not valid yet"),
        (with("iss", json!("https://other.invalid")), "another issuer"),
        (with("aud", json!("other")), "another audience"),
        (with("exp", Value::Null), "lacks"),
        (with("iss", Value::Null), "lacks"),
        (with("aud", Value::Null), "lacks"),
        (with("sub", Value::Null), "lacks"),
        (with("sub", json!("")), "lacks"),
        (format!("{}.{claims}.", encode(json!({ "alg": "none" }))), "a signed JWT"),
        (format!("{header}.{claims}."), "not signed with"),
        (format!("{}.{claims}.{signature}", encode(json!({ "alg": "HS256" }))), "not signed with"),
        (format!("{header}.{}.{signature}", encode(issuer.claims("7"))), "not signed with"),
        (Issuer::start().await.sign(&issuer.claims("42")), "not signed with"),
        ("word".to_owned(), "a signed JWT"),
        (String::new(), "a signed JWT"),
    ];
    for (token, cause) in &refusals {
        let reply = app.bearer(token).ask(QUERY).await;
        assert_eq!((reply.status, reply.code()), (401, "UNAUTHENTICATED"), "{cause}");
        assert!(
            reply.message().contains(cause) && reply.body.get("data").is_none(),
            "{cause}: {reply:?}"
        );
    }

    let fetches = issuer.fetches();
    issuer.set_down(true);
    assert!(signs_in(&good).await);
    assert_eq!(issuer.fetches(), fetches);

    issuer.set_down(false);
    issuer.rotate();
    let rotated = issuer.token("42");
    eventually("the new key to be used", async || signs_in(&rotated).await.then_some(())).await;
    assert!(!signs_in(&good).await);
    assert!(!world.stack.logs().await.concat().contains(claims));
}
