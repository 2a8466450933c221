//! The coin rules, and the books.

use aws::{
    dynamo::{Expr, Key},
    rewards::WalletsTable,
};
use e2e::sample_event;
use jiff::{Timestamp, ToSpan};
use model::Calendar;
use rewards::{Adjustment, Bookkeeper, ExpiryMonths, Settings};
use serde_json::{Value, json};

use crate::scene::*;

impl Scene {
    /// An adjustment with a past date, under a six-month expiry.
    async fn adjust_at(&self, now: Timestamp, user: &str, coins: i64) {
        let settings = &Settings { expiry_months: Some(ExpiryMonths(6)), ..Settings::default() };
        let (user, key) = (user.parse().unwrap(), now.to_string().parse().unwrap());
        let adjustment =
            Adjustment { user, coins, key, reason: "=1+1".into(), operator: "finance".into() };
        let keeper = Bookkeeper { calendar: &Calendar::default(), settings, now };
        rewards::adjust(&WalletsTable::new(&self.aws), keeper, adjustment).await.unwrap();
    }

    async fn statement(&self, period: &str) -> Value {
        self.run(&format!("export --json --out ledger.csv {period}")).await.exits(0).json()
    }
}

fn this_month() -> String {
    format!("--month {}", Calendar::default().day_of(Timestamp::now()).strftime("%Y-%m"))
}

#[tokio::test]
async fn the_oldest_coins_are_spent_first_and_the_rest_expire() {
    let scene = Scene::new().await;
    scene.adjust_at(at("2025-01-15", "12:00:00"), "1", 100).await;
    scene.adjust_at(at("2025-02-15", "12:00:00"), "1", 50).await;
    scene.adjust_at(at("2025-03-15", "12:00:00"), "1", -120).await;
    scene.adjust_at(Timestamp::now(), "2", 5).await;
    assert_eq!(scene.wallet(1).await["coins"], 0);
    let march = scene.statement("--month 2025-03").await;
    assert_eq!([&march["opening"], &march["adjusted"], &march["closing"]], [150, -120, 30]);

    scene.invoke("do-chores", &sample_event("do-chores")).await.unwrap();
    let now = scene.statement(&this_month()).await;
    assert_eq!(
        [&now["opening"], &now["expired"], &now["adjusted"], &now["closing"]],
        [30, 30, 5, 5]
    );
    assert_eq!(scene.statement("--month 2025-03").await, march);
    let calendar = Calendar::default();
    let expiry = calendar.start_of(calendar.day_of(Timestamp::now()).first_of_month() + 7.months());
    assert_eq!(scene.wallet(2).await["next_expiry"], json!({ "coins": 5, "at": expiry }));
    scene.holds(5).await;
}

#[tokio::test]
async fn the_daily_cap_skips_what_would_pass_it() {
    let scene = Scene::configured("daily_cap_per_user = 11").await;
    let times = [("purchase_10", "09:00:00"), ("cheer_10", "11:00:00"), ("open_app", "13:00:00")];
    scene.claim(times.map(|(mission, time)| claim(1, mission, at(DAY, time)))).await;
    scene.settle_with(DAY, &times.map(|(_, time)| view(1, at(DAY, time)))).await.exits(0);
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [2, 1, 0]);
    assert_eq!(scene.wallet(1).await["rewards"][1]["reason"], "daily_cap");
    scene.holds(11).await;
}

