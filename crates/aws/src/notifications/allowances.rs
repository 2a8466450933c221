use std::collections::HashMap;

use anyhow::Result;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use model::UserId;
use notifications::{Allowances, EventId, Usage};
use serde::Deserialize;
use serde_dynamo::string_set::StringSet;

use super::{PushStore, days_after};
use crate::dynamo::{Expr, Key};

#[derive(Deserialize)]
struct Day {
    pk: String,
    events: Vec<EventId>,
}

impl Allowances for PushStore {
    async fn charge_minute(&self, minute: i64, usage: Usage) -> Result<Usage> {
        let add = Expr::new("ADD #people :people, #messages :messages SET #expires = :expires")
            .with(":people", usage.people)
            .with(":messages", usage.messages)
            .with(":expires", days_after(Timestamp::from_second(minute * 60)?, 1));
        self.pushes.update_and_get(Key::new(format!("MINUTE#{minute}"), "SENT"), add).await
    }

    async fn events_told(&self, days: &[(UserId, Date)]) -> Result<Vec<Vec<EventId>>> {
        let keys: Vec<_> = days.iter().map(|(user, day)| day_key(user, *day)).collect();
        let found: Vec<Day> = self.pushes.get_many(keys.clone()).await?;
        let mut found: HashMap<_, _> = found.into_iter().map(|day| (day.pk, day.events)).collect();
        Ok(keys.iter().map(|key| found.remove(&key.pk).unwrap_or_default()).collect())
    }

    async fn charge_day(
        &self,
        user: &UserId,
        day: Date,
        event: &EventId,
        cap: u32,
    ) -> Result<bool> {
        let add = Expr::new("ADD #events :events SET #expires = :expires")
            .with(":events", StringSet([event.as_str()]))
            .with(":expires", days_after(TimeZone::UTC.to_timestamp(day.into())?, 2));
        let has_room = Expr::new(
            "attribute_not_exists(pk) OR contains(#events, :event) OR size(#events) < :cap",
        );
        let has_room = has_room.with(":event", event).with(":cap", cap);
        let charge = self.pushes.update(day_key(user, day), add).only_if(has_room);
        Ok(self.pushes.apply(charge).await?.applied())
    }
}

fn day_key(user: &UserId, day: Date) -> Key {
    Key::new(format!("USER#{user}"), format!("DAY#{day}"))
}
