//! What the steps need of the outside world. Any call may fail, and a failed write may have landed.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::{Clock, UserId};
use serde::{Deserialize, Serialize};

use crate::{
    Batch, BatchKey, Closed, Counts, Cursor, Delivery, DeviceId, EventId, Job, Link, Member,
    Ownership, Push, Span, Tier,
};

pub trait Directory {
    /// Those of `users` who are stored, as they are now, in any order.
    async fn members(&self, users: &[UserId]) -> Result<Vec<Member>>;

    /// The first `limit` members with a profile in `span`; fewer only if there are no more.
    /// It reads an index, which may lag.
    async fn ring(&self, span: &Span, limit: usize) -> Result<Vec<Member>>;

    /// The first `limit` of a user's links to people in `span`; fewer only if there are no more.
    async fn links(&self, user: &UserId, span: &Span, limit: usize) -> Result<Vec<Link>>;

    async fn ownership(&self, device: DeviceId) -> Result<Ownership>;

    /// Stores every item at its next version, or none if any is no longer at its `version`.
    async fn write_unless_changed(&self, writes: &[Write]) -> Result<bool>;
}

#[derive(Debug, Clone)]
pub enum Write {
    Member(Member),
    Ownership(Ownership),
    /// An empty link is deleted.
    Link(Link),
}

pub trait Jobs {
    /// Stores and lists a job, unless its event has one. An earlier closing is kept.
    async fn open_once(&self, job: &Job) -> Result<()>;

    /// Records the first closing of an event, whether or not its job exists yet.
    async fn close_once(&self, event: &EventId, closed: Closed, now: Timestamp) -> Result<()>;

    async fn job(&self, event: &EventId) -> Result<Option<Job>>;

    /// The listed jobs. It reads an index, which may lag.
    async fn open_jobs(&self) -> Result<Vec<Job>>;

    /// Takes a job off the list unless people are waiting. True if this call did it.
    async fn retire(&self, event: &EventId) -> Result<bool>;

    /// The first `limit` batches that are due by `time`, earliest first.
    async fn batches_due(
        &self,
        event: &EventId,
        tier: Tier,
        time: Timestamp,
        limit: usize,
    ) -> Result<Vec<Batch>>;

    /// Gives a batch to the first sender that asks.
    async fn claim_once(&self, key: &BatchKey) -> Result<Option<Batch>>;

    async fn quota(&self, minute: i64) -> Result<Quota>;

    /// Does all of `step`; or nothing, if the job is retired, a batch to remove is gone, or the
    /// cursor or the quota has moved.
    async fn advance(&self, step: &Step) -> Result<bool>;
}

/// One atomic move of people between a job's audience, its batches and its counts.
#[derive(Debug, Clone)]
pub struct Step {
    pub event_id: EventId,
    pub remove: Vec<Batch>,
    pub add: Vec<Batch>,
    /// Added to the job's.
    pub counts: Counts,
    /// From, to.
    pub cursor: Option<(Cursor, Cursor)>,
    /// How many had been released, and the quota now.
    pub quota: Option<(u32, Quota)>,
}

impl Step {
    pub(crate) fn new(event_id: &EventId) -> Self {
        Self {
            event_id: event_id.clone(),
            remove: Vec::new(),
            add: Vec::new(),
            counts: Counts::default(),
            cursor: None,
            quota: None,
        }
    }

    /// What it adds to the job's `waiting`.
    pub fn waiting_change(&self) -> i64 {
        let people = |batches: &[Batch]| -> i64 {
            batches.iter().map(|batch| batch.recipients.len() as i64).sum()
        };
        people(&self.add) - people(&self.remove)
    }
}

/// What the dispatcher's runs have released in one minute, so that a second run adds nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// Since the epoch.
    pub minute: i64,
    pub released: u32,
    pub jobs: Vec<EventId>,
}

pub(crate) fn minute_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(60)
}

/// What senders have asked of one clock minute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub people: u64,
    pub messages: u64,
}

/// The limits on sending: the minute's, and each person's for the day.
pub trait Allowances {
    /// Adds to a minute's usage and returns its new total. Adding twice wastes the allowance, but
    /// never exceeds it.
    async fn charge_minute(&self, minute: i64, usage: Usage) -> Result<Usage>;

    /// The events that each person has been charged with on their day, in the order asked.
    async fn events_told(&self, days: &[(UserId, Date)]) -> Result<Vec<Vec<EventId>>>;

    /// Charges an event to a person's day, once. False if `cap` others are there already.
    async fn charge_day(&self, user: &UserId, day: Date, event: &EventId, cap: u32)
    -> Result<bool>;
}

pub trait BatchQueue {
    /// Hands each batch to the senders after its delay: perhaps twice, in any order.
    async fn enqueue(&self, batches: &[(BatchKey, SignedDuration)]) -> Result<()>;
}

pub trait Gateway {
    async fn send(&self, push: Push<'_>) -> Delivery;
}

/// Without a gateway, pushes wait for one.
impl<G: Gateway> Gateway for Option<G> {
    async fn send(&self, push: Push<'_>) -> Delivery {
        match self {
            Some(gateway) => gateway.send(push).await,
            None => Delivery::Refused,
        }
    }
}

pub trait Timer: Clock {
    async fn sleep_until(&self, time: Timestamp);
}