#[tokio::test]
async fn an_import_can_be_tried_and_repeated_and_stops_a_second_payment() {
    let scene = Scene::new().await;
    scene.file("balances.csv", "Balances\n\nUser ID;Coins\n1;70\n042;5\n3;1\n3;2\n");
    scene.file("paid.csv", "user_id,mission_id,period\n1,purchase_10,\n");
    let import = async |more| {
        let run = scene
            .run(&format!("import --json --balances balances.csv --rewards paid.csv {more}"))
            .await;
        assert!(run.stderr.contains("line 7: this user has two balances"), "{run:?}");
        let counts = run.exits(2).json();
        ["new", "already_there", "refused"].map(|name| counts[name].as_u64().unwrap())
    };
    assert_eq!(import("--dry-run").await, [3, 0, 2]);
    scene.holds(0).await;
    assert_eq!(import("").await, [3, 0, 2]);
    assert_eq!(import("").await, [0, 3, 2]);

    scene.claim([claim(1, "purchase_10", at(DAY, "12:00:00"))]).await;
    scene.settle_with(DAY, &[view(1, at(DAY, "11:59:00"))]).await.exits(0);
    assert_eq!(scene.wallet("042").await["coins"], 5);
    scene.holds(75).await;
}

#[tokio::test]
async fn a_row_of_totals_is_not_imported_as_a_user() {
    let scene = Scene::new().await;
    let rows = "user_id,coins\n1,10\n2,20\n3,30\n";
    for (more, refused) in [("", 0), ("Summe,60\n", 1), ("iOS Subtotal,30\n合計,60\n", 2)] {
        scene.file("balances.csv", format!("{rows}{more}"));
        let run = scene.run("import --json --balances balances.csv").await;
        assert_eq!(run.stderr.matches("this looks like a total").count(), refused, "{run:?}");
        scene.holds(60).await;
    }
}

#[tokio::test]
async fn an_erased_user_leaves_the_totals_whole_and_is_never_paid_again() {
    let scene = Scene::new().await;
    let (claims, views) = (
        [claim("leaver", "purchase_10", at(DAY, "12:00:00"))],
        [view("leaver", at(DAY, "11:59:00"))],
    );
    scene.adjust_at(at("2025-03-15", "12:00:00"), "leaver", 4).await;
    scene.claim(claims.clone()).await;
    scene.settle_with(DAY, &views).await.exits(0);
    let march = scene.statement("--month 2025-03").await;
    assert_eq!(scene.run("user export leaver").await.exits(0).json()["wallet"]["coins"], 10);

    scene.run("user erase leaver --yes").await.exits(0);
    assert_eq!(scene.statement("--month 2025-03").await, march);
    let now = scene.statement(&this_month()).await;
    assert_eq!(
        [&now["issued"], &now["expired"], &now["adjusted"], &now["closing"]],
        [10, 4, -10, 0]
    );
    assert!(
        !std::fs::read_to_string(scene.folder().join("ledger.csv")).unwrap().contains("leaver")
    );

    scene.claim(claims).await;
    scene.settle_with(DAY, &views).await.exits(0);
    assert!(scene.statuses("leaver").await.is_empty());
    scene.holds(0).await;
}

#[tokio::test]
async fn users_text_stays_text_in_every_csv() {
    let scene = Scene::new().await;
    scene.adjust_at(Timestamp::now(), "=1+1", 3).await;
    scene.claim([claim("=1+1", "open_app", at(DAY, "12:00:00"))]).await;
    scene
        .run(&format!(
            "settle --date {DAY} --out result.csv --report {}",
            scene.report(&[banner()])
        ))
        .await
        .exits(0);
    scene.statement(&this_month()).await;
    for name in ["result.csv", "ledger.csv"] {
        let text = std::fs::read_to_string(scene.folder().join(name)).unwrap();
        assert!(text.contains("'=1+1") && !text.replace("'=", "").contains('='), "{text}");
    }
}

#[tokio::test]
async fn audit_fails_on_a_balance_that_was_tampered_with() {
    let scene = Scene::new().await;
    scene.adjust_at(Timestamp::now(), "1", 3).await;
    let table = scene.aws.table("wallets");
    let richer =
        Expr::new("SET #data = :data").with(":data", r#"{"user":"1","lots":[{"coins":300}]}"#);
    assert!(table.apply(table.update(Key::new("1", "wallet"), richer)).await.unwrap().applied());
    let audit = scene.run("audit").await.exits(1).stdout;
    assert!(audit.contains("user 1: the balance is 300, and the ledger adds up to 3"), "{audit}");
}
