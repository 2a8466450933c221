use missions::Text;
use model::Coins;

use crate::{at, parse};

const FIRST: &str = r#"[[missions]]
id = "first"
title = "First"
coins = 1
count.daily.action = "tap"
"#;

#[test]
fn a_campaign_sets_the_amount_from_its_start_until_its_end() {
    let campaign = r#"campaigns = [
        { coins = 5, starts_at = 2026-12-24T00:00:00+09:00, ends_at = "2026-12-25T15:00:00Z" },
    ]"#;
    let catalog = parse(&format!("{FIRST}{campaign}")).unwrap();
    let mission = catalog.iter().next().unwrap();
    let amounts = ["23T23:59:59", "24T00:00:00", "25T23:59:59", "26T00:00:00"];
    assert_eq!(amounts.map(|time| mission.coins_at(at(time))), [1, 5, 5, 1].map(Coins));
}

#[test]
fn a_mistake_is_named_with_the_line_of_its_mission_or_of_its_key() {
    let second = FIRST.replace("first", "second");
    let with = |line: &str| format!("{second}{line}");
    let counted_by = |count: &str| second.replace(r#"count.daily.action = "tap""#, count);
    let campaign =
        "{ coins = 2, starts_at = 2026-12-01T00:00:00Z, ends_at = 2026-12-03T00:00:00Z }";
    let mistakes = [
        (FIRST.to_owned(), 6, "there is already a mission `first`"),
        (second.replace("coins = 1", "coins = 0"), 6, "`coins` is from 1 to"),
        (second.replace("coins = 1", "coins = 1_000_000_001"), 6, "`coins` is from 1 to"),
        (second.replace("coins = 1", "coins = 1.5"), 9, "floating point"),
        (second.replace("second", "a/b"), 7, "only letters, digits"),
        (second.replace("First", ""), 6, "`title` is empty"),
        (with("target = 0"), 11, "nonzero"),
        (with("traget = 3"), 11, "unknown field `traget`"),
        (with("ends_at = 2026-12-10"), 11, "a time with its offset"),
        (with("ends_at = 2026-12-10T00:00:00"), 11, "a time with its offset"),
        (with("starts_at = 2026-12-10T00:00:00Z\nends_at = 2026-12-09T00:00:00Z"), 6, "after"),
        (with(&format!("campaigns = [{campaign}, {campaign}]")), 6, "two campaigns overlap"),
        (with("count.daily.where = { screen = [] }"), 6, "each value in `where`"),
        (counted_by("count.sql = { database = 'shop', query = 'SELECT 1' }"), 6, ":user_id"),
    ];
    for (mistake, line, cause) in mistakes {
        let error = parse(&format!("{FIRST}{mistake}")).unwrap_err().to_string();
        assert!(error.contains(&format!("line {line},")) && error.contains(cause), "{error}");
    }
}

#[test]
fn only_missions_that_are_open_together_share_the_limit_on_targets() {
    let early = format!("{FIRST}target = 2000\nends_at = 2026-12-10T00:00:00Z\n");
    let from = |start: &str| {
        parse(&format!("{early}{}starts_at = {start}", FIRST.replace("first", "second")))
    };
    assert!(from("2026-12-10T00:00:00Z").is_ok());
    assert!(from("2026-12-09T23:59:59Z").unwrap_err().message().contains("add up to 2001"));
}

#[test]
fn text_is_in_the_nearest_language() {
    let tags = ["en", "ja", "zh-CN", "zh-TW"];
    let text = Text::ByLanguage(tags.map(|tag| (tag.to_owned(), tag.to_owned())).into());
    assert_eq!(text.pick(&["zh-tw", "ja"]), "zh-TW");
    assert_eq!(text.pick(&["en-GB", "ja"]), "en");
    assert_eq!(text.pick(&["fr", "ja"]), "ja");
    assert_eq!(text.pick(&["fr"]), "en");
}
