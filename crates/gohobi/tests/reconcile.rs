use std::{fs, process::Command};

use mocks::{levelplay, max, reports::Impression};
use serde_json::{Value, json};

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
    result: Option<String>,
}

impl Run {
    fn rows(&self) -> Vec<&str> {
        self.result.as_ref().expect(&self.stderr).lines().skip(1).collect()
    }
}

fn reconcile(files: &[(&str, &[u8])], arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_gohobi"))
        .args(["reconcile", "--claims", "claims", "--out", "result.csv"])
        .args(arguments.split(' '))
        .current_dir(&folder)
        .env_clear()
        .output()
        .unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        result: fs::read_to_string(folder.path().join("result.csv")).ok(),
    }
}

fn against(claims: &str, report: &str, arguments: &str) -> Run {
    let files = [("claims", claims.as_bytes()), ("report", report.as_bytes())];
    reconcile(&files, format!("--report report {arguments}").trim())
}

/// `time` is a day of December 2026 and a time in Tokyo.
fn claim(user: impl Into<Value>, mission: &str, time: &str) -> String {
    let at = format!("2026-12-{time}+09:00");
    json!({ "user_id": user.into(), "mission_id": mission, "acquired_at": at }).to_string() + "\n"
}

fn view(user: impl ToString, time: &str) -> Impression {
    Impression::rewarded(user, format!("2026-12-{time}+09:00").parse().unwrap())
}

#[test]
fn each_reward_gets_a_row_and_a_reason() {
    let claims = [
        claim(42, "open_app", "10T09:30:00"),
        claim("42", "open_app", "10T09:30:00"),
        claim(42, "check_feature", "10T09:30:00"),
        claim("042", "open_app", "10T09:30:00"),
        claim("=1+1", "purchase_10", "10T09:30:00"),
        claim(7, "not_in_the_catalog", "10T09:30:00"),
    ];
    let max =
        max::report(&[view(42, "10T08:30:00"), view(7, "10T09:35:01"), view("", "10T09:00:00")]);
    let levelplay =
        levelplay::gzip(levelplay::report(&[view(42, "10T08:30:00"), view("=1+1", "10T09:35:00")]));
    let claims = claims.concat();
    let files =
        [("claims", claims.as_bytes()), ("a.csv", max.as_bytes()), ("b.csv.gz", &levelplay)];
    let run = reconcile(&files, "--report a.csv --report b.csv.gz --json");
    assert_eq!(
        run.result.unwrap(),
        "user_id,mission_id,status,reason,period,acquired_at,viewed_at\n\
         42,check_feature,CONFIRMED,,2026-12-10,2026-12-10T09:30:00+09:00,2026-12-10T08:30:00+09:00\n\
         42,open_app,SKIPPED,views_spent,2026-12-10,2026-12-10T09:30:00+09:00,\n\
         042,open_app,SKIPPED,no_views,2026-12-10,2026-12-10T09:30:00+09:00,\n\
         '=1+1,purchase_10,CONFIRMED,,once,2026-12-10T09:30:00+09:00,2026-12-10T09:35:00+09:00\n\
         7,not_in_the_catalog,SKIPPED,outside_window,2026-12-10,2026-12-10T09:30:00+09:00,\n"
    );
    let summary: Value = serde_json::from_str(&run.stdout).unwrap();
    let figures = ["/claims", "/rewards", "/confirmed", "/skipped", "/report_rows/no_user_id"];
    assert_eq!(figures.map(|at| summary.pointer(at).unwrap().as_u64().unwrap()), [6, 5, 2, 3, 1]);
    assert_eq!(run.code, 0);
}

