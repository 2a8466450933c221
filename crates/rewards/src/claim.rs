use std::str::FromStr;

use compact_str::CompactString;
use jiff::Timestamp;
use model::{Cadence, Calendar, Coins, MissionId, Period, UserId, is_far_ahead};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// 2000-01-01. Anything earlier is a clock that was never set.
const EARLIEST: Timestamp = Timestamp::constant(946_684_800, 0);

/// A message on the claims queue: this user finished this mission and watched an ad.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub user_id: UserId,
    pub mission_id: MissionId,
    /// When the ad ended, in RFC 3339 with an offset.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub acquired_at: Timestamp,
    /// The day whose daily mission this is. By default, the business day of `acquired_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", regex(pattern = r"^(\d{4}-\d\d-\d\d|once)$"))]
    pub period: Option<Period>,
    /// Lets the brake notice a fault in one platform's app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(max = Platform::MAX_BYTES))]
    pub platform: Option<Platform>,
}

/// What the catalog says of a mission at one moment.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub cadence: Cadence,
    pub coins: Coins,
}

/// Why no retry can make a claim acceptable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the mission `{0}` is not in the catalog")]
    UnknownMission(MissionId),
    #[error("the mission `{0}` was not running at acquired_at")]
    NotRunning(MissionId),
    #[error("acquired_at is more than an hour in the future")]
    Ahead,
    #[error("acquired_at is before the year 2000")]
    Ancient,
    #[error("period is later than the business day of acquired_at")]
    PeriodAhead,
    #[error("the period of a daily mission is a date")]
    PeriodNotADay,
}

impl Claim {
    /// With the user and the mission, this identifies the reward.
    pub fn period(&self, cadence: Cadence, calendar: &Calendar) -> Result<Period, Refusal> {
        let today = || calendar.day_of(self.acquired_at);
        match (cadence, self.period) {
            (Cadence::Once, _) => Ok(Period::Once),
            (Cadence::Daily, None) => Ok(Period::Day(today())),
            (Cadence::Daily, Some(Period::Once)) => Err(Refusal::PeriodNotADay),
            (Cadence::Daily, Some(Period::Day(day))) if day > today() => Err(Refusal::PeriodAhead),
            (Cadence::Daily, Some(day)) => Ok(day),
        }
    }

    pub fn check_time(&self, now: Timestamp) -> Result<(), Refusal> {
        match self.acquired_at {
            time if is_far_ahead(time, now) => Err(Refusal::Ahead),
            time if time < EARLIEST => Err(Refusal::Ancient),
            _ => Ok(()),
        }
    }
}

/// `ios`, `android` or any other short label, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct Platform(CompactString);

impl Platform {
    const MAX_BYTES: usize = 32;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > Self::MAX_BYTES || text.contains(char::is_control) {
            return Err("a platform is a label of at most 32 bytes");
        }
        Ok(Self(CompactString::from_str_to_lowercase(text.trim())))
    }
}

impl TryFrom<CompactString> for Platform {
    type Error = &'static str;

    fn try_from(text: CompactString) -> Result<Self, Self::Error> {
        text.parse()
    }
}
