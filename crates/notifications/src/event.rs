//! What arrives on the events queue.

use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Timestamp};
use model::{BadId, UserId, is_far_ahead};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    fields::{Time, required},
    templates::{BODY_BYTES, json_bytes, shorten},
};

const MAX_LINK_BYTES: usize = 1_000;

/// An event, as the app names it: a string or an integer, like a user id.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "UserId")]
pub struct EventId(UserId);

impl EventId {
    const MAX_BYTES: usize = 128;

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl TryFrom<UserId> for EventId {
    type Error = BadId;

    fn try_from(id: UserId) -> Result<Self, BadId> {
        let fits = id.as_str().len() <= Self::MAX_BYTES;
        fits.then_some(Self(id)).ok_or(BadId::TooLong(Self::MAX_BYTES))
    }
}

impl FromStr for EventId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        text.parse::<UserId>()?.try_into()
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EventType {
    Public,
    FriendOnly,
    Private,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    Cancelled,
    Full,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub event_id: EventId,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub creator_id: UserId,
    pub creator_name: String,
    pub title: String,
    pub created_at: Timestamp,
    pub starts_at: Option<Timestamp>,
    pub link: Option<String>,
}

impl Event {
    /// When a push about the event stops being worth sending, or delivering.
    pub fn expires_at(&self) -> Timestamp {
        let too_old = self.created_at.checked_add(SignedDuration::from_hours(24));
        too_old.unwrap_or(Timestamp::MAX).min(self.starts_at.unwrap_or(Timestamp::MAX))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, try_from = "EventFields")]
#[schemars(with = "EventFields")]
pub enum EventMessage {
    Created(Event),
    Closed { event_id: EventId, closed: Closed },
}

impl EventMessage {
    pub fn event_id(&self) -> &EventId {
        let (Self::Created(Event { event_id, .. }) | Self::Closed { event_id, .. }) = self;
        event_id
    }

    /// Refuses a time that no working clock could have stamped.
    pub fn check_time(&self, now: Timestamp) -> Result<(), &'static str> {
        match self {
            Self::Created(event) if is_far_ahead(event.created_at, now) => {
                Err("`created_at` is more than an hour ahead")
            }
            _ => Ok(()),
        }
    }
}

/// A new event; or, with `closed` and nothing else but its id, the end of one.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("anyOf" = [
    {"required": ["closed"]},
    {"required": ["type", "creator_id", "creator_name", "title", "created_at"]},
]))]
struct EventFields {
    event_id: EventId,
    closed: Option<Closed>,
    #[serde(rename = "type")]
    kind: Option<EventType>,
    creator_id: Option<UserId>,
    creator_name: Option<String>,
    title: Option<String>,
    created_at: Option<Time>,
    /// No push goes out after this.
    starts_at: Option<Time>,
    /// Handed to the app with the push.
    #[schemars(length(max = MAX_LINK_BYTES))]
    link: Option<String>,
}

impl TryFrom<EventFields> for EventMessage {
    type Error = String;

    fn try_from(fields: EventFields) -> Result<Self, String> {
        if let Some(closed) = fields.closed {
            return Ok(Self::Closed { event_id: fields.event_id, closed });
        }
        if fields.link.as_deref().is_some_and(|link| json_bytes(link) > MAX_LINK_BYTES) {
            return Err(format!("`link` is longer than {MAX_LINK_BYTES} bytes"));
        }
        // No push could carry more, and the job is rewritten with every batch.
        let text = |text, name| required(text, name).map(|text: String| shorten(&text, BODY_BYTES));
        Ok(Self::Created(Event {
            event_id: fields.event_id,
            kind: required(fields.kind, "type")?,
            creator_id: required(fields.creator_id, "creator_id")?,
            creator_name: text(fields.creator_name, "creator_name")?,
            title: text(fields.title, "title")?,
            created_at: required(fields.created_at, "created_at")?.0,
            starts_at: fields.starts_at.map(|time| time.0),
            link: fields.link,
        }))
    }
}