#[test]
fn one_view_pays_once_across_midnight_and_a_second_attempt_counts() {
    let claims = [
        claim(1, "open_app", "11T00:00:10"),
        claim(1, "open_app", "10T23:59:55"),
        claim(2, "open_app", "10T09:00:00"),
        claim(2, "open_app", "10T15:00:00"),
    ];
    let run = against(
        &claims.concat(),
        &max::report(&[view(1, "10T23:59:50"), view(2, "10T14:59:00")]),
        "",
    );
    let statuses: Vec<_> =
        run.rows().iter().map(|row| row.split(",2026").next().unwrap()).collect();
    assert_eq!(
        statuses,
        ["1,open_app,CONFIRMED,", "1,open_app,SKIPPED,views_spent", "2,open_app,CONFIRMED,"]
    );
}

#[test]
fn a_day_of_many_blocks_keeps_its_order() {
    let users = 0..9_000;
    let missions = ["open_app", "check_feature"];
    let claims = missions
        .map(|id| users.clone().map(|user| claim(user, id, "10T09:30:00")).collect::<String>());
    let views: Vec<_> = users.clone().rev().map(|user| view(user, "10T09:29:00")).collect();
    let run = against(&claims.concat(), &max::report(&views), "");
    let expected = users.flat_map(|user| {
        [format!("{user},check_feature,CONFIRMED,"), format!("{user},open_app,SKIPPED,views_spent")]
    });
    assert!(run.rows().iter().map(|row| row.split(",2026").next().unwrap()).eq(expected));
}

#[test]
fn a_total_pays_that_many_rewards_however_often_its_file_is_named() {
    let claims = ["a", "b", "c"].map(|mission| claim(1, mission, "10T12:00:00")).concat();
    let totals = levelplay::totals_report(&[view(1, "10T20:00:00"), view(1, "10T21:00:00")]);
    assert_eq!(against(&claims, &totals, "").code, 2);
    let run = against(&claims, &totals, "--report ./report --date 2026-12-10");
    let viewed: Vec<_> = run.rows().iter().map(|row| row.rsplit(',').next().unwrap()).collect();
    assert_eq!(viewed, ["2026-12-10", "2026-12-10", ""]);
}

#[test]
fn a_configuration_gives_the_window_and_the_columns() {
    let config = "[rewards]\nwindow_before_seconds = 7200\n\
                  [[sources]]\nname = 'own'\nkind = 'csv'\nurl = 's3://ads/{date}.csv'\n\
                  columns = { user_id = 'member', time = 'shown', time_zone = 'Asia/Tokyo' }\n";
    let files = [
        ("claims", "User ID;Mission ID;Acquired At\n042;open_app;2026-12-10T09:30:00+09:00\n"),
        ("report", "shown,member\n2026/12/10 7:30:00,042\n"),
        ("gohobi.toml", config),
    ];
    let files = files.map(|(name, text)| (name, text.as_bytes()));
    let run = reconcile(&files, "--report report --config gohobi.toml --source own");
    assert!(run.rows()[0].starts_with("042,open_app,CONFIRMED,"));
}

#[test]
fn a_bad_claim_is_named_and_the_rest_are_settled() {
    let claims = claim(1, "open_app", "10T09:30:00") + "{\"user_id\": 2}\n";
    let run = against(&claims, &max::report(&[view(1, "10T09:29:00")]), "");
    assert_eq!((run.code, run.rows().len()), (3, 1));
    assert_eq!(run.stderr, "claims, line 2: missing field `mission_id`\n");
}

#[test]
fn a_bad_report_gives_no_result() {
    let claims = claim(1, "open_app", "10T09:30:00");
    let report = max::report(&[view(1, "10T09:29:00"), view(2, "10T09:29:00")]);
    for (report, message) in [
        (&report[..report.len() - 30], "report, line 3: the row has 12 field(s)"),
        (&report.replace("User ID", "Member"), "report, line 1: the column `User ID` is missing"),
        (&max::report(&[]), "the reports have no rows"),
    ] {
        let run = against(&claims, report, "");
        assert!(run.stderr.contains(message), "{}", run.stderr);
        assert_eq!((run.code, run.result), (2, None));
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let run = reconcile(&[("claims", b""), ("result.csv", b"a report")], "--report result.csv");
    assert_eq!((run.code, run.result.as_deref()), (2, Some("a report")));
}
