//! The `[notifications]` section of `gohobi.toml`.

use jiff::{SignedDuration, Timestamp, civil::Time, tz::TimeZone};
use model::within;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::{EventType, Member, Restriction, Templates};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// People reached in one clock minute, over the whole stack, retries included.
    #[serde(deserialize_with = "within::<_, 1, 10_000_000>")]
    pub people_per_minute: u32,
    /// Device messages in one clock minute. FCM's default quota is 600,000.
    #[serde(deserialize_with = "within::<_, { Member::MAX_DEVICES as u32 }, 100_000_000>")]
    pub messages_per_minute: u32,
    /// Events that may share one minute.
    #[serde(deserialize_with = "within::<_, 1, 500>")]
    pub jobs_per_minute: u32,
    /// How long after an event is created its first push may go out.
    #[serde(deserialize_with = "within::<_, 0, 1_380>")]
    pub delay_minutes: u32,
    /// A minute's sends are spread over this many seconds; 0 sends them at once.
    #[serde(deserialize_with = "within::<_, 0, 55>")]
    pub spread_seconds: u32,
    /// Further tries for a device whose send failed.
    #[serde(deserialize_with = "within::<_, 0, 10>")]
    pub retries: u32,
    /// The least wait before a retry. It doubles with each one.
    #[serde(deserialize_with = "within::<_, 1, 3_600>")]
    pub retry_seconds: u32,
    /// A batch that no sender has finished after this long is handed out again.
    #[serde(deserialize_with = "within::<_, 20, 900>")]
    pub overdue_seconds: u32,
    /// Events one person may be told of in a day of their own time zone; 0 is no cap.
    #[serde(deserialize_with = "within::<_, 0, 1_000>")]
    pub daily_cap: u32,
    /// Hours of each person's own clock in which their push waits.
    pub quiet_hours: Option<QuietHours>,
    /// Name neither the creator nor the event in any push.
    pub private_mode: bool,
    #[serde(deserialize_with = "over_public")]
    #[schemars(with = "Option<RuleChanges>", skip_serializing)]
    pub public: Rule,
    #[serde(deserialize_with = "over_friend_only")]
    #[schemars(with = "Option<RuleChanges>", skip_serializing)]
    pub friend_only: Rule,
    pub templates: Templates,
    /// Until this is set, every push waits.
    pub fcm: Option<FcmSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            people_per_minute: 10,
            messages_per_minute: 300_000,
            jobs_per_minute: 10,
            delay_minutes: 0,
            spread_seconds: 50,
            retries: 3,
            retry_seconds: 30,
            overdue_seconds: 120,
            daily_cap: 0,
            quiet_hours: None,
            private_mode: false,
            public: Rule::public(),
            friend_only: Rule::friend_only(),
            templates: Templates::default(),
            fcm: None,
        }
    }
}

impl Settings {
    /// A private event has no rule: it goes to nobody.
    pub fn rule(&self, kind: EventType) -> Option<&Rule> {
        match kind {
            EventType::Public => Some(&self.public),
            EventType::FriendOnly => Some(&self.friend_only),
            EventType::Private => None,
        }
    }

    pub(crate) fn overdue_after(&self) -> SignedDuration {
        SignedDuration::from_secs(self.overdue_seconds.into())
    }

    /// The wait after a device's `failures`-th failure. Waits come from one doubling ladder, so
    /// that a batch's retries fall into a few groups whatever FCM asks for.
    pub(crate) fn retry_wait(&self, failures: u32, asked: SignedDuration) -> SignedDuration {
        let mut wait = SignedDuration::from_secs(self.retry_seconds.into());
        wait *= 1 << failures.saturating_sub(1);
        while wait < asked.min(SignedDuration::from_hours(24)) {
            wait *= 2;
        }
        wait
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    #[serde(alias = "HIGH")]
    High,
    #[serde(alias = "MEDIUM")]
    Medium,
    #[serde(alias = "LOW")]
    Low,
}

/// Who hears of one type of event. Blocks and a person's own setting always apply.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    pub priority: Priority,
    pub active_only: bool,
    pub seen_within_days: u32,
    pub include_dormant: bool,
    pub dormant_priority: Priority,
    pub exclude_restrictions: Vec<Restriction>,
}

impl Rule {
    fn public() -> Self {
        Self {
            priority: Priority::Medium,
            active_only: true,
            seen_within_days: 30,
            include_dormant: false,
            dormant_priority: Priority::Low,
            exclude_restrictions: vec![Restriction::Severe],
        }
    }

    fn friend_only() -> Self {
        Self {
            priority: Priority::High,
            active_only: false,
            seen_within_days: 0,
            exclude_restrictions: Vec::new(),
            ..Self::public()
        }
    }
}

/// Changes to the default rule for one type of event.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RuleChanges {
    priority: Option<Priority>,
    /// Leave out accounts that are not active.
    active_only: Option<bool>,
    /// People who have not logged in for longer are dormant; 0 makes nobody dormant.
    seen_within_days: Option<u16>,
    /// Tell dormant people too, at `dormant_priority`.
    include_dormant: Option<bool>,
    dormant_priority: Option<Priority>,
    /// Leave out people at these restriction levels.
    exclude_restrictions: Option<Vec<Restriction>>,
}

impl RuleChanges {
    fn over(self, rule: Rule) -> Rule {
        Rule {
            priority: self.priority.unwrap_or(rule.priority),
            active_only: self.active_only.unwrap_or(rule.active_only),
            seen_within_days: self.seen_within_days.map_or(rule.seen_within_days, u32::from),
            include_dormant: self.include_dormant.unwrap_or(rule.include_dormant),
            dormant_priority: self.dormant_priority.unwrap_or(rule.dormant_priority),
            exclude_restrictions: self.exclude_restrictions.unwrap_or(rule.exclude_restrictions),
        }
    }
}

