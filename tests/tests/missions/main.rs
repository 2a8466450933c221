//! Missions, claims and the wallet, through the API of a deployed stack.

mod claims;
mod cumulative;
mod examples;
mod firestore;
mod limits;
mod listing;
mod progress;
mod sign_in;
mod wallet;

use e2e::{
    Stack,
    app::{App, Client},
    eventually,
};
use jiff::{Timestamp, civil::Date, tz::Offset};
use model::Calendar;
use serde_json::{Value, json};

struct World {
    stack: Stack,
    app: App,
    calendar: Calendar,
}

impl World {
    /// In a time zone where it is about noon, so that no test runs into midnight.
    async fn deploy(parameters: &[(&str, &str)]) -> Self {
        Self::deploy_in(&zone_where_the_hour_is(12), parameters).await
    }

    async fn deploy_in(zone: &str, parameters: &[(&str, &str)]) -> Self {
        let stack = Stack::deploy_with(&[&[("TimeZone", zone)], parameters].concat()).await;
        let world =
            Self { app: App::of(&stack).await, stack, calendar: Calendar::named(zone).unwrap() };
        world.configure("").await;
        world
    }

    async fn configure(&self, toml: &str) {
        let (zone, sign_in) = (self.calendar.name(), self.app.issuer.config());
        self.stack.push_config(&format!("time_zone = '{zone}'\n{sign_in}{toml}")).await;
    }

    fn today(&self) -> Date {
        self.calendar.day_of(Timestamp::now())
    }

    async fn log(&self, records: impl IntoIterator<Item = Value>) {
        self.stack.send("behaviour", records).await;
        self.stack.drained("behaviour").await;
    }

    /// Claims a mission, and waits until the claim is stored.
    async fn claim(&self, user: &Client, mission: &str) {
        assert_eq!(user.claim(mission).await.data()["claimReward"]["status"], "PENDING");
        let is_pending = async || (user.standing(mission).await[1] == "PENDING").then_some(());
        eventually("the claim to be stored", is_pending).await;
        self.stack.drained("claims").await;
    }

    /// Settles today, with a report that shows `viewer` watching an ad a moment ago.
    async fn settle_with_a_view_by(&self, viewer: &str) {
        let view = mocks::reports::Impression::rewarded(viewer, Timestamp::now());
        let report = self.stack.file("report.csv", mocks::max::report(&[view]));
        let today = self.today().to_string();
        self.stack.gohobi(&["settle", "--date", &today, "--report", &report]).await.exits(0);
    }

    async fn audit(&self) {
        self.stack.gohobi(&["audit"]).await.exits(0);
    }
}

fn zone_where_the_hour_is(hour: i8) -> String {
    let behind_utc = (Offset::UTC.to_datetime(Timestamp::now()).hour() - hour + 36) % 24 - 12;
    // These names have the sign reversed.
    format!("Etc/GMT{behind_utc:+}")
}

/// A mission that pays 1 coin, for `gohobi.toml`.
fn mission(id: &str, target: u32, count: &str) -> String {
    format!(
        "[[missions]]\nid = '{id}'\ntitle = 'Do it'\ncoins = 1\ntarget = {target}\ncount.{count}\n"
    )
}

/// It counts the action of the same name.
fn daily(id: &str, target: u32) -> String {
    mission(id, target, &format!("daily.action = '{id}'"))
}

fn record(user: &str, action: &str, at: Timestamp) -> Value {
    json!({ "user_id": user, "action": action, "occurred_at": at })
}
