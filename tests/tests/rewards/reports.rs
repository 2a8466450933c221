//! Missing evidence never skips a reward.

use e2e::eventually;
use jiff::{SignedDuration, Timestamp, tz::Offset};
use mocks::{
    levelplay, max,
    reports::{Fault, ReportServer},
};
use model::Calendar;

use crate::scene::*;

#[tokio::test]
async fn a_late_failed_truncated_or_empty_report_skips_nobody() {
    let (scene, server) = Scene::with_max().await;
    // Japan's morning is in the UTC day before.
    scene.claim(crowd(DAY, 2).into_iter().chain([claim(9, "open_app", at(DAY, "07:00:00"))])).await;
    server.publish_max(
        APP,
        "android",
        date("2026-12-09"),
        max::report(&[view(9, at(DAY, "06:59:00"))]),
    );
    let publish = |report: &[u8]| server.publish_max(APP, "android", date(DAY), report.to_vec());
    let waits_because = async |cause: &str| {
        let run = scene.settle(DAY).await.exits(3);
        assert_eq!(counts(&run), [1, 0, 2]);
        assert!(own_day(&run)["ending"].to_string().contains(cause), "{run:?}");
    };
    let whole = max::report(&[banner(), view(0, at(DAY, "11:59:30"))]);

    waits_because("not_published").await;
    publish(max::report(&[]).as_bytes());
    waits_because("empty").await;
    publish(&whole.as_bytes()[..whole.len() - 60]);
    waits_because("line 3").await;
    let zipped = levelplay::gzip(&whole);
    publish(&zipped[..zipped.len() - 12]);
    waits_because("gzip").await;
    publish(whole.replace("User ID", "Player").as_bytes());
    waits_because("line 1").await;
    publish(whole.as_bytes());
    server.inject(Fault::ApiDown, usize::MAX);
    waits_because("503").await;
    assert!(scene.logs().await.iter().any(|line| line.contains(r#""DaysOverdue":1"#)));

    server.clear_faults();
    server.inject(Fault::CutAfter(100), 1);
    server.inject(Fault::ExpiredLink, 1);
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [2, 1, 0]);
    scene.holds(2).await;
}

#[tokio::test]
async fn a_bad_or_empty_upload_skips_nobody() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 2)).await;
    assert_eq!(counts(&scene.settle(DAY).await.exits(3)), [0, 0, 2]);

    let unreadable = max::report(&views_of_crowd(DAY, 2)).replacen("2026-12-10", "soon", 1);
    let refused = scene
        .run(&format!("settle --date {DAY} --report {}", scene.file("bad.csv", unreadable)))
        .await;
    let refused = refused.exits(2).stderr;
    assert!(["bad.csv", "line 2", "soon"].iter().all(|part| refused.contains(part)), "{refused}");

    let (good, empty) = (scene.report(&views_of_crowd(DAY, 1)), scene.report(&[]));
    let run =
        scene.run(&format!("settle --json --date {DAY} --report {good} --report {empty}")).await;
    assert_eq!(counts(&run.exits(3)), [1, 0, 1]);
    scene.holds(1).await;
}

#[tokio::test]
async fn a_revised_report_pays_only_what_was_skipped() {
    let (scene, server) = Scene::with_max().await;
    scene.claim(crowd(DAY, 3)).await;
    let views = views_of_crowd(DAY, 2);
    server.publish_max(APP, "android", date(DAY), max::report(&views[..1]));
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [1, 2, 0]);

    // The revision drops the view that has paid, and adds another.
    server.publish_max(APP, "android", date(DAY), max::report(&views[1..]));
    let rerun = scene.settle(DAY).await.exits(0);
    assert_eq!(counts(&rerun), [2, 1, 0]);
    assert_eq!(own_day(&rerun)["tally"]["new_coins"], 1);
    scene.holds(2).await;
}

#[tokio::test]
async fn a_dry_run_changes_nothing_and_leaves_no_evidence() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 2)).await;
    let report = scene.report(&views_of_crowd(DAY, 1));
    let run = scene.run(&format!("settle --json --dry-run --date {DAY} --report {report}")).await;
    assert_eq!(counts(&run.exits(0)), [1, 1, 0]);
    assert_eq!(counts(&scene.settle(DAY).await.exits(3)), [0, 0, 2]);
    scene.holds(0).await;
}

#[tokio::test]
async fn a_run_waits_for_a_report_that_is_just_late() {
    let (scene, server) = (Scene::unconfigured().await, ReportServer::start().await.unwrap());
    let utc_day = Offset::UTC.to_datetime(Timestamp::now()).date().yesterday().unwrap();
    let utc_midnight = Offset::UTC.to_timestamp(utc_day.tomorrow().unwrap().into()).unwrap();
    let claimed_at = utc_midnight - SignedDuration::from_hours(20);
    let due_s = Timestamp::now().duration_since(utc_midnight).as_secs();
    let source = scene.max_source("android", &server).await;
    scene
        .configure(&format!(
            "retry_seconds = 1\n{source}due_after = '{due_s}s'\nfinal_after = '{due_s}s'"
        ))
        .await;
    scene.claim([1, 2].map(|user| claim(user, "open_app", claimed_at))).await;

    let first_round =
        scene.settle(&Calendar::default().day_of(claimed_at).to_string()).await.exits(3);
    assert!(first_round.json()["retry_at"].is_string());
    server.publish_max(APP, "android", utc_day, max::report(&[view(1, claimed_at)]));
    for (user, status) in [(1, "CONFIRMED"), (2, "SKIPPED")] {
        eventually(status, async || (scene.statuses(user).await == [status]).then_some(())).await;
    }
    scene.holds(1).await;
}

#[tokio::test]
async fn an_upload_made_during_its_day_does_not_judge_later_claims() {
    let scene = Scene::new().await;
    let (now, calendar) = (Timestamp::now(), Calendar::default());
    let today = calendar.day_of(now);
    let later = (now + SignedDuration::from_mins(30))
        .min(calendar.end_of(today) - SignedDuration::from_secs(1));
    if later.duration_since(now) < SignedDuration::from_mins(10) {
        return eprintln!("left out: too little of the business day remains");
    }
    scene.claim([claim(1, "open_app", now), claim(2, "open_app", later)]).await;
    assert_eq!(
        counts(&scene.settle_with(&today.to_string(), &[view(1, now)]).await.exits(3)),
        [1, 0, 1]
    );
    scene.holds(1).await;
}
