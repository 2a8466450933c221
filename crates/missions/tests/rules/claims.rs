use missions::{ClaimRefusal::*, Viewpoint};
use model::Calendar;

use crate::{at, parse};

const CATALOG: &str = r#"
    [[missions]]
    id = "daily"
    title = "Daily"
    coins = 1
    starts_at = 2026-12-09T12:00:00+09:00
    ends_at = 2026-12-13T00:00:00+09:00
    count.daily.action = "tap"

    [[missions]]
    id = "cumulative"
    title = "Cumulative"
    coins = 1
    ends_at = 2026-12-13T00:00:00+09:00
    count.lambda.function = "count"
"#;

#[test]
fn a_day_can_be_claimed_until_an_hour_after_it_ends() {
    let cases = [
        ("daily", None, "10T23:59:00", Ok("2026-12-10")),
        ("daily", Some("2026-12-10"), "11T00:01:00", Ok("2026-12-10")),
        ("daily", Some("2026-12-10"), "11T00:59:59", Ok("2026-12-10")),
        ("daily", Some("2026-12-10"), "11T01:00:00", Err(PeriodOver)),
        ("daily", Some("2026-12-11"), "10T23:59:59", Err(WrongPeriod)),
        ("daily", Some("once"), "10T12:00:00", Err(WrongPeriod)),
        ("daily", None, "09T11:59:59", Err(UnknownMission)),
        // Its last day has the same hour of grace as any other.
        ("daily", Some("2026-12-12"), "13T00:01:00", Ok("2026-12-12")),
        ("daily", None, "13T00:01:00", Err(Ended)),
        ("cumulative", None, "12T23:59:59", Ok("once")),
        ("cumulative", Some("once"), "13T00:00:00", Err(Ended)),
        ("cumulative", Some("2026-12-10"), "10T12:00:00", Err(WrongPeriod)),
    ];
    let catalog = parse(CATALOG).unwrap();
    for (id, period, now, expected) in cases {
        let mission = catalog.get(&id.parse().unwrap()).unwrap();
        let period = period.map(|period| period.parse().unwrap());
        let view = Viewpoint::of_claim(mission, period, &Calendar::default(), at(now));
        let claimed = view.map(|view| view.period_of(mission).to_string());
        assert_eq!(claimed, expected.map(str::to_owned), "{id} for {period:?} at {now}");
    }
}
