//! Any bytes as a report, and as the rows of one. Every view is valid, and counted.
#![no_main]

// By path: the rest of its crate would bring a TLS stack into the instrumented build.
#[allow(dead_code, unused_imports)]
#[path = "../../crates/ad-networks/src/report/mod.rs"]
mod report;

use jiff::civil::Date;
use model::UserId;
use report::{Reading, Sink, read_report};

struct Checked(u64);

impl Sink for Checked {
    fn view(&mut self, user: &str, second: i64) {
        assert_eq!(second.to_string().len(), 10);
        self.total(user, Date::ZERO, 1);
    }

    fn total(&mut self, user: &str, _: Date, views: u32) {
        assert!(UserId::check(user).is_ok() && views > 0);
        self.0 += 1;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reading = Reading {
        day: Some(Date::ZERO),
        verbatim: bytes.len().is_multiple_of(2),
        ..Reading::default()
    };
    let _ = read_report("f", bytes, &reading, &mut [Checked(0)]);

    let file = [b"Ad Format,User ID,Date\n", bytes].concat();
    let mut sinks = [Checked(0)];
    let counts = read_report("f", &file[..], &reading, &mut sinks);
    if let Ok(counts) = counts {
        assert!(sinks[0].0 <= counts.rewarded);
    }
});
