//! What a release stored, every later one opens.
//!
//! A file in `tests/snapshots` is never edited. When a stored format changes, add one with
//! `GOHOBI_NEW_SNAPSHOT=format-2.json`.

use std::{env, fs};

use e2e::{
    Stack,
    pushes::{Pushes, event, person, record},
    repository,
};
use serde_json::json;

async fn run(stack: &Stack, line: &str) -> e2e::Output {
    let line = line.replace("FILES", &repository().join("examples/files").to_string_lossy());
    stack.gohobi(&line.split(' ').collect::<Vec<_>>()).await.exits(0)
}

async fn store_one_of_everything(stack: &Stack) {
    let pushes = Pushes::start(stack, Default::default()).await;
    stack
        .push_config(&format!("[rewards]\nshards = 2\n{}", pushes.config("spread_seconds = 0")))
        .await;
    run(stack, "claim --file FILES/claims.jsonl").await;
    run(stack, "settle --date 2026-12-10 --report FILES/max.csv").await;
    run(stack, "adjust 42 --coins 5 --reason goodwill --key ticket-1 --operator support").await;
    run(stack, "import --balances FILES/balances.csv --rewards FILES/paid.csv").await;
    run(stack, "user erase 1002 --yes").await;
    let friendship = record("friend", "42", json!({ "other_id": "7" }));
    pushes.import(person("42", json!({ "language": "en" })).into_iter().chain([friendship])).await;
    pushes.send(&event("market", "PUBLIC", "Night market")).await;
    pushes.finish("market").await;
    let now = jiff::Timestamp::now();
    stack
        .send("behaviour", [json!({ "user_id": 42, "action": "open_app", "occurred_at": now })])
        .await;
    stack.drained("behaviour").await;
}

#[tokio::test]
async fn every_snapshot_opens_whole() {
    let folder = repository().join("tests/snapshots");
    if let Ok(name) = env::var("GOHOBI_NEW_SNAPSHOT") {
        let stack = Stack::deploy().await;
        store_one_of_everything(&stack).await;
        fs::write(folder.join(name), format!("{:#}\n", stack.dump().await)).unwrap();
    }
    let snapshots: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!snapshots.is_empty());
    for snapshot in snapshots {
        let stack = Stack::deploy().await;
        stack.restore(serde_json::from_slice(&fs::read(snapshot).unwrap()).unwrap()).await;
        assert_eq!(run(&stack, "audit --json").await.json()["coins"], 266);
        let user = run(&stack, "user export 42").await.json();
        assert_eq!([&user["wallet"]["coins"], &user["wallet"]["pending_coins"]], [16, 1]);
        assert!(user["directory"].to_string().contains("token-of-42"), "{user}");
        assert!(user["progress"].to_string().contains("open_app"), "{user}");
        assert_eq!(run(&stack, "wallet 1002 --json").await.json()["erased"], true);

        // The stored evidence, roster and receipt all still do their jobs.
        let late = json!({ "user_id": 42, "mission_id": "cheer_10", "acquired_at": "2026-12-10T20:16:00+09:00" });
        stack.send("claims", [late]).await;
        stack.drained("claims").await;
        let tally =
            &run(&stack, "settle --json --date 2026-12-10").await.json()["days"][0]["tally"];
        assert_eq!(tally["reasons"], json!({ "no_views": 1, "views_spent": 2 }));
        run(&stack, "adjust 42 --coins 5 --reason goodwill --key ticket-1 --operator support")
            .await;
        assert_eq!(run(&stack, "audit --json").await.json()["coins"], 266);
    }
}
