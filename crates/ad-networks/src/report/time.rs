//! A report's times, as networks write them and as spreadsheets rewrite them.

use jiff::{
    Timestamp,
    civil::{DateTime, Time},
    fmt::{strtime::BrokenDownTime, temporal::Pieces},
    tz::{Offset, TimeZone},
};
use model::{DATE_SPELLINGS, TWIN_DATE_SPELLINGS};
use tabular::excerpt;

const CLOCKS: [&str; 6] = [
    "%H:%M:%S%.f",
    "%I:%M:%S%.f %p",
    "%H:%M:%S%.f %:z",
    "%H:%M:%S%.f %z",
    "%H:%M:%S%.f UTC",
    "%H:%M:%S%.fZ",
];
const CLOCKS_WITHOUT_SECONDS: [&str; 2] = ["%H:%M", "%I:%M %p"];

/// 2001 to 2286: the times whose Unix seconds have ten digits.
const PLAUSIBLE: std::ops::Range<i64> = 1_000_000_000..10_000_000_000;

#[derive(Clone)]
pub struct TimeReader {
    zone: TimeZone,
    pattern: Option<String>,
    /// Dates met in the networks' own spelling, by their last digit, each with its first second.
    dates: [Option<([u8; 10], i64)>; 16],
    /// The last pattern that fitted. A file keeps to one, so it is tried first.
    last_pattern: String,
}

impl TimeReader {
    pub fn new(zone: TimeZone, pattern: Option<String>) -> Self {
        Self { zone, pattern, dates: [None; 16], last_pattern: String::new() }
    }

    /// The Unix second that `cell` names.
    #[inline]
    pub fn second(&mut self, cell: &[u8]) -> Result<i64, String> {
        let usual = split_usual(cell);
        let slot = |date: &[u8; 10]| usize::from(date[9] % 16);
        if let Some((date, elapsed)) = usual
            && let Some((known, midnight)) = &self.dates[slot(date)]
            && date == known
        {
            return Ok(midnight + elapsed);
        }
        let second = self.parse(cell).map_err(|why| format!("the time {} {why}", excerpt(cell)))?;
        if let Some((date, elapsed)) = usual
            && self.pattern.is_none()
            && self.keeps_its_offset_around(second)
            && [second - 86_400, second + 86_400].iter().all(|near| PLAUSIBLE.contains(near))
        {
            self.dates[slot(date)] = Some((*date, second - elapsed));
        }
        Ok(second)
    }

    fn keeps_its_offset_around(&self, second: i64) -> bool {
        let offset =
            |shift| Timestamp::from_second(second + shift).map(|at| self.zone.to_offset(at)).ok();
        offset(-2 * 86_400) == offset(2 * 86_400)
    }

