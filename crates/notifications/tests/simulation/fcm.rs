//! FCM, and the log of what reached it. A token is `{user}/{number}`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use model::Clock;
use notifications::{Delivery, Failure, Gateway, Push};

use crate::world::{START, World, during};

#[derive(Default)]
pub struct Fcm {
    pub dead: BTreeSet<String>,
    /// These tokens always fail, and any other does with the chance `flakiness`.
    pub broken: BTreeSet<String>,
    pub flakiness: f64,
    pub outage: Option<(Timestamp, Timestamp)>,
    pub refusal: Option<(Timestamp, Timestamp)>,
    pub log: Vec<Attempt>,
}

#[derive(Debug, Clone)]
pub struct Attempt {
    pub at: Timestamp,
    pub user: String,
    pub token: String,
    pub event: String,
    pub delivery: Delivery,
}

impl Attempt {
    /// Counted from `START`.
    pub fn minute(&self) -> i64 {
        self.at.duration_since(START).as_mins()
    }
}

impl Gateway for World {
    async fn send(&self, push: Push<'_>) -> Delivery {
        let failed =
            Delivery::Failed { cause: Failure::Unavailable, retry_after: SignedDuration::ZERO };
        // Waiting for a connection and an access token.
        if self.travel().await.is_err() || self.now() >= push.leave_by {
            return Delivery::Unsent;
        }
        let delivery = {
            let (mut fcm, token) = (self.fcm.borrow_mut(), push.device.token.clone());
            let delivery = if during(fcm.refusal, self.now()) {
                Delivery::Refused
            } else if during(fcm.outage, self.now()) || fcm.broken.contains(&token) {
                failed
            } else if fcm.dead.contains(&token) {
                Delivery::Rejected(Failure::DeadToken)
            } else if self.chance(fcm.flakiness) {
                failed
            } else {
                Delivery::Accepted
            };
            fcm.log.push(Attempt {
                at: self.now() + self.up_to(SignedDuration::from_secs(1)),
                user: token.split('/').next().unwrap_or_default().to_owned(),
                event: push.event.event_id.to_string(),
                token,
                delivery,
            });
            delivery
        };
        // A message may be delivered, and its reply lost.
        if self.travel().await.is_err() && delivery == Delivery::Accepted {
            failed
        } else {
            delivery
        }
    }
}

impl World {
    /// The people an event has reached, in order.
    pub fn told(&self, event: &str) -> Vec<String> {
        let fcm = self.fcm.borrow();
        let accepted =
            fcm.log.iter().filter(|it| it.event == event && it.delivery == Delivery::Accepted);
        accepted.map(|attempt| attempt.user.clone()).collect()
    }

    /// How many messages about each event arrived in a minute.
    pub fn minute(&self, minute: i64) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for attempt in self.fcm.borrow().log.iter().filter(|it| it.minute() == minute) {
            *counts.entry(attempt.event.clone()).or_default() += 1;
        }
        counts
    }
}
