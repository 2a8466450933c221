use anyhow::Result;
use futures::{Stream, stream};
use jiff::{SignedDuration, Timestamp, civil::Date, tz::Offset};
use model::UserId;
use rewards::{Shards, matching::Second};
use serde::{Deserialize, Serialize};

use crate::{
    Stack,
    dynamo::{Key, Query, Table},
};

/// Fixed, because every one of them is queried. Together they take 20,000 callbacks a second.
const SHARDS: Shards = Shards(20);
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(45 * 24);

/// Views that came as signed callbacks, until settlement makes a report of each UTC day's.
pub struct CallbacksTable(Table);

#[derive(Serialize, Deserialize)]
pub struct CallbackView {
    pub user: UserId,
    pub second: Second,
    expires_at: Second,
}

impl CallbacksTable {
    pub fn new(stack: &Stack) -> Self {
        Self(stack.table("callbacks"))
    }

    /// A replay writes the same item again.
    pub async fn record(
        &self,
        source: &str,
        user: UserId,
        time: Timestamp,
        transaction: &str,
    ) -> Result<()> {
        let pk = partition(source, Offset::UTC.to_datetime(time).date(), SHARDS.of(user.as_str()));
        let view = CallbackView {
            user,
            second: time.as_second(),
            expires_at: (time + KEPT_FOR).as_second(),
        };
        self.0.apply(self.0.put(Key::new(pk, transaction), &view)?).await.map(drop)
    }

    /// `None` once some of the day may have expired, since the rest would pass for all of it.
    pub fn views(
        &self,
        source: &str,
        utc_day: Date,
        now: Timestamp,
    ) -> Option<impl Stream<Item = Result<CallbackView>> + use<>> {
        let shard =
            |shard| Box::pin(self.0.query(Query::partition(partition(source, utc_day, shard))));
        let oldest_whole_day = Offset::UTC.to_datetime(now - KEPT_FOR).date().tomorrow().ok()?;
        (utc_day > oldest_whole_day).then(|| stream::select_all((0..SHARDS.0).map(shard)))
    }
}

fn partition(source: &str, utc_day: Date, shard: u32) -> String {
    format!("{source}#{utc_day}#{shard}")
}