    fn parse(&mut self, cell: &[u8]) -> Result<i64, &'static str> {
        let text = str::from_utf8(cell).map_err(|_| "is not UTF-8; save the file as UTF-8")?;
        let second = if let Some(pattern) = &self.pattern {
            let time = BrokenDownTime::parse(pattern, text).ok();
            let time = time.ok_or("does not follow `time_format`")?;
            match time.timestamp() {
                Some(instant) => instant.as_second(),
                None => {
                    self.locate(local(&time).ok_or("needs a date, and a time with seconds")?)?
                }
            }
        } else if let Some(second) = unix(text) {
            second
        } else {
            let local = rfc_3339(text).map_or_else(|| self.guess(text), Ok)?;
            self.locate(local)?
        };
        if PLAUSIBLE.contains(&second) {
            Ok(second)
        } else {
            Err("needs a year of four digits, from 2002 on")
        }
    }

    fn locate(&self, (time, offset): Local) -> Result<i64, &'static str> {
        let instant = match offset {
            Some(offset) => offset.to_timestamp(time),
            None => self.zone.to_ambiguous_timestamp(time).unambiguous(),
        };
        instant.map(Timestamp::as_second).map_err(|_| {
            "is repeated or skipped by daylight saving; export times in UTC or with their offset"
        })
    }

    fn guess(&mut self, text: &str) -> Result<Local, &'static str> {
        let read = |pattern: &str| {
            let (time, offset) = local(&BrokenDownTime::parse(pattern, text).ok()?)?;
            let says_utc = pattern.ends_with("UTC") || pattern.ends_with('Z');
            Some((time, if says_utc { Some(Offset::UTC) } else { offset }))
                .filter(|_| time.year() >= 1000)
        };
        let could_swap = |time: &DateTime| time.day() <= 12 && time.day() != time.month();
        let has_twin = TWIN_DATE_SPELLINGS.iter().any(|date| self.last_pattern.starts_with(date));
        if let Some(time) =
            read(&self.last_pattern).filter(|(time, _)| !(has_twin && could_swap(time)))
        {
            return Ok(time);
        }
        let mut readings = patterns(&CLOCKS).filter_map(|pattern| Some((read(&pattern)?, pattern)));
        let (time, pattern) = readings.next().ok_or_else(|| diagnose(text))?;
        if readings.any(|(other, _)| other != time) {
            return Err(
                "is ambiguous: day or month first? Write the year first, or set `time_format`",
            );
        }
        self.last_pattern = pattern;
        Ok(time)
    }
}

/// A date and time, and the offset written with it.
type Local = (DateTime, Option<Offset>);

fn local(time: &BrokenDownTime) -> Option<Local> {
    time.second()?;
    Some((time.to_datetime().ok()?, time.offset()))
}

fn patterns(clocks: &[&str]) -> impl Iterator<Item = String> {
    DATE_SPELLINGS.iter().flat_map(move |date| {
        clocks.iter().flat_map(move |clock| [" ", "T"].map(|gap| format!("{date}{gap}{clock}")))
    })
}

/// Splits `2026-12-10 09:30:00.25` into its date and the seconds since midnight.
#[inline]
fn split_usual(cell: &[u8]) -> Option<(&[u8; 10], i64)> {
    let (date, clock) = cell.split_first_chunk()?;
    let ([b' ' | b'T', h, hh, b':', m, mm, b':', s, ss], fraction) = clock.split_first_chunk()?
    else {
        return None;
    };
    let number = |tens: &u8, ones: &u8, limit: i64| {
        let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
        Some(i64::from(tens) * 10 + i64::from(ones)).filter(|&number| ones < 10 && number < limit)
    };
    let ends_well = match fraction {
        [b'.', digits @ ..] => {
            matches!(digits.len(), 1..=9) && digits.iter().all(u8::is_ascii_digit)
        }
        other => other.is_empty(),
    };
    let elapsed = number(h, hh, 24)? * 3600 + number(m, mm, 60)? * 60 + number(s, ss, 60)?;
    (ends_well && matches!(date[4], b'-' | b'/')).then_some((date, elapsed))
}

fn rfc_3339(text: &str) -> Option<Local> {
    // The parser would take a missing time, or missing seconds, for zeros.
    text.as_bytes().get(16).filter(|&&byte| byte == b':')?;
    text.as_bytes().get(13).filter(|&&byte| byte == b':')?;
    let pieces = Pieces::parse(text).ok()?;
    let time: Time = pieces.time()?;
    Some((pieces.date().to_datetime(time), pieces.to_numeric_offset()))
}

/// Unix time in any unit: the number of digits tells which.
fn unix(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_number = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    (is_number && matches!(whole.len(), 10 | 13 | 16 | 19)).then(|| whole[..10].parse().ok())?
}