fn over_public<'de, D: Deserializer<'de>>(input: D) -> Result<Rule, D::Error> {
    Ok(RuleChanges::deserialize(input)?.over(Rule::public()))
}

fn over_friend_only<'de, D: Deserializer<'de>>(input: D) -> Result<Rule, D::Error> {
    Ok(RuleChanges::deserialize(input)?.over(Rule::friend_only()))
}

/// From `from` until `until`, such as `"22:00"` to `"08:00"`. Equal times mean never.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuietHours {
    #[serde(deserialize_with = "time_of_day")]
    #[schemars(with = "String")]
    pub from: Time,
    #[serde(deserialize_with = "time_of_day")]
    #[schemars(with = "String")]
    pub until: Time,
}

impl QuietHours {
    /// When the quiet ends, if it is quiet now in `zone`.
    pub(crate) fn end(self, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let local = zone.to_datetime(now);
        let (begun, unfinished) = (local.time() >= self.from, local.time() < self.until);
        let quiet = if self.from <= self.until { begun && unfinished } else { begun || unfinished };
        if !quiet {
            return None;
        }
        let day = if unfinished { local.date() } else { local.date().tomorrow().ok()? };
        // An hour that daylight saving repeats has two ends, and the first may be past.
        let end = zone.to_ambiguous_timestamp(day.to_datetime(self.until));
        end.compatible().ok().filter(|&first| first > now).or_else(|| end.later().ok())
    }
}

fn time_of_day<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    Time::strptime("%H:%M", String::deserialize(input)?)
        .map_err(|_| de::Error::custom(r#"expected a time of day, such as "22:00""#))
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FcmSettings {
    /// `https://fcm.googleapis.com`, or a stand-in for it.
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: String,
    /// The Firebase project that the app's device tokens belong to.
    #[serde(deserialize_with = "project_id")]
    pub project_id: String,
    /// The secret that holds a service account's JSON key file.
    pub secret: String,
}

fn endpoint<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let url = String::deserialize(input)?;
    // Each request carries an access token, so plain HTTP is only for this machine.
    let is_local =
        |rest: &str| matches!(rest.split([':', '/']).next(), Some("127.0.0.1" | "localhost"));
    match url.split_once("://") {
        Some((scheme, rest))
            if scheme == "https" && !rest.is_empty() || scheme == "http" && is_local(rest) =>
        {
            Ok(url.trim_end_matches('/').into())
        }
        _ => Err(de::Error::custom("expected an address, such as https://fcm.googleapis.com")),
    }
}

fn project_id<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let id = String::deserialize(input)?;
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-.:".contains(c);
    if id.is_empty() || !id.chars().all(allowed) {
        return Err(de::Error::custom(
            "expected a project's id, such as my-app-1234, not its name",
        ));
    }
    Ok(id)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn settings(value: Value) -> Result<Settings, String> {
        serde_json::from_value(value).map_err(|error| error.to_string())
    }

    #[test]
    fn changing_part_of_a_rule_keeps_the_rest() {
        let changed = settings(json!({"friend_only": {"active_only": true}})).unwrap();
        assert_eq!(changed.friend_only, Rule { active_only: true, ..Rule::friend_only() });
    }

    #[test]
    fn mistakes_are_named() {
        let fcm = |url, id| json!({"fcm": {"endpoint": url, "project_id": id, "secret": "s"}});
        for (value, cause) in [
            (json!({"people_per_minute": 0}), "from 1 to"),
            (json!({"public": {"priorty": "low"}}), "unknown field `priorty`"),
            (json!({"quiet_hours": {"from": "10pm", "until": "8:00"}}), "time of day"),
            (fcm("fcm.googleapis.com", "app"), "an address"),
            (fcm("https://fcm.googleapis.com", "My App"), "not its name"),
        ] {
            assert!(settings(value).unwrap_err().contains(cause), "{cause}");
        }
    }

    #[test]
    fn a_retry_waits_twice_as_long_each_time_and_no_less_than_asked() {
        let wait = |failures, asked| {
            Settings::default().retry_wait(failures, SignedDuration::from_secs(asked)).as_secs()
        };
        assert_eq!([wait(1, 0), wait(2, 0), wait(3, 0)], [30, 60, 120]);
        assert_eq!([wait(1, 60), wait(1, 61)], [60, 120]);
    }

    #[test]
    fn quiet_hours_end_by_the_local_clock() {
        let zone = TimeZone::get("America/New_York").unwrap();
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        for (from, until, now, end) in [
            ("22:00", "08:00", "2026-12-10T21:59-05:00", None),
            ("22:00", "08:00", "2026-12-10T22:00-05:00", Some("2026-12-11T08:00-05:00")),
            ("22:00", "08:00", "2026-12-11T07:59-05:00", Some("2026-12-11T08:00-05:00")),
            ("22:00", "08:00", "2026-12-11T08:00-05:00", None),
            ("13:00", "14:00", "2026-12-11T13:30-05:00", Some("2026-12-11T14:00-05:00")),
            ("13:00", "14:00", "2026-12-11T14:30-05:00", None),
            ("22:00", "08:00", "2026-03-07T23:00-05:00", Some("2026-03-08T08:00-04:00")),
            ("22:00", "01:30", "2026-11-01T01:10-05:00", Some("2026-11-01T01:30-05:00")),
        ] {
            let hours = QuietHours { from: from.parse().unwrap(), until: until.parse().unwrap() };
            assert_eq!(hours.end(at(now), &zone), end.map(at), "{now}");
        }
    }
}
