//! The examples, which use stock libraries, against a deployed stack.

use std::{env, path::Path};

use e2e::{app::Client, eventually, graphiql, repository, servers::left_out};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::World;

async fn succeeds(folder: &Path, command: &[&str]) -> bool {
    let output = Command::new(command[0]).args(&command[1..]).current_dir(folder).output().await;
    output.is_ok_and(|output| output.status.success())
}

async fn claims_and_lists(folder: &Path, command: [&str; 2]) {
    let (world, user) = (World::deploy(&[]).await, "user 1/a");
    let (stack, app) = (&world.stack, &world.app);
    let claims = format!("{}/000000000000/{}", stack.endpoint, stack.aws.resource("claims"));
    let output = (stack.command(command[0]).args([command[1], user, "open_app"]))
        .current_dir(folder)
        .env("PATH", env::var_os("PATH").unwrap())
        .env("GOHOBI_CLAIMS_QUEUE_URL", claims)
        .env("GOHOBI_API_URL", app.url("/graphql"))
        .env("GOHOBI_BACK_END_API_URL", app.url("/backend/graphql"))
        .env("GOHOBI_TOKEN", app.issuer.token(user))
        .output();
    let output = output.await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let untouched = json!({ "id": "check_feature", "currentCount": 0, "status": "IN_PROGRESS" });
    assert_eq!(listed["missions"][1], untouched);
    let is_claimed = async || (app.user(user).wallet().await["pendingCoins"] == 1).then_some(());
    eventually("the claim to be stored", is_claimed).await;
}

#[tokio::test]
async fn the_graphiql_page_is_signed_in_and_reaches_the_api() {
    let world = World::deploy(&[]).await;
    let token = world.app.issuer.token("42");
    let address = graphiql::serve(&world.app.url("/graphql"), &token).await;
    let browser = reqwest::Client::builder().no_proxy().build().unwrap();
    assert!(browser.get(&address).send().await.unwrap().text().await.unwrap().contains(&token));
    assert_eq!(Client(browser.post(address).bearer_auth(token)).wallet().await["coins"], 0);
}

#[tokio::test]
async fn in_ruby() {
    let folder = repository().join("examples/ruby");
    if !succeeds(&folder, &["ruby", "-e", "require 'aws-sdk-core'"]).await {
        return left_out("Ruby, with the gem aws-sdk-core,");
    }
    claims_and_lists(&folder, ["ruby", "back_end.rb"]).await;
}

#[tokio::test]
async fn in_typescript() {
    let folder = repository().join("examples/typescript");
    if !succeeds(&folder, &["npm", "--version"]).await {
        return left_out("npm");
    }
    let tsx = folder.join("node_modules/.bin/tsx");
    assert!(
        tsx.exists() || succeeds(&folder, &["npm", "ci", "--no-audit"]).await,
        "`npm ci` failed"
    );
    claims_and_lists(&folder, [tsx.to_str().unwrap(), "main.ts"]).await;
}

#[tokio::test]
async fn the_manuals_settings_and_queries_are_valid() {
    let manual =
        include_str!("../../../docs/missions.md").to_owned() + include_str!("../../../docs/api.md");
    let blocks = |language: &'static str| {
        let blocks: Vec<_> =
            manual.split("```").filter_map(|it| it.strip_prefix(language)).collect();
        assert!(!blocks.is_empty());
        blocks
    };
    blocks("toml\n").concat().parse::<config::Config>().unwrap();
    // A guest may do none of it, but is told so only once the query has been found valid.
    let world = World::deploy(&[]).await;
    for query in blocks("graphql\n") {
        let reply = world.app.guest().ask(query).await;
        assert!(["UNAUTHENTICATED", "FORBIDDEN"].contains(&reply.code()), "{query}{reply:?}");
    }
}
