use jiff::Timestamp;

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
