//! DynamoDB as Gohobi uses it: serde items under `pk` and `sk`, pages followed to their end, and
//! the retries that the SDK leaves to its caller.

mod expression;
mod insert;
mod read;
mod write;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use aws_sdk_dynamodb::{Client, types::AttributeValue};
use serde::{Serialize, de::DeserializeOwned};

pub use expression::Expr;
pub use read::Query;
pub use write::{Write, Written};

/// The version of the stored formats, kept in each item's `fmt`.
const FORMAT: u32 = 1;

type Item = HashMap<String, AttributeValue>;

#[derive(Clone)]
pub struct Table {
    client: Client,
    name: String,
}

impl Table {
    pub(crate) fn new(client: Client, name: String) -> Self {
        Self { client, name }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Deserialize)]
pub struct Key {
    pub pk: String,
    pub sk: String,
}

impl Key {
    pub fn new(pk: impl ToString, sk: impl ToString) -> Self {
        Self { pk: pk.to_string(), sk: sk.to_string() }
    }

    fn into_item(self) -> Item {
        let attribute = |name: &str, text| (name.to_owned(), AttributeValue::S(text));
        Item::from([attribute("pk", self.pk), attribute("sk", self.sk)])
    }
}

fn encode(key: Key, value: &impl Serialize) -> Result<Item> {
    let mut item: Item = serde_dynamo::to_item(value)?;
    item.extend(key.into_item());
    item.insert("fmt".to_owned(), AttributeValue::N(FORMAT.to_string()));
    Ok(item)
}

/// Refuses an item from a later release, which a rewrite here would strip of its new fields.
fn decode<T: DeserializeOwned>(item: Item) -> Result<T> {
    if let Some(AttributeValue::N(format)) = item.get("fmt") {
        ensure!(format.parse::<u32>()? <= FORMAT, "an item has the newer format {format}");
    }
    serde_dynamo::from_item(item)
        .with_context(|| format!("reading a {}", std::any::type_name::<T>()))
}
