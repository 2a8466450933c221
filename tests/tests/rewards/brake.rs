use crate::scene::*;

#[tokio::test]
async fn the_brake_trips_and_a_rerun_does_not_slip_past_it() {
    let scene = Scene::new().await;
    scene.claim(crowd(DAY, 120)).await;
    // After the first run only 90 are pending, which alone would be too few to judge.
    let first = scene.settle_with(DAY, &views_of_crowd(DAY, 30)).await.exits(3);
    assert!(own_day(&first)["ending"]["judged"]["braked"].is_object());
    assert_eq!(counts(&first), [30, 0, 90]);
    assert_eq!(counts(&scene.settle(DAY).await.exits(3)), [30, 0, 90]);
    assert!(scene.logs().await.iter().any(|line| line.contains(r#""DaysHeld":1"#)));

    assert_eq!(
        counts(&scene.settle_with(DAY, &views_of_crowd(DAY, 110)).await.exits(0)),
        [110, 10, 0]
    );
    scene.holds(110).await;
}

#[tokio::test]
async fn a_fall_from_recent_days_trips_it_and_a_held_day_does_not_lower_the_bar() {
    let scene = Scene::configured("[rewards.brake]\nmin_rewards = 10").await;
    for (day, with_views, exit) in [("2026-12-09", 10, 0), (DAY, 6, 3), (NEXT_DAY, 7, 3)] {
        scene.claim(crowd(day, 10)).await;
        scene.settle_with(day, &views_of_crowd(day, with_views)).await.exits(exit);
    }
    scene.holds(23).await;
}

#[tokio::test]
async fn one_broken_platform_trips_it_and_an_operator_decides() {
    let scene = Scene::configured("[rewards.brake]\nmin_rewards = 4").await;
    for day in [DAY, NEXT_DAY] {
        let mut claims = crowd(day, 20);
        for (user, claim) in claims.iter_mut().enumerate() {
            claim["platform"] = if user < 16 { "android" } else { "iOS" }.into();
        }
        scene.claim(claims).await;
        let run = scene.settle_with(day, &views_of_crowd(day, 16)).await.exits(3);
        assert_eq!(own_day(&run)["ending"]["judged"]["braked"]["platform"], "ios");
    }
    let release = async |how| {
        scene.run(&format!("release --json --operator support --date {how}")).await.exits(0)
    };
    assert_eq!(counts(&release(format!("{DAY} --skip")).await), [16, 4, 0]);
    assert_eq!(counts(&release(format!("{NEXT_DAY} --pay")).await), [20, 0, 0]);
    release(format!("{DAY} --pay-skipped --user 19")).await;
    assert_eq!(scene.statuses(19).await, ["CONFIRMED", "CONFIRMED"]);
    assert_eq!(scene.statuses(18).await, ["SKIPPED", "CONFIRMED"]);
    scene.holds(37).await;
}

#[tokio::test]
async fn a_day_over_the_budget_pays_nothing_until_it_is_released() {
    let scene = Scene::configured("daily_budget = 3").await;
    scene.claim(crowd(DAY, 5)).await;
    scene.settle_with(DAY, &views_of_crowd(DAY, 4)).await.exits(3);
    scene.holds(0).await;
    let released =
        scene.run(&format!("release --json --operator finance --date {DAY} --over-budget")).await;
    assert_eq!(counts(&released.exits(0)), [4, 1, 0]);
    scene.holds(4).await;
}
