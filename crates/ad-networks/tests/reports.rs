use ad_networks::{Reading, RowCounts, Sink, read_report};
use jiff::{Timestamp, civil::Date};
use mocks::{levelplay, max, reports::Impression};

const DAY: Date = Date::constant(2026, 12, 10);
const NOON: Timestamp = Timestamp::constant(1_796_904_000, 750_000_000);

#[derive(Default)]
struct Seen(Vec<String>);

impl Sink for Seen {
    fn view(&mut self, user: &str, second: i64) {
        self.0.push(format!("{user} at noon{:+}", second - NOON.as_second()));
    }

    fn total(&mut self, user: &str, day: Date, views: u32) {
        self.0.push(format!("{user} on {day} x{views}"));
    }
}

fn read(file: impl AsRef<[u8]>, reading: &Reading) -> Result<(Vec<String>, RowCounts), String> {
    let mut sinks = [Seen::default()];
    let counts = read_report("r.csv", file.as_ref(), reading, &mut sinks);
    let [Seen(seen)] = sinks;
    counts.map(|counts| (seen, counts)).map_err(|error| error.to_string())
}

fn sample() -> [Impression; 4] {
    let rewarded = |user| Impression::rewarded(user, NOON);
    [rewarded("042"), Impression::banner("7", NOON), rewarded(""), rewarded("a,\"b")]
}

fn mapped(columns: &str) -> Reading {
    Reading { columns: Some(toml::from_str(columns).unwrap()), ..Reading::default() }
}

#[test]
fn each_real_layout_is_known_by_its_header() {
    let counts = RowCounts { rewarded: 2, other_format: 1, no_user_id: 1, ..RowCounts::default() };
    for layout in [max::report, levelplay::report, levelplay::report_v1] {
        let text = layout(&sample());
        for file in [levelplay::gzip(&text), text.into_bytes()] {
            let views = vec!["042 at noon+0".into(), "a,\"b at noon+0".into()];
            assert_eq!(read(file, &Reading::default()), Ok((views, counts)));
        }
    }
}

#[test]
fn an_empty_report_has_no_rows() {
    for file in [String::new(), max::report(&[])] {
        assert_eq!(read(file, &Reading::default()).unwrap().1.rows(), 0);
    }
}

#[test]
fn a_missing_column_is_named() {
    for column in ["Date", "Ad Format", "User ID"] {
        let file = format!("Daily report\n{}", max::report(&sample()).replacen(column, "Other", 1));
        let error = read(file, &Reading::default()).unwrap_err();
        assert_eq!(error, format!("r.csv, line 2: the column `{column}` is missing"));
    }
    assert!(read("user_id,when\n", &Reading::default()).unwrap_err().contains("neither MAX's nor"));
}

#[test]
fn filters_count_what_they_leave_out() {
    let counts = |reading| read(max::report(&sample()), &reading).unwrap().1;
    let units = |unit: &str| Reading { ad_units: vec![unit.into()], ..Reading::default() };
    assert_eq!(counts(units(Impression::REWARDED_AD_UNIT)).rewarded, 2);
    assert_eq!(counts(units("another")).other_ad_unit, 3);
    assert_eq!(
        counts(Reading { placements: vec!["shop".into()], ..Reading::default() }).other_placement,
        3
    );
    let error = read(levelplay::report(&sample()), &units("another")).unwrap_err();
    assert!(error.contains("`mediation_ad_unit_id` is missing"), "{error}");
}

#[test]
fn totals_need_their_date_and_a_way_to_tell_banners() {
    let dated = Reading { day: Some(DAY), ..Reading::default() };
    let expected = ["042 on 2026-12-10 x1", "a,\"b on 2026-12-10 x1"];
    let file = levelplay::totals_report(&sample());
    assert_eq!(read(&file, &dated).unwrap().0, expected);
    assert!(read(&file, &Reading::default()).unwrap_err().contains("date must be given"));

    let file = max::totals_report(&sample());
    assert!(read(&file, &dated).unwrap_err().contains("banners would count"));
    let listed = Reading { ad_units: vec![Impression::REWARDED_AD_UNIT.into()], ..dated };
    assert_eq!(read(&file, &listed).unwrap().0, expected);
}

#[test]
fn any_csv_reads_through_a_mapping() {
    let reading = mapped(
        r#"user_id = "会員"
           time = "shown at"
           format = "type"
           rewarded = ["動画"]
           time_zone = "Asia/Tokyo""#,
    );
    let file = "Type;会員;Shown At\n動画;1;2026/12/10 21:00:05\nバナー;2;\n動画;3;1796904007000\n";
    assert_eq!(read(file, &reading).unwrap().0, ["1 at noon+5", "3 at noon+7"]);
}

#[test]
fn spreadsheet_damage_is_an_error_with_its_line() {
    let error = |file: String| read(file, &Reading::default()).unwrap_err();
    let clean = max::report(&sample());
    assert!(
        error(clean.replace("042", "1.23E+11")).starts_with("r.csv, line 2: the id `1.23E+11`")
    );
    let minutes = error(clean.replace("2026-12-10 12:00:00.750", "2026/12/10 12:00"));
    assert!(minutes.starts_with("r.csv, line 2: the time `2026/12/10 12:00` has lost its seconds"));
    let shift_jis = b"Date,Ad Format,User ID\n2026-12-10 12:00:00,REWARD,\x91\xbe\n";
    assert!(read(shift_jis, &Reading::default()).unwrap_err().contains("save the file as UTF-8"));
}

#[test]
fn no_user_id_holds_up_a_networks_own_file() {
    let imitation = format!(",,,,\n{},,,,,,,,,,", max::report(&sample()));
    let users =
        ["1.23E+11", "=1+1", "\"", &"x".repeat(8192), "a\nb", &"a\r".repeat(99), &imitation];
    let mut file = max::report(&users.map(|user| Impression::rewarded(user, NOON))).into_bytes();
    file.extend(b"2026-12-10 12:00:00,,,,REWARD,,,,,,\xff,,,,\n");
    let (_, counts) = read(file, &Reading { verbatim: true, ..Reading::default() }).unwrap();
    assert_eq!(
        counts,
        RowCounts { rewarded: 3, unusable_user_id: 4, rows_in_text: 1, ..RowCounts::default() }
    );
}
