//! A day of claims, honest and not, settled against a MAX report.

use e2e::{APP, Stack};
use jiff::{SignedDuration, Timestamp, ToSpan, tz::Offset};
use mocks::{
    max,
    reports::{Impression, ReportServer},
};
use model::Calendar;
use serde_json::json;

pub async fn play(stack: &Stack) {
    let calendar = Calendar::default();
    let day = calendar.day_of(Timestamp::now()) - 2.days();
    let at = |hour: i64, minute: i64| {
        calendar.start_of(day) + SignedDuration::from_mins(hour * 60 + minute)
    };
    let claim = |user: u32, mission: &str, at: Timestamp| {
        json!({ "user_id": user, "mission_id": mission, "acquired_at": at }).to_string()
    };

    let network = ReportServer::start().await.expect("a free port");
    let views = [
        (101, at(8, 14)),
        (101, at(12, 29)),
        (102, at(19, 59)),
        (104, at(10, 0)),
        (105, at(21, 4)),
    ];
    // The network cuts its reports at midnight UTC, so a day in Japan needs two.
    for utc_day in [day - 1.day(), day] {
        let on_the_day =
            views.iter().filter(|(_, at)| Offset::UTC.to_datetime(*at).date() == utc_day);
        let mut rows: Vec<_> =
            on_the_day.map(|(user, at)| Impression::rewarded(user, *at)).collect();
        rows.push(Impression::banner(103, rows[0].at));
        network.publish_max(APP, "android", utc_day, max::report(&rows));
    }
    stack.push_config(&stack.max_source("android", &network).await).await;

    let messages = [
        claim(101, "open_app", at(8, 15)),
        claim(101, "purchase_10", at(12, 30)),
        claim(102, "open_app", at(20, 0)),
        claim(102, "open_app", at(20, 0)),
        claim(102, "open_app", at(20, 0)),
        claim(103, "cheer_10", at(13, 0)),
        claim(104, "open_app", at(16, 0)),
        claim(105, "open_app", at(21, 5)),
        claim(105, "check_feature", at(21, 6)),
        claim(106, "free_coins", at(9, 0)),
        r#"{"user_id": 107, "mission_id": "open_app"}"#.to_owned(),
    ];
    println!(
        "\nRewards: {} messages go to the claims queue. User 102's comes three times.",
        messages.len()
    );
    stack.send("claims", messages).await;
    stack.drained("claims").await;
    for command in [&format!("settle --date {day}"), "dead-letters list --queue claims", "audit"] {
        let output = stack.gohobi(&command.split(' ').collect::<Vec<_>>()).await.exits(0);
        print!("\n$ gohobi {command}\n{}", output.stdout);
    }
}
