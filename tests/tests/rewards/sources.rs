//! Each kind of evidence, through the deployed functions.

use aws::rewards::Bucket;
use jiff::{SignedDuration, Timestamp, ToSpan, tz::Offset};
use mocks::{
    admob::{AdMob, Reward},
    levelplay, max,
    reports::ReportServer,
};
use model::Calendar;
use rewards::settlement::Archive;

use crate::scene::*;

#[tokio::test]
async fn levelplay_pays_on_its_first_files_and_skips_only_on_the_rewrite() {
    let (scene, server) = (Scene::unconfigured().await, ReportServer::start().await.unwrap());
    let secret = scene.put_secret("levelplay", levelplay::SECRET).await;
    let source = format!(
        "[[sources]]\nname = 'lp'\nkind = 'levelplay'\napp = 'key'\nsecret = '{secret}'\nendpoint = '{}'\n",
        server.url()
    );
    let utc_day = Offset::UTC.to_datetime(Timestamp::now()).date().saturating_sub(3.days());
    let day = utc_day.to_string();
    let views = views_of_crowd(&day, 2);
    server.publish_levelplay(
        "key",
        utc_day,
        &[levelplay::report(&views[..1]), levelplay::report_v1(&views[1..])],
    );
    scene.configure(&format!("{source}final_after = '200h'")).await;
    scene.claim(crowd(&day, 3)).await;
    assert_eq!(counts(&scene.settle(&day).await.exits(3)), [2, 0, 1]);

    scene.configure(&source).await;
    assert_eq!(counts(&scene.settle(&day).await.exits(0)), [2, 1, 0]);
    scene.holds(2).await;
}

#[tokio::test]
async fn every_source_is_needed_unless_it_is_optional() {
    let (scene, server) = (Scene::unconfigured().await, ReportServer::start().await.unwrap());
    let sources =
        scene.max_source("android", &server).await + &scene.max_source("fireos", &server).await;
    server.publish_max(APP, "android", date(DAY), max::report(&views_of_crowd(DAY, 1)));
    scene.configure(&sources).await;
    scene.claim(crowd(DAY, 2)).await;
    assert_eq!(counts(&scene.settle(DAY).await.exits(3)), [1, 0, 1]);

    scene.configure(&format!("{sources}optional = true")).await;
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [1, 1, 0]);
    scene.holds(1).await;
}

#[tokio::test]
async fn any_csv_is_read_from_s3_or_the_web_through_its_mapping() {
    let (scene, server) = (Scene::unconfigured().await, ReportServer::start().await.unwrap());
    let theirs = scene.aws.resource("ads");
    scene.update(&[("SourceBucket", &theirs)]).await;
    scene.aws.s3().create_bucket().bucket(&theirs).send().await.unwrap();
    let row = |user| format!("who;when;kind\n{user};2026-12-10 02:59:30;video\n");
    Bucket::named(&scene.aws, &theirs)
        .put("2026/12/10.csv.gz", levelplay::gzip(row(0)))
        .await
        .unwrap();
    server.publish_file("2026-12-10.csv", row(1));
    let source = |name: &str, url: String| {
        let columns = "{ user_id = 'who', time = 'when', format = 'kind', rewarded = ['video'] }";
        format!("[[sources]]\nname = '{name}'\nkind = 'csv'\nurl = '{url}'\ncolumns = {columns}\n")
    };
    let in_s3 = source("s3", format!("s3://{theirs}/{{yyyy}}/{{mm}}/{{dd}}.csv.gz"));
    scene
        .configure(&(in_s3 + &source("web", format!("{}/files/{{date}}.csv", server.url()))))
        .await;
    scene.claim(crowd(DAY, 3)).await;
    assert_eq!(counts(&scene.settle(DAY).await.exits(0)), [2, 1, 0]);
    scene.holds(2).await;
}

#[tokio::test]
async fn a_total_of_two_pays_two_rewards_across_both_days_that_it_touches() {
    let scene = Scene::new().await;
    // All three are within the UTC day 2026-12-10.
    let times = [at(DAY, "12:00:00"), at(NEXT_DAY, "01:00:00"), at(NEXT_DAY, "05:00:00")];
    let missions = ["open_app", "check_feature", "open_app"];
    scene
        .claim(missions.into_iter().zip(times).map(|(mission, time)| claim(1, mission, time)))
        .await;
    let totals = scene.file(
        "totals.csv",
        levelplay::totals_report(&[view(1, times[0]), view(1, times[1]), banner()]),
    );
    scene.run(&format!("settle --date {DAY} --report {totals}")).await.exits(2);
    for day in [DAY, NEXT_DAY] {
        scene.run(&format!("settle --date {day} --totals {DAY}={totals}")).await.exits(0);
    }
    assert_eq!(scene.statuses(1).await, ["CONFIRMED", "CONFIRMED", "SKIPPED"]);
    scene.holds(2).await;
}

#[tokio::test]
async fn only_a_genuine_admob_callback_pays_and_only_once() {
    let (scene, admob) = (Scene::unconfigured().await, AdMob::start().await.unwrap());
    let keys = admob.keys_url();
    scene
        .configure(&format!(
            "[[sources]]\nname = 'admob'\nkind = 'admob'\nad_units = ['555']\nendpoint = '{keys}'"
        ))
        .await;
    let day =
        Calendar::default().day_of(Timestamp::now() - SignedDuration::from_hours(72)).to_string();
    let seen = at(&day, "11:59:30");
    let genuine = admob.callback(&Reward::new("555", "0", seen));
    let url =
        format!("{}/_aws/execute-api/{}/admob", scene.endpoint, scene.output("CallbackApiId"));
    for (query, status) in [
        (genuine.clone(), 200),
        (genuine.clone(), 200),
        (genuine.replace("user_id=0", "user_id=1"), 403),
        (admob.callback(&Reward::new("777", "2", seen)), 200),
        (admob.callback(&Reward::console_test("3", seen)), 200),
    ] {
        assert_eq!(reqwest::get(format!("{url}?{query}")).await.unwrap().status(), status);
    }
    let unsigned = scene.invoke("admob-callback", &e2e::sample_event("admob-callback")).await;
    assert_eq!(unsigned.unwrap()["statusCode"], 403);

    scene.claim(crowd(&day, 4).into_iter().chain([claim(0, "check_feature", seen)])).await;
    assert_eq!(counts(&scene.settle(&day).await.exits(0)), [1, 4, 0]);
    assert_eq!(scene.wallet(0).await["coins"], 1);
    scene.holds(1).await;
}
