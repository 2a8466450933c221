use std::collections::BTreeSet;

use e2e::{
    app::{Client, Reply},
    eventually,
    proxy::Fault,
};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::World;

async fn adjust(caller: &Client, coins: i64, key: &str) -> Reply {
    let arguments = format!(
        r#"coins: {coins}, reason: "goodwill", operator: "desk-3", idempotencyKey: "{key}""#
    );
    caller.ask(&format!("mutation {{ adjustCoins({arguments}) {{ coins }} }}")).await
}

impl World {
    /// Runs the sweep that is scheduled for each minute, and empties the points queue.
    async fn sent_points(&self) -> Vec<Value> {
        self.stack.invoke("do-chores", &json!({})).await.unwrap();
        self.stack.take_messages("points").await
    }
}

#[tokio::test]
async fn fifty_conversions_at_once_neither_overdraw_nor_lose_a_coin() {
    let world = World::deploy(&[]).await;
    adjust(&world.app.back_end_for("42"), 100, "start").await.data();
    let user = world.app.user("42");
    // Forty conversions of 3 coins, ten of them sent twice. There is enough for 33.
    let keys: Vec<_> = (0..50).map(|n| format!("key-{}", n % 40)).collect();
    // As an app does, ask again with the same key after no clear answer.
    let until_answered = async |key: &String| {
        let is_clear = |reply: &Reply| reply.status == 200 && reply.code() != "UNAVAILABLE";
        eventually("an answer", async || Some(user.convert(3, key).await).filter(is_clear)).await
    };
    let replies = join_all(keys.iter().map(until_answered)).await;

    let (done, refused): (Vec<_>, Vec<_>) =
        replies.into_iter().partition(|it| it.code().is_empty());
    assert!(refused.iter().all(|reply| reply.code() == "NOT_ENOUGH_COINS"), "{refused:?}");
    let ids: BTreeSet<_> =
        done.into_iter().map(|it| it.data()["convertCoins"]["id"].to_string()).collect();
    assert_eq!((ids.len(), &user.wallet().await["coins"]), (33, &json!(1)));
    let mut sent = Vec::new();
    let sent_ids = eventually("the points to be sent", async || {
        sent.extend(world.sent_points().await);
        let sent_ids: BTreeSet<_> = sent.iter().map(|message| message["id"].to_string()).collect();
        (sent_ids.len() >= ids.len()).then_some(sent_ids)
    });
    assert_eq!(sent_ids.await, ids);
    assert!(sent.iter().all(|message| message["points"] == 3));

    let (mut lines, mut after) = (Vec::new(), Value::Null);
    loop {
        let query = format!(
            "{{ wallet {{ history(first: 10, after: {after}) {{ lines {{ coins }} next }} }} }}"
        );
        let mut page = user.ask(&query).await.data()["wallet"]["history"].take();
        lines.extend(
            page["lines"].as_array().unwrap().iter().map(|it| it["coins"].as_i64().unwrap()),
        );
        after = page["next"].take();
        if after.is_null() {
            break;
        }
    }
    assert_eq!((lines.len(), lines.iter().sum()), (34, 1));
    world.audit().await;
}

#[tokio::test]
async fn points_that_were_not_sent_go_out_later_under_the_same_id() {
    let world = World::deploy(&[]).await;
    adjust(&world.app.back_end_for("42"), 10, "start").await.data();
    let user = world.app.user("42");
    // Whatever the function does after the debit has no effect, just as if it had died.
    let mut has_debited = false;
    world.stack.proxy.inject(move |call| {
        let fault = (has_debited && call.caller == "api").then_some(Fault::Denied);
        has_debited |= call.is("api", "TransactWriteItems");
        fault
    });
    let converted = user.convert(4, "key").await.data()["convertCoins"].take();
    world.stack.proxy.heal();
    assert!(
        world.stack.proxy.calls().iter().any(|call| call.service == "sqs" && call.fault.is_some())
    );

    let sent = eventually("the points to be sent", async || world.sent_points().await.pop()).await;
    assert_eq!(
        (&sent["id"], &sent["user_id"], &sent["points"]),
        (&converted["id"], &json!("42"), &json!(4))
    );
    assert_eq!(user.convert(4, "key").await.data()["convertCoins"], converted);
    assert_eq!(user.wallet().await["coins"], 6);
    world.audit().await;
}

#[tokio::test]
async fn conversions_and_adjustments_follow_the_rules() {
    let world = World::deploy(&[]).await;
    world.configure("[rewards.conversion]\ncoins = 10\npoints = 3\nmin_coins = 20").await;
    let (user, support) = (world.app.user("42"), world.app.back_end_for("42"));
    assert_eq!(adjust(&user, 50, "start").await.code(), "FORBIDDEN");
    for _ in 0..2 {
        assert_eq!(adjust(&support, 50, "start").await.data()["adjustCoins"]["coins"], 50);
    }
    assert_eq!(adjust(&support, 51, "start").await.code(), "KEY_REUSED");
    assert_eq!(adjust(&support, -51, "more").await.code(), "NOT_ENOUGH_COINS");

    for coins in [-20, 0, 10, 25] {
        assert_eq!(user.convert(coins, "key").await.code(), "BAD_AMOUNT", "{coins}");
    }
    assert_eq!(user.convert(60, "key").await.code(), "NOT_ENOUGH_COINS");
    assert_eq!(world.app.user("7").convert(20, "key").await.code(), "NOT_ENOUGH_COINS");
    world.stack.gohobi(&["pause", "conversion"]).await.exits(0);
    assert_eq!(user.convert(20, "key").await.code(), "CONVERSION_PAUSED");
    world.stack.gohobi(&["resume", "conversion"]).await.exits(0);
    assert_eq!(user.convert(20, "key").await.data()["convertCoins"]["points"], 6);
    assert_eq!(user.convert(30, "key").await.code(), "KEY_REUSED");
    assert_eq!(user.wallet().await["coins"], 30);

    let others = world.app.user("7").ask("{ wallet { coins history { lines { coins } } } }").await;
    assert_eq!(others.data()["wallet"], json!({ "coins": 0, "history": { "lines": [] } }));
    let commits = world.stack.proxy.calls();
    assert!(commits.iter().any(|call| call.body.to_string().contains("desk-3 via arn:")));
    world.audit().await;
}
