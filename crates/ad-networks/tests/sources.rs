use ad_networks::{S3Object, Source, Sources};
use jiff::civil::Date;

const DAY: Date = Date::constant(2026, 12, 10);
const MAX: &str = "name = 'a'\nkind = 'max'\napp = 'jp.example'\nplatform = 'ios'\nsecret = 's'\n";
const CSV: &str = "name = 'c'\nkind = 'csv'\n";

fn source(text: &str) -> Result<Source, String> {
    toml::from_str(text).map_err(|error| error.message().to_owned())
}

#[test]
fn each_network_has_its_own_hours() {
    let hours = |text: &str| {
        let source = source(text).unwrap();
        format!("{} {}", source.due_at(DAY), source.final_at(DAY))
    };
    assert_eq!(hours(MAX), "2026-12-11T08:00:00Z 2026-12-11T08:00:00Z");
    assert_eq!(
        hours(&MAX.replace("max", "levelplay")),
        "2026-12-11T10:00:00Z 2026-12-12T10:00:00Z"
    );
    assert_eq!(
        hours(&format!("{MAX}due_after = '9h 30m'")),
        "2026-12-11T09:30:00Z 2026-12-11T09:30:00Z"
    );
}

#[test]
fn an_s3_address_gives_a_bucket_and_a_key() {
    let source =
        source(&format!("{CSV}url = 's3://ads/{{yyyy}}/{{mm}}{{dd}}/{{date}}.csv'")).unwrap();
    let object = S3Object { bucket: "ads".into(), key: "2026/1210/2026-12-10.csv".into() };
    assert_eq!(source.s3_object(DAY), Some(object));
}

#[test]
fn a_mistake_is_named() {
    let url = format!("{CSV}url = 's3://ads/{{date}}'\n");
    for (text, cause) in [
        (MAX.replace("'a'", "'a/b'"), "a name is"),
        (MAX.replace("ios", "web"), "`platform` is"),
        (MAX.replace("secret = 's'", ""), "`secret` is needed"),
        (format!("{MAX}totals = true"), "`ad_units` is needed"),
        (format!("{MAX}url = 's3://a/b'"), "`url` does not apply"),
        (format!("{MAX}endpoint = 'http://example.com'"), "https://"),
        (format!("{MAX}final_after = '1h'"), "`final_after` is from"),
        (format!("{MAX}from = 2026-02-01\nuntil = '2026-01-01'"), "`from` is after"),
        (format!("{CSV}url = 'https://example.com/{{mm}}{{dd}}.csv'"), "needs `{date}`"),
        (format!("{CSV}url = 'http://example.com/{{date}}.csv'"), "https://"),
        (format!("{url}columns = {{ user_id = 'u' }}"), "either `time` or `impressions`"),
        (format!("{url}columns = {{ user_id = 'u', impressions = 'n' }}"), "banners would count"),
        ("name = 'g'\nkind = 'admob'".into(), "`ad_units` is needed"),
    ] {
        let error = source(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_ad_unit_has_one_source_at_a_time() {
    let other = MAX.replace("'a'", "'b'");
    let pair = |first: String, second: String| {
        Sources::try_from(vec![source(&first).unwrap(), source(&second).unwrap()]).map(drop)
    };
    let android = other.replace("ios", "android");
    let with = |source: &str, setting: &str| format!("{source}{setting}");
    assert_eq!(pair(MAX.into(), android.clone()), Ok(()));
    assert_eq!(pair(with(MAX, "ad_units = ['1']"), with(&other, "ad_units = ['2']")), Ok(()));
    assert_eq!(
        pair(with(MAX, "until = '2026-12-09'"), with(&other, "from = '2026-12-10'")),
        Ok(())
    );

    assert_eq!(pair(MAX.into(), MAX.into()).unwrap_err(), "two sources are named `a`");
    for (first, second) in [
        (MAX.into(), with(&other, "ad_units = ['2']")),
        (with(MAX, "ad_units = ['1']"), with(&android, "ad_units = ['1']")),
        (with(MAX, "until = '2026-12-10'"), with(&other, "from = '2026-12-10'")),
    ] {
        assert!(pair(first, second).unwrap_err().contains("count twice"));
    }
}
