//! The settlement report, in a real browser.

use std::{env, os::unix::fs::MetadataExt};

use jiff::ToSpan;

use crate::scene::*;

const HOSTILE: &str = "<script>document.title='run'</script>";

/// With `GOHOBI_SCREENSHOT=docs/report.png`, it also makes the README's picture.
#[tokio::test]
async fn the_report_opens_in_chromium_and_a_user_id_stays_text() {
    let scene = Scene::new().await;
    for (day, users, honest) in
        [("2026-12-07", 30, 28), ("2026-12-08", 34, 31), ("2026-12-09", 28, 27)]
    {
        scene.claim(crowd(day, users)).await;
        scene.settle_with(day, &views_of_crowd(day, honest)).await.exits(0);
    }
    let noon = at(DAY, "12:00:00");
    let mut claims = crowd(DAY, 44);
    claims.extend(
        ["open_app", "cheer_10", "purchase_10"].map(|mission| claim(HOSTILE, mission, noon)),
    );
    claims.extend(["open_app", "cheer_10"].map(|mission| claim("=1+1", mission, noon)));
    scene.claim(claims).await;
    let delays_s = [2, 9, 12, 20, 24, 28, 35, 50, 100, 400];
    let mut views: Vec<_> =
        (0..43).map(|user| view(user, noon - delays_s[user % 10].seconds())).collect();
    views.extend([view("=1+1", noon), view(43, noon - 3.hours()), banner()]);
    scene
        .run(&format!("settle --date {DAY} --html report.html --report {}", scene.report(&views)))
        .await
        .exits(0);
    scene.holds(139).await;

    let mut chromium = scene.command(env::var("GOHOBI_CHROMIUM").unwrap_or("chromium".to_owned()));
    chromium.env("PATH", env::var("PATH").unwrap()).env("HOME", scene.folder());
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    chromium.args([
        "--user-data-dir=profile",
        "--window-size=1120,900",
        "--hide-scrollbars",
        "--dump-dom",
    ]);
    chromium.args((scene.folder().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let picture = env::var("GOHOBI_SCREENSHOT").map(|path| e2e::repository().join(path));
    chromium.args(picture.map(|path| format!("--screenshot={}", path.display())));
    let Ok(opened) = chromium.arg(scene.folder().join("report.html")).output().await else {
        return e2e::servers::left_out("Chromium");
    };
    let page = String::from_utf8(opened.stdout).unwrap();
    assert!(page.contains("<title>Settlement of 2026-12-10</title>"), "{page}");
    assert!(
        page.contains("<span>&lt;script&gt;document.title='run'&lt;/script&gt;</span>"),
        "{page}"
    );
    assert!(page.contains("<span>=1+1</span>") && !page.contains("<script"), "{page}");
}