fn diagnose(text: &str) -> &'static str {
    let follows = |pattern: &str| BrokenDownTime::parse(pattern, text).is_ok();
    if text.is_empty() {
        "is empty"
    } else if patterns(&CLOCKS_WITHOUT_SECONDS).any(|pattern| follows(&pattern)) {
        "has lost its seconds, as happens in a spreadsheet; use the original file"
    } else if DATE_SPELLINGS.into_iter().any(follows) {
        "has no time of day"
    } else if follows("%M:%S%.f") || follows("%H:%M:%S%.f") {
        "has lost its date, as happens in a spreadsheet; use the original file"
    } else if text.parse::<f64>().is_ok_and(f64::is_finite) {
        "is a number but not Unix time, as happens in a spreadsheet; use the original file"
    } else {
        "cannot be read; write it as 2026-12-10 09:30:00, or set `time_format`"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF_PAST_NINE: i64 = 1_796_895_000;

    fn read(text: &str) -> Result<i64, String> {
        TimeReader::new(TimeZone::UTC, None).second(text.as_bytes())
    }

    #[test]
    fn every_clear_spelling_is_the_same_second() {
        assert_eq!(
            Timestamp::from_second(HALF_PAST_NINE).unwrap().to_string(),
            "2026-12-10T09:30:00Z"
        );
        let mut reader = TimeReader::new(TimeZone::UTC, None);
        for text in [
            "2026-12-10 09:30:00",
            "2026-12-10 09:30:00.999",
            "2026-12-10T09:30:00Z",
            "2026-12-10T18:30:00+09:00",
            "2026-12-10 18:30:00 +0900",
            "2026-12-10 09:30:00.5 UTC",
            "2026/12/10 9:30:00",
            "2026/12/10 9:30:00 AM",
            "2026年12月10日 9:30:00",
            "10.12.2026 09:30:00",
            "10 Dec 2026 09:30:00",
            "December 10, 2026 9:30:00 am",
            "1796895000",
            "1796895000.7",
            "1796895000999",
            "1796895000999999",
        ] {
            assert_eq!(read(text), Ok(HALF_PAST_NINE), "{text}");
            assert_eq!(reader.second(text.as_bytes()), Ok(HALF_PAST_NINE), "{text}, after others");
        }
        assert_eq!(read("13/12/2026 9:30:00"), Ok(HALF_PAST_NINE + 3 * 86_400));
    }

    #[test]
    fn an_unclear_time_names_the_cause() {
        let mut reader = TimeReader::new(TimeZone::UTC, None);
        reader.second(b"2026-12-10 09:30:00").unwrap();
        reader.second(b"13/12/2026 09:30:00").unwrap();
        for (text, cause) in [
            ("10/12/2026 09:30:00", "is ambiguous"),
            ("2026/12/10 9:30", "lost its seconds"),
            ("2026-12-10T09:30", "lost its seconds"),
            ("12/10/26 9:30", "lost its seconds"),
            ("2026-12-10", "no time of day"),
            ("30:00.4", "lost its date"),
            ("46366.39583", "not Unix time"),
            ("1.79690E+12", "not Unix time"),
            ("2026-12-10 24:30:00", "cannot be read"),
            ("2026-12-10T09:30+09:00", "cannot be read"),
            ("26/12/10 09:30:00", "cannot be read"),
            ("", "is empty"),
        ] {
            let error = reader.second(text.as_bytes()).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_zone_and_a_pattern_are_followed() {
        let tokyo = TimeZone::get("Asia/Tokyo").unwrap();
        let mut reader = TimeReader::new(tokyo, Some("%d/%m/%Y %H:%M:%S".into()));
        assert_eq!(reader.second(b"10/12/2026 18:30:00"), Ok(HALF_PAST_NINE));
    }

    #[test]
    fn daylight_saving_is_never_guessed() {
        let mut reader = TimeReader::new(TimeZone::get("America/New_York").unwrap(), None);
        let before = reader.second(b"2026-11-01 00:30:00").unwrap();
        assert_eq!(reader.second(b"2026-11-01 02:30:00"), Ok(before + 3 * 3600));
        assert!(reader.second(b"2026-11-01 01:30:00").unwrap_err().contains("daylight saving"));
    }
}
