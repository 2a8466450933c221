use jiff::{SignedDuration, Timestamp};

use crate::{Device, Event, Failure, Text};

/// One message for one device.
#[derive(Clone, Copy)]
pub struct Push<'a> {
    pub device: &'a Device,
    pub event: &'a Event,
    pub text: &'a Text,
    /// If it cannot leave before this, it must not leave: it was charged to this minute.
    pub leave_by: Timestamp,
}

/// How a push fared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Accepted,
    /// Trying again would not help.
    Rejected(Failure),
    /// It may work later, though not before `retry_after` has passed.
    Failed {
        cause: Failure,
        retry_after: SignedDuration,
    },
    /// Nothing can be sent until our setup is mended. This costs the device none of its retries.
    Refused,
    /// It did not leave in time.
    Unsent,
}
