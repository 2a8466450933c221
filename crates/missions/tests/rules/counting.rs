use std::collections::BTreeSet;

use futures::executor::block_on;
use jiff::civil::date;
use missions::{CountingRules, LogFields, LogRecord, UserDay};
use model::Calendar;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{Memory, at, parse};

const CATALOG: &str = r#"
    [[missions]]
    id = "taps"
    title = "Tap"
    coins = 1
    target = 5
    count.daily.action = "tap"

    [[missions]]
    id = "items"
    title = "Tap new items"
    coins = 1
    target = 3
    count.daily = { action = "tap", where = { "item.age" = [0, 1] }, distinct = "item.id" }

    [[missions]]
    id = "taps.evening"
    title = "Tap this evening"
    coins = 1
    target = 5
    starts_at = 2026-12-10T18:00:00+09:00
    ends_at = 2026-12-10T21:00:00+09:00
    count.daily.action = "tap"
"#;

fn tap(time: &str) -> Value {
    json!({ "user_id": 42, "action": "tap", "occurred_at": at(time) })
}

fn with(mut record: Value, field: &str, value: Value) -> Value {
    record[field] = value;
    record
}

impl Memory {
    /// Counts at five past midnight on the 11th. Gives each record's complaint, if any.
    fn feed(&self, records: &[Value]) -> Vec<String> {
        self.feed_with(&LogFields::default(), records)
    }

    fn feed_with(&self, fields: &LogFields, records: &[Value]) -> Vec<String> {
        let rules = CountingRules::new(&parse(CATALOG).unwrap(), fields, &Calendar::default());
        // As the Cloud Run service gets them.
        let rules = serde_json::from_value(json!(rules)).unwrap();
        let records: Vec<LogRecord> = serde_json::from_value(json!(records)).unwrap();
        let outcomes = block_on(missions::record(self, &rules, &records, at("11T00:05:00")));
        let complaint = |outcome| match outcome {
            Ok(Ok(())) => String::new(),
            Ok(Err(refusal)) => format!("refused: {refusal}"),
            Err(error) => format!("failed: {error}"),
        };
        outcomes.into_iter().map(complaint).collect()
    }

    fn count(&self, day: i8, mission: &str) -> u64 {
        let day = UserDay { user: "42".parse().unwrap(), day: date(2026, 12, day) };
        self.days.borrow().get(&day).map_or(0, |marks| marks.count(&mission.parse().unwrap()))
    }
}

#[test]
fn a_record_counts_on_the_day_it_happened() {
    let store = Memory::default();
    store.feed(&[tap("10T23:59:59"), tap("11T00:00:00"), tap("11T00:00:01")]);
    assert_eq!((store.count(10, "taps"), store.count(11, "taps")), (1, 2));
}

#[test]
fn a_mission_counts_only_what_happened_while_it_was_open() {
    let store = Memory::default();
    store.feed(&["10T17:59:59", "10T18:00:00", "10T20:59:59", "10T21:00:00"].map(tap));
    assert_eq!((store.count(10, "taps.evening"), store.count(10, "taps")), (2, 4));
}

#[test]
fn a_repeat_is_known_however_it_is_spelt() {
    let store = Memory::default();
    let respelt =
        json!({ "occurred_at": "2026-12-10T09:00:00+09:00", "action": "tap", "user_id": "42" });
    store.feed(&[tap("10T09:00:00"), respelt]);
    assert_eq!(store.count(10, "taps"), 1);

    let identified = |time| with(tap(time), "record_id", json!("a"));
    store.feed(&[identified("10T10:00:00"), identified("10T10:00:07")]);
    assert_eq!(store.count(10, "taps"), 2);
}

#[test]
fn records_that_change_nothing_cost_no_write() {
    let store = Memory::default();
    let idle = [
        json!({ "action": "scroll" }),
        with(tap("10T09:00:00"), "user_id", Value::Null),
        with(tap("10T09:00:00"), "user_id", json!("")),
        with(tap("10T09:00:00"), "occurred_at", json!("2026-01-01T00:00:00Z")),
    ];
    assert_eq!(store.feed(&idle), [""; 4]);
    assert_eq!(store.calls.get(), 0);

    store.feed(&(0..60).map(|second| tap(&format!("10T09:00:{second:02}"))).collect::<Vec<_>>());
    store.feed(&[tap("10T10:00:00")]);
    assert_eq!((store.count(10, "taps"), store.writes.get()), (5, 1));
}

#[test]
fn a_bad_record_or_a_failed_write_spoils_no_other() {
    let store = Memory::default();
    let good = || tap("10T09:00:00");
    let complaints = store.feed(&[
        json!({ "event": "tap" }),
        json!({ "action": "tap" }),
        with(good(), "user_id", json!(1.5)),
        with(good(), "occurred_at", json!("2026-12-10 09:00:00")),
        tap("11T01:05:01"),
        with(good(), "user_id", json!("unreachable")),
        good(),
    ]);
    let expected = [
        "refused: `action` is missing",
        "refused: `user_id` is missing",
        "refused: `user_id` is not a user id",
        "refused: `occurred_at` is not an RFC 3339 time",
        "refused: `occurred_at` is more than an hour in the future",
        "failed: the store is down",
    ];
    for (complaint, expected) in complaints.iter().zip(expected) {
        assert!(complaint.starts_with(expected), "{complaint}");
    }
    assert_eq!((complaints[6].as_str(), store.count(10, "taps")), ("", 1));
}

#[test]
fn the_fields_can_have_other_names() {
    let store = Memory::default();
    let fields = toml::from_str("user_id = 'user.id'\naction = 'event'\noccurred_at = 'time'");
    let record = json!({ "user": { "id": 42 }, "event": "tap", "time": at("10T09:00:00") });
    store.feed_with(&fields.unwrap(), &[record]);
    assert_eq!(store.count(10, "taps"), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn repeats_order_and_batching_change_no_count(
        batches in prop::collection::vec(prop::collection::vec((0..2u8, 0..4u8, 0..3u8), 0..4), 0..5),
    ) {
        let store = Memory::default();
        let record = |&(second, id, age): &(u8, u8, u8)| {
            // Every other item has its attributes quoted.
            let age = if id % 2 == 0 { json!(age) } else { json!(age.to_string()) };
            with(tap(&format!("10T09:00:0{second}")), "item", json!({ "id": id, "age": age }))
        };
        for batch in batches.iter().chain(batches.iter().rev()) {
            store.feed(&batch.iter().map(record).collect::<Vec<_>>());
        }
        let taps: BTreeSet<_> = batches.iter().flatten().collect();
        let items: BTreeSet<_> = taps.iter().filter(|tap| tap.2 < 2).map(|tap| tap.1).collect();
        prop_assert_eq!(store.count(10, "taps"), taps.len().min(5) as u64);
        prop_assert_eq!(store.count(10, "items"), items.len().min(3) as u64);
    }
}
