//! The order in which people are walked: a ring, by a hash of their id.
//!
//! Each event enters the ring at its own point, so nobody is always first. A user's links are kept
//! in the same order, so the blocks that concern a run of people are one short range.

use model::{UserId, stable_hash};
use serde::{Deserialize, Serialize};

use crate::EventId;

/// A point on the ring: sixteen hex digits, then whatever sets it apart. Ordered as text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(String);

impl Place {
    pub fn of(user: &UserId) -> Self {
        Self(format!("{}#{user}", hex_hash(user.as_str())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The next possible place, since no id holds a character below the space.
    pub(crate) fn successor(&self) -> Self {
        Self(format!("{} ", self.0))
    }
}

pub(crate) fn hex_hash(text: &str) -> String {
    format!("{:016x}", stable_hash(text.as_bytes()))
}

/// Part of the ring, both ends included.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub from: Place,
    pub to: Place,
}

impl Span {
    pub fn everyone() -> Self {
        Self { from: Place("0".into()), to: Place("g".into()) }
    }

    pub(crate) fn covering<'a>(users: impl IntoIterator<Item = &'a UserId>) -> Option<Self> {
        let places: Vec<_> = users.into_iter().map(Place::of).collect();
        Some(Self { from: places.iter().min()?.clone(), to: places.iter().max()?.clone() })
    }
}

/// How far a job has walked: from its entry point to the top of the ring, then from the bottom.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cursor {
    Upper(Place),
    Lower(Place),
    Finished,
}

impl Cursor {
    pub(crate) fn start(event: &EventId) -> Self {
        Self::Upper(entry_point(event))
    }

    /// What is left of the current part of the ring.
    pub(crate) fn ahead(&self, event: &EventId) -> Option<Span> {
        let span = match self {
            Self::Upper(from) => Span { from: from.clone(), ..Span::everyone() },
            Self::Lower(from) => Span { from: from.clone(), to: entry_point(event) },
            Self::Finished => return None,
        };
        Some(span)
    }

    pub(crate) fn after(&self, user: &UserId) -> Self {
        let next = Place::of(user).successor();
        match self {
            Self::Upper(_) => Self::Upper(next),
            Self::Lower(_) => Self::Lower(next),
            Self::Finished => Self::Finished,
        }
    }

    pub(crate) fn next_part(&self) -> Self {
        match self {
            Self::Upper(_) => Self::Lower(Span::everyone().from),
            Self::Lower(_) | Self::Finished => Self::Finished,
        }
    }
}

fn entry_point(event: &EventId) -> Place {
    Place(hex_hash(&format!("event {event}")))
}
