//! Dates as people and spreadsheets write them.

use jiff::civil::Date;

pub const DATE_SPELLINGS: [&str; 15] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
];

/// Those that can be mistaken for each other: the first four.
pub const TWIN_DATE_SPELLINGS: &[&str] = DATE_SPELLINGS.split_at(4).0;

pub(crate) fn read_date(text: &str) -> Result<Date, &'static str> {
    if let Ok(date) = text.parse() {
        return Ok(date);
    }
    let readings = DATE_SPELLINGS.iter().filter_map(|spelling| Date::strptime(spelling, text).ok());
    let mut readings = readings.filter(|date| date.year() >= 1000);
    let date = readings.next().ok_or("this is not a date; write it as YYYY-MM-DD")?;
    match readings.all(|other| other == date) {
        true => Ok(date),
        false => Err("the date is ambiguous: day or month first? Write it as YYYY-MM-DD"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clear_date_is_read_and_an_unclear_one_is_refused() {
        for text in ["2026-11-25", "2026/11/25", "25/11/2026", "11/25/2026", "Nov 25, 2026"] {
            assert_eq!(read_date(text), Ok(Date::constant(2026, 11, 25)), "{text}");
        }
        assert_eq!(read_date("10.12.2026"), Ok(Date::constant(2026, 12, 10)));
        assert!(read_date("10/12/2026").unwrap_err().contains("ambiguous"));
        for text in ["46351", "25/11/26", "26/11/25", ""] {
            assert!(read_date(text).unwrap_err().contains("not a date"), "{text}");
        }
    }
}
