use jiff::{SignedDuration, Timestamp};

/// Whether a message's time is further ahead than a fast clock explains: over an hour.
pub fn is_far_ahead(time: Timestamp, now: Timestamp) -> bool {
    time.duration_since(now) > SignedDuration::from_hours(1)
}

/// For steps that run long enough to look at the time twice. Rules take a plain `now`.
pub trait Clock {
    fn now(&self) -> Timestamp;
}

/// The real time. Only binaries name it.
#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
