//! The work of telling people about one event.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Closed, Counts, Cursor, Event, EventId, EventMessage, EventType, Failure, Jobs, LeftOut,
    Settings,
};

/// Takes a message from the events queue. A repeat changes nothing, and a closing that overtakes
/// its event still stops it.
pub async fn take_event(jobs: &impl Jobs, message: EventMessage, now: Timestamp) -> Result<()> {
    match message {
        EventMessage::Created(event) => jobs.open_once(&Job::new(event, now)).await,
        EventMessage::Closed { event_id, closed } => jobs.close_once(&event_id, closed, now).await,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub event: Event,
    pub received_at: Timestamp,
    pub cursor: Cursor,
    pub counts: Counts,
    /// People in the job's batches.
    pub waiting: u64,
    pub closed: Option<Closed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Processing,
    Completed,
    /// It ran to its end, and every send failed.
    Failed,
    Stopped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Cancelled,
    Full,
    Started,
    Expired,
}

impl Job {
    pub(crate) fn new(event: Event, now: Timestamp) -> Self {
        let cursor = match event.kind {
            EventType::Private => Cursor::Finished,
            EventType::Public | EventType::FriendOnly => Cursor::start(&event.event_id),
        };
        Self {
            event,
            received_at: now,
            cursor,
            counts: Counts::default(),
            waiting: 0,
            closed: None,
        }
    }

    pub fn id(&self) -> &EventId {
        &self.event.event_id
    }

    /// When its first push may go out. A creator's clock that runs ahead delays nothing.
    pub(crate) fn due(&self, settings: &Settings) -> Timestamp {
        let delay = SignedDuration::from_mins(settings.delay_minutes.into());
        self.event.created_at.min(self.received_at) + delay
    }

    /// Why no more may be sent, if so.
    pub(crate) fn stop(&self, now: Timestamp) -> Option<Stop> {
        let end = self.event.expires_at();
        match self.closed {
            Some(Closed::Cancelled) => Some(Stop::Cancelled),
            Some(Closed::Full) => Some(Stop::Full),
            None if now < end => None,
            None if self.event.starts_at == Some(end) => Some(Stop::Started),
            None => Some(Stop::Expired),
        }
    }

    /// Whether its counts are final.
    pub(crate) fn is_over(&self, now: Timestamp) -> bool {
        self.waiting == 0 && (self.cursor == Cursor::Finished || self.stop(now).is_some())
    }

    pub fn status(&self, now: Timestamp) -> Status {
        let ran_to_its_end = self.cursor == Cursor::Finished
            && self.waiting == 0
            && !self.counts.left_out.contains_key(&LeftOut::Stopped);
        match self.stop(now) {
            _ if ran_to_its_end && self.counts.sent == 0 && self.counts.total_failed() > 0 => {
                Status::Failed
            }
            _ if ran_to_its_end => Status::Completed,
            Some(_) => Status::Stopped,
            None if self.counts.examined == 0 => Status::Pending,
            None => Status::Processing,
        }
    }

    pub fn report(&self, now: Timestamp) -> JobReport {
        let status = self.status(now);
        JobReport {
            event_id: self.id().clone(),
            kind: self.event.kind,
            created_at: self.event.created_at,
            status,
            stopped_because: self.stop(now).filter(|_| status == Status::Stopped),
            examined: self.counts.examined,
            sent: self.counts.sent,
            failed: self.counts.total_failed(),
            left_out: self.counts.total_left_out(),
            waiting: self.waiting,
            failed_by_cause: self.counts.failed.clone(),
            left_out_by_reason: self.counts.left_out.clone(),
        }
    }
}

/// A job as an operator sees it: `examined` = `sent` + `failed` + `left_out` + `waiting`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct JobReport {
    pub event_id: EventId,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub created_at: Timestamp,
    pub status: Status,
    pub stopped_because: Option<Stop>,
    pub examined: u64,
    pub sent: u64,
    pub failed: u64,
    pub left_out: u64,
    pub waiting: u64,
    pub failed_by_cause: BTreeMap<Failure, u64>,
    pub left_out_by_reason: BTreeMap<LeftOut, u64>,
}
