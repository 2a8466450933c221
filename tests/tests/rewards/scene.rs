//! A stack, and the few verbs that every test needs.

use std::ops::Deref;

pub use e2e::APP;
use e2e::{Output, Stack};
use jiff::{Timestamp, civil::Date};
use mocks::{
    max,
    reports::{Impression, ReportServer},
};
use serde_json::{Value, json};

pub const DAY: &str = "2026-12-10";
pub const NEXT_DAY: &str = "2026-12-11";

pub struct Scene(Stack);

impl Deref for Scene {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.0
    }
}

/// A time on Japan's clocks, such as `09:30:00`.
pub fn at(day: &str, time: &str) -> Timestamp {
    format!("{day}T{time}+09:00").parse().unwrap()
}

pub fn date(day: &str) -> Date {
    day.parse().unwrap()
}

pub fn claim(user: impl ToString, mission: &str, at: Timestamp) -> Value {
    json!({ "user_id": user.to_string(), "mission_id": mission, "acquired_at": at })
}

pub fn view(user: impl ToString, at: Timestamp) -> Impression {
    Impression::rewarded(user, at)
}

/// A row that makes a report non-empty, and shows no view.
pub fn banner() -> Impression {
    Impression::banner("someone", at(DAY, "12:00:00"))
}

/// Users `0..users` each claim `open_app` at noon.
pub fn crowd(day: &str, users: usize) -> Vec<Value> {
    (0..users).map(|user| claim(user, "open_app", at(day, "12:00:00"))).collect()
}

/// The views of the first `users` of a crowd.
pub fn views_of_crowd(day: &str, users: usize) -> Vec<Impression> {
    (0..users).map(|user| view(user, at(day, "11:59:30"))).collect()
}

impl Scene {
    /// Two shards keep most tests quick.
    pub async fn new() -> Self {
        Self::configured("").await
    }

    /// `settings` continues the `[rewards]` table.
    pub async fn configured(settings: &str) -> Self {
        let scene = Self::unconfigured().await;
        scene.configure(settings).await;
        scene
    }

    pub async fn unconfigured() -> Self {
        Self(Stack::deploy().await)
    }

    pub async fn configure(&self, settings: &str) {
        self.push_config(&format!("[rewards]\nshards = 2\n{settings}")).await;
    }

    /// A stack whose one source is a mock MAX.
    pub async fn with_max() -> (Self, ReportServer) {
        let (scene, server) = (Self::unconfigured().await, ReportServer::start().await.unwrap());
        scene.configure(&scene.max_source("android", &server).await).await;
        (scene, server)
    }

    pub async fn claim(&self, claims: impl IntoIterator<Item = Value>) {
        self.send("claims", claims).await;
        self.drained("claims").await;
    }

    /// Runs a command line that has no quoted arguments.
    pub async fn run(&self, line: &str) -> Output {
        self.gohobi(&line.split_whitespace().collect::<Vec<_>>()).await
    }

    /// Settles from the configured sources, or from an earlier upload.
    pub async fn settle(&self, day: &str) -> Output {
        self.run(&format!("settle --json --date {day}")).await
    }

    pub fn report(&self, impressions: &[Impression]) -> String {
        self.file(&format!("report-{}.csv", fastrand::u64(..)), max::report(impressions))
    }

    pub async fn settle_with(&self, day: &str, impressions: &[Impression]) -> Output {
        self.run(&format!("settle --json --date {day} --report {}", self.report(impressions))).await
    }

    pub async fn wallet(&self, user: impl ToString) -> Value {
        self.gohobi(&["wallet", "--json", "--", &user.to_string()]).await.exits(0).json()
    }

    /// The statuses of a user's rewards, by period and then mission.
    pub async fn statuses(&self, user: impl ToString) -> Vec<String> {
        let wallet = self.wallet(user).await;
        let rewards = wallet["rewards"].as_array().unwrap().iter();
        rewards.map(|reward| reward["status"].as_str().unwrap().to_owned()).collect()
    }

    /// The audit is clean, and finds exactly this many coins.
    pub async fn holds(&self, coins: usize) {
        assert_eq!(self.run("audit --json").await.exits(0).json()["coins"], coins);
    }
}

/// The confirmed, skipped and pending counts of the day that a run was for.
#[track_caller]
pub fn counts(run: &Output) -> [u64; 3] {
    let tally = &own_day(run)["tally"];
    ["confirmed", "skipped", "pending"].map(|status| tally[status].as_u64().unwrap())
}

#[track_caller]
pub fn own_day(run: &Output) -> Value {
    let summary = run.json();
    summary["days"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["day"] == summary["date"])
        .unwrap()
        .clone()
}
