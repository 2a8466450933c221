//! What a reader remembers of earlier times never changes what it makes of the next.
#![no_main]

#[path = "../../crates/ad-networks/src/report/time.rs"]
mod time;

use jiff::tz::TimeZone;
use time::TimeReader;

libfuzzer_sys::fuzz_target!(|cells: &[u8]| {
    let new = || TimeReader::new(TimeZone::get("America/New_York").unwrap(), None);
    let mut used = new();
    for cell in cells.split(|&byte| byte == b'\n').take(3) {
        assert_eq!(used.second(cell), new().second(cell));
    }
});
