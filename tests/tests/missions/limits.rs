use serde_json::json;

use crate::World;

#[tokio::test]
async fn a_request_past_a_limit_is_refused_before_any_store_is_asked() {
    let world = World::deploy(&[]).await;
    let user = world.app.user("42");
    let nested = |depth| {
        format!(
            "{{ __type(name: \"Query\") {{ {}name{} }} }}",
            "ofType { ".repeat(depth),
            " }".repeat(depth)
        )
    };
    let listings = |count| {
        format!(
            "{{ {} }}",
            (0..count).map(|n| format!("m{n}: missions {{ id }} ")).collect::<String>()
        )
    };
    let doubling: String =
        (0..30).map(|n| format!("fragment f{n} on Query {{ ...f{0} ...f{0} }} ", n + 1)).collect();
    let lists =
        |depth| format!("{{ missions(day: {}{}) {{ id }} }}", "[".repeat(depth), "]".repeat(depth));
    let refusals = [
        (format!("{{ missions {{ id }} }}{}", " ".repeat(33_000)), "TOO_LARGE", "32768 bytes"),
        (lists(10_000), "TOO_LARGE", "256 opening brackets"),
        (lists(250), "BAD_REQUEST", "Invalid value"),
        (
            format!("{{ ...f0 }} {doubling} fragment f30 on Query {{ __typename }}"),
            "TOO_LARGE",
            "500 selections",
        ),
        ("{ ...f } fragment f on Query { ...f }".to_owned(), "TOO_LARGE", "500 selections"),
        (listings(31), "TOO_LARGE", "30 aliases"),
        (
            "{ __schema { types { possibleTypes { interfaces { fields { name } } } } } }"
                .to_owned(),
            "TOO_LARGE",
            "2 nested lists",
        ),
        (nested(20), "BAD_REQUEST", "nested too deep"),
        (listings(10), "BAD_REQUEST", "too complex"),
        ("{ missions {".to_owned(), "BAD_REQUEST", "expected"),
        (r#"{ missions(userId: "7") { id } }"#.to_owned(), "BAD_REQUEST", "Unknown argument"),
    ];
    for (query, code, cause) in &refusals {
        let reply = user.ask(query).await;
        assert!(reply.code() == *code && reply.message().contains(cause), "{cause}: {reply:?}");
    }
    for body in ["", "query", "{", &json!([{ "query": "{ __typename }" }]).to_string()] {
        let reply = user.post(body.to_owned()).await;
        assert_eq!((reply.status, reply.code()), (400, "BAD_REQUEST"), "{body}");
    }
    let controls = world.stack.aws.resource("control");
    let calls = world.stack.proxy.calls();
    assert!(
        calls
            .iter()
            .filter(|call| call.caller == "api")
            .all(|call| call.body["TableName"] == controls)
    );

    world.app.guest().ask(&nested(18)).await.data();
    assert_eq!(world.app.guest().ask(&listings(9)).await.data()["m8"][0]["id"], "open_app");
}
