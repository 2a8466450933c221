//! People whom a job has examined and not yet counted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::UserId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Counts, DeviceId, EventId, LeftOut, ring::hex_hash};

/// A job's people who are served at one priority.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Main,
    Dormant,
}

/// Names a batch, and is all that the send queue carries. Releasing a batch again gives it a new
/// key, which fences off whoever held the old one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct BatchKey {
    pub event_id: EventId,
    pub tier: Tier,
    /// When the dispatcher should release it: the end of a wait, or of a sender's turn.
    #[schemars(with = "String")]
    pub due: Timestamp,
    /// Whether it was handed to the senders.
    pub released: bool,
    /// Tells it from the job's other batches. A person is in only one, so its first will do.
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub key: BatchKey,
    pub recipients: Vec<Recipient>,
}

impl Batch {
    /// With the longest ids and every device failing, this still fits a DynamoDB item.
    pub const MAX_PEOPLE: usize = 500;

    /// As many batches as `recipients` need.
    pub(crate) fn pack(
        event_id: &EventId,
        tier: Tier,
        due: Timestamp,
        released: bool,
        recipients: &[Recipient],
    ) -> impl Iterator<Item = Self> {
        recipients.chunks(Self::MAX_PEOPLE).map(move |chunk| {
            let name = hex_hash(chunk[0].user_id.as_str());
            let key = BatchKey { event_id: event_id.clone(), tier, due, released, name };
            Self { key, recipients: chunk.to_vec() }
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    pub user_id: UserId,
    /// The devices still owed the push, and how often each has failed. Empty means all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owed: Vec<(DeviceId, u32)>,
    /// Whether another of their devices has it already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reached: bool,
}

impl Recipient {
    pub(crate) fn new(user_id: UserId) -> Self {
        Self { user_id, owed: Vec::new(), reached: false }
    }

    /// How often `device` has failed, if it is still owed the push.
    pub(crate) fn failures(&self, device: DeviceId) -> Option<u32> {
        let listed = self.owed.iter().find(|(id, _)| *id == device).map(|&(_, failures)| failures);
        listed.or(self.owed.is_empty().then_some(0))
    }

    /// Counts someone who will be tried no more.
    pub(crate) fn give_up(&self, reason: LeftOut, counts: &mut Counts) {
        if self.reached {
            counts.sent += 1;
        } else {
            counts.leave_out(reason);
        }
    }
}

/// People set aside, grouped by when they can be released.
#[derive(Default)]
pub(crate) struct Waiting(BTreeMap<(Tier, Timestamp), Vec<Recipient>>);

impl Waiting {
    pub fn add(&mut self, tier: Tier, until: Timestamp, recipient: Recipient) {
        self.0.entry((tier, until)).or_default().push(recipient);
    }

    pub fn batches(&self, event_id: &EventId) -> impl Iterator<Item = Batch> {
        (self.0.iter())
            .flat_map(|(&(tier, due), people)| Batch::pack(event_id, tier, due, false, people))
    }
}
