use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What became of the people a job has examined. Those still in a batch are not here yet.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub examined: u64,
    /// FCM accepted the push for at least one of their devices.
    pub sent: u64,
    pub failed: BTreeMap<Failure, u64>,
    pub left_out: BTreeMap<LeftOut, u64>,
}

impl Counts {
    pub fn total_failed(&self) -> u64 {
        self.failed.values().sum()
    }

    pub fn total_left_out(&self) -> u64 {
        self.left_out.values().sum()
    }

    pub(crate) fn leave_out(&mut self, reason: LeftOut) {
        *self.left_out.entry(reason).or_default() += 1;
    }
}

/// Why a person was not sent to. The first that applies is the one counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    Creator,
    /// The directory has no user record, or the user was deleted.
    UnknownUser,
    NotAFriend,
    Blocked,
    Inactive,
    Restricted,
    OptedOut,
    Dormant,
    NoDevice,
    DailyCap,
    /// The job stopped while they waited.
    Stopped,
}

/// Why FCM did not take a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The app was uninstalled, or the token never was one.
    DeadToken,
    /// FCM found fault with the message.
    BadMessage,
    /// The token belongs to another Firebase project.
    WrongProject,
    /// Apple refused the APNs key that Firebase holds.
    ApnsCredentials,
    /// FCM is not configured, or refused our credentials, permission, project or address.
    Refused,
    Throttled,
    /// A server error, a timeout or no connection.
    Unavailable,
}

impl Failure {
    /// Whether it is ours to mend, so that even one deserves an alarm.
    pub fn is_setup_fault(self) -> bool {
        matches!(self, Self::BadMessage | Self::ApnsCredentials | Self::Refused)
    }
}
