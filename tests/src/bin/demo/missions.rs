//! From opening the app to spending the points, all over HTTP.

use e2e::{Stack, app::App, eventually};
use jiff::Timestamp;
use mocks::reports::Impression;
use serde_json::json;

const USER: &str = "1001";
const MISSION: &str = "view_new_items";

/// The stack's configuration must hold `app.issuer.config()`.
pub async fn play(stack: &Stack, app: &App) {
    println!("\nMissions. A guest asks the GraphQL API what there is to do:");
    let listed = app.guest().ask(r#"{ missions(language: "en") { title rewardCoins } }"#).await;
    for mission in listed.data()["missions"].as_array().into_iter().flatten() {
        let coins = mission["rewardCoins"].to_string();
        println!("  {coins:>3}  {}", mission["title"].as_str().unwrap_or_default());
    }

    let user = app.user(USER);
    let show = async |step: &str| {
        let (standing, wallet) = tokio::join!(user.standing(MISSION), user.wallet());
        let (count, status) = (&standing[0], standing[1].as_str().unwrap_or_default());
        let (coins, pending) = (&wallet["coins"], &wallet["pendingCoins"]);
        println!("  {step:<44} {count}/3 {status:<11}  coins {coins}, pending {pending}");
    };
    let view = async |items: &[u32]| {
        let record = |item| json!({ "user_id": USER, "action": "view_item", "occurred_at": Timestamp::now(), "is_new": true, "item_id": item });
        stack.send("behaviour", items.iter().map(record)).await;
        stack.drained("behaviour").await;
    };
    println!("User {USER} signs in, and their behaviour log counts towards {MISSION}:");
    view(&[1, 2, 2]).await;
    show("views two new items, one of them twice").await;
    view(&[3]).await;
    show("views a third").await;

    let ad = Impression::rewarded(USER, Timestamp::now());
    let claimed = user.claim(MISSION).await.data();
    stack.drained("claims").await;
    show("watches an ad, and claims").await;

    let day = claimed["claimReward"]["period"].as_str().unwrap_or_default();
    let report = stack.file("missions.csv", mocks::max::report(&[ad]));
    stack.gohobi(&["settle", "--date", day, "--report", &report]).await.exits(0);
    show("settlement finds the ad in the report").await;

    user.convert(1, "demo").await.data();
    show("converts the coin to points").await;
    let message =
        eventually("the points", async || stack.take_messages("points").await.pop()).await;
    println!("The shop receives, on the points queue: {message}");
}
