//! Cumulative counts from the app's own PostgreSQL or MySQL database.

mod connection;

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use missions::{SqlCount, UserIdType};
use model::UserId;

use crate::connection::{Connection, Parameter};

/// A connection that has rested longer may have been dropped by a gateway, without a word.
const MAX_REST: Duration = Duration::from_secs(120);

/// At most one connection to each database, kept between counts.
#[derive(Default)]
pub struct Databases(HashMap<String, (Connection, SystemTime)>);

impl Databases {
    /// `url` is awaited only to connect, so a changed password is picked up by itself.
    pub async fn count(
        &mut self,
        source: &SqlCount,
        user: &UserId,
        timeout: Duration,
        url: impl Future<Output = Result<String>>,
    ) -> Result<u64> {
        let Some(user) = parameter(user, source.user_id_type) else { return Ok(0) };
        let count = async {
            let mut connection = match self.take_live(&source.database).await {
                Some(connection) => connection,
                None => Connection::open(&url.await?).await?,
            };
            // After a failure its state is unknown, so only a success puts it back.
            let count = connection.count(&source.query, user, timeout).await?;
            self.0.insert(source.database.clone(), (connection, SystemTime::now()));
            anyhow::Ok(count)
        };
        let count = tokio::time::timeout(timeout, count).await.context("no answer in time");
        count.flatten().with_context(|| format!("asking the database `{}`", source.database))
    }

    async fn take_live(&mut self, database: &str) -> Option<Connection> {
        let (mut connection, used_at) = self.0.remove(database)?;
        let is_recent = used_at.elapsed().is_ok_and(|rest| rest < MAX_REST);
        (is_recent && connection.answers().await).then_some(connection)
    }
}

/// `None` for an id that the column cannot hold. `042` is not user 42, and must not get their count.
fn parameter(user: &UserId, column: UserIdType) -> Option<Parameter<'_>> {
    match column {
        UserIdType::Text => Some(Parameter::Text(user.as_str())),
        UserIdType::Integer => {
            let number: i64 = user.as_str().parse().ok()?;
            (number.to_string() == user.as_str()).then_some(Parameter::Integer(number))
        }
    }
}
