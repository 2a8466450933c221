use jiff::{
    Timestamp,
    civil::Date,
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Business days: midnight to midnight in the stack's time zone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Calendar(TimeZone);

impl Calendar {
    pub const DEFAULT_ZONE: &str = "Asia/Tokyo";

    /// The calendar of an IANA zone, such as `Asia/Tokyo`.
    pub fn named(zone: &str) -> Result<Self, jiff::Error> {
        TimeZone::get(zone).map(Self)
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn zone(&self) -> &TimeZone {
        &self.0
    }

    pub fn day_of(&self, time: Timestamp) -> Date {
        self.0.to_datetime(time).date()
    }

    pub fn offset_at(&self, time: Timestamp) -> Offset {
        self.0.to_offset(time)
    }

    /// The first instant of `day`. Days at the very ends of the calendar are clamped.
    pub fn start_of(&self, day: Date) -> Timestamp {
        let clamped = if day.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        self.0.to_timestamp(day.into()).unwrap_or(clamped)
    }

    /// The first instant after `day`.
    pub fn end_of(&self, day: Date) -> Timestamp {
        day.tomorrow().map_or(Timestamp::MAX, |next| self.start_of(next))
    }
}

impl Serialize for Calendar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Calendar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self::named(Self::DEFAULT_ZONE).expect("the bundled database has the default zone")
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn the_day_turns_at_local_midnight() {
        let day_of = |time: &str| Calendar::default().day_of(time.parse().unwrap());
        assert_eq!(day_of("2026-12-10T14:59:59Z"), date(2026, 12, 10));
        assert_eq!(day_of("2026-12-10T15:00:00Z"), date(2026, 12, 11));
    }

    #[test]
    fn daylight_saving_shortens_a_day() {
        let calendar = Calendar::named("America/New_York").unwrap();
        let day = date(2026, 3, 8);
        let length = calendar.end_of(day).duration_since(calendar.start_of(day));
        assert_eq!(length.as_hours(), 23);
    }
}
