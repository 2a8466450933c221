use std::collections::BTreeMap;

use anyhow::Result;
use futures::TryStreamExt;
use jiff::civil::Date;
use missions::{Marks, ProgressReader, ProgressStore, UserDay};
use model::UserId;
use serde::Deserialize;
use serde_dynamo::string_set::StringSet;

use crate::{
    Stack,
    dynamo::{Expr, Key, Query, Table},
};

/// An item for each user's day, with its marks in a string set.
pub struct ProgressTable(Table);

#[derive(Deserialize)]
struct Item {
    sk: Date,
    marks: Marks,
}

impl ProgressTable {
    pub fn new(stack: &Stack) -> Self {
        Self(stack.table("progress"))
    }

    /// All of a user's marks, by day.
    pub async fn export(&self, user: &UserId) -> Result<BTreeMap<Date, Marks>> {
        let days = self.0.query(Query::partition(user));
        days.map_ok(|item: Item| (item.sk, item.marks)).try_collect().await
    }

    pub async fn erase(&self, user: &UserId) -> Result<()> {
        let days = self.export(user).await?.into_keys();
        self.0.apply_all(days.map(|day| self.0.delete(Key::new(user, day))).collect()).await
    }
}

impl ProgressReader for ProgressTable {
    async fn marks(&self, of: &UserDay) -> Result<Marks> {
        Ok(self.0.get(key(of)).await?.map(|item: Item| item.marks).unwrap_or_default())
    }
}

impl ProgressStore for ProgressTable {
    async fn add_marks(&self, to: &UserDay, marks: &Marks) -> Result<()> {
        let add = Expr::new("SET expires_at = :expires_at ADD marks :marks")
            .with(":expires_at", to.expires_at().as_second())
            .with(":marks", StringSet(marks));
        self.0.apply(self.0.update(key(to), add)).await.map(drop)
    }
}

fn key(UserDay { user, day }: &UserDay) -> Key {
    Key::new(user, day)
}
