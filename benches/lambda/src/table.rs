//! A table and its indexes, with DynamoDB's rules for sizes, pages and capacity units.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Bound::{Excluded, Included},
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    Bill,
    expression::{Expressions, sortable},
    fields, list, text,
};

const PAGE_BYTES: usize = 1 << 20;

pub struct Table {
    items: Index,
    indexes: BTreeMap<String, Index>,
}

struct Index {
    /// The partition key and the sort key, and for a secondary index the table's too.
    keys: Vec<String>,
    keys_only: bool,
    /// By the hash of the partition key, and then by each key.
    rows: BTreeMap<String, Row>,
}

/// An item, kept as text because millions are held at once.
#[derive(PartialEq)]
struct Row {
    json: Box<str>,
    bytes: usize,
}

impl Table {
    pub fn create(request: &Value) -> Result<Self> {
        let mut indexes = BTreeMap::new();
        for index in list(&request["GlobalSecondaryIndexes"]) {
            indexes.insert(text(&index["IndexName"])?.to_owned(), Index::new(&[index, request])?);
        }
        Ok(Self { items: Index::new(&[request])?, indexes })
    }

    /// The item with the keys of `key`, or null.
    pub fn get(&self, key: &Value) -> Result<Value> {
        let row = self.items.rows.get(&self.items.position(key)?);
        Ok(row.map_or(Ok(Value::Null), |row| serde_json::from_str(&row.json))?)
    }

    /// Either item may be null. A transaction doubles the table's units, but not an index's.
    pub fn replace(&mut self, old: &Value, new: &Value, price: f64, bill: &mut Bill) -> Result<()> {
        bill.add("write units", price * self.items.replace(old, new)?.max(1.0));
        for index in self.indexes.values_mut() {
            bill.add("index write units", index.replace(old, new)?);
        }
        Ok(())
    }

    pub fn query(&self, request: &Value, bill: &mut Bill) -> Result<String> {
        let (partition, first, last) = Expressions(request).key_range()?;
        let start = start_of(&partition);
        self.page(request, format!("{start}{first}"), format!("{start}{last}\x01"), bill)
    }

    pub fn scan(&self, request: &Value, bill: &mut Bill) -> Result<String> {
        let segment = request["Segment"].as_u64().unwrap_or(0);
        let segments = request["TotalSegments"].as_u64().unwrap_or(1);
        let edge = |segment: u64| format!("{:09x}", (segment << 32) / segments);
        self.page(request, edge(segment), edge(segment + 1), bill)
    }

    fn page(&self, request: &Value, from: String, to: String, bill: &mut Bill) -> Result<String> {
        let index = match request["IndexName"].as_str() {
            Some(name) => self.indexes.get(name).context("no such index")?,
            None => &self.items,
        };
        let is_forward = request["ScanIndexForward"] != false;
        let mut range = (Included(from), Excluded(to));
        if let Some(cursor) = request.get("ExclusiveStartKey") {
            *(if is_forward { &mut range.0 } else { &mut range.1 }) =
                Excluded(index.position(cursor)?);
        }
        let mut rows = index.rows.range(range).map(|(_, row)| row);
        let limit = request["Limit"].as_u64().map_or(usize::MAX, |limit| limit as usize);
        let (mut items, mut bytes, mut cursor) = (Vec::new(), 0, String::new());
        while let Some(row) = if is_forward { rows.next() } else { rows.next_back() } {
            items.push(&*row.json);
            bytes += row.bytes;
            if items.len() == limit || bytes >= PAGE_BYTES {
                let keys = index.keys_of(&serde_json::from_str(&row.json)?);
                cursor = format!(r#","LastEvaluatedKey":{keys}"#);
                break;
            }
        }
        bill.add("read units", read_units(bytes, request));
        Ok(format!(r#"{{"Items":[{}]{cursor}}}"#, items.join(",")))
    }
}

impl Index {
    fn new(definitions: &[&Value]) -> Result<Self> {
        let keys = definitions.iter().flat_map(|definition| list(&definition["KeySchema"]));
        let keys = keys.map(|key| Ok(text(&key["AttributeName"])?.to_owned()));
        Ok(Self {
            keys: keys.collect::<Result<_>>()?,
            keys_only: definitions[0]["Projection"]["ProjectionType"] == "KEYS_ONLY",
            rows: BTreeMap::new(),
        })
    }

    /// Gives the write units: none if nothing changes, and two writes' if the row moves.
    fn replace(&mut self, old: &Value, new: &Value) -> Result<f64> {
        let position = |item: &Value| {
            let is_indexed = self.keys.iter().all(|key| item.get(key).is_some());
            is_indexed.then(|| self.position(item)).transpose()
        };
        let (from, to) = (position(old)?, position(new)?);
        let old = from.as_ref().and_then(|from| self.rows.remove(from));
        let new = to.as_ref().map(|_| match self.keys_only {
            true => Row::of(&self.keys_of(new)),
            false => Row::of(new),
        });
        let [before, after] =
            [&old, &new].map(|row| row.as_ref().map_or(0.0, |row| write_units(row.bytes)));
        let units = match (old == new, from == to) {
            (true, _) => 0.0,
            (_, true) => before.max(after),
            (_, false) => before + after,
        };
        self.rows.extend(to.zip(new));
        Ok(units)
    }

    fn position(&self, item: &Value) -> Result<String> {
        let mut position = start_of(&sortable(&item[&self.keys[0]])?);
        for key in &self.keys[1..] {
            position.extend([&sortable(&item[key])?, "\0"]);
        }
        Ok(position)
    }

    fn keys_of(&self, item: &Value) -> Value {
        self.keys.iter().map(|key| (key.clone(), item[key].clone())).collect()
    }
}

impl Row {
    fn of(item: &Value) -> Self {
        Self { json: item.to_string().into(), bytes: size(item) }
    }
}

fn start_of(partition: &str) -> String {
    let mut hasher = DefaultHasher::new();
    partition.hash(&mut hasher);
    format!("{:09x}{partition}\0", hasher.finish() >> 32)
}

pub fn write_units(bytes: usize) -> f64 {
    bytes.div_ceil(1024).max(1) as f64
}

pub fn read_units(bytes: usize, request: &Value) -> f64 {
    bytes.div_ceil(4096).max(1) as f64 * if request["ConsistentRead"] == true { 1.0 } else { 0.5 }
}

pub fn size(item: &Value) -> usize {
    fields(item).map(|(name, attribute)| name.len() + attribute_size(attribute)).sum()
}

fn attribute_size(attribute: &Value) -> usize {
    let length = |value: &Value| value.as_str().map_or(0, str::len);
    let sizes = fields(attribute).map(|(kind, value)| match kind.as_str() {
        "S" => length(value),
        "N" => length(value).div_ceil(2) + 1,
        "SS" => list(value).map(length).sum(),
        "L" => 3 + list(value).map(|it| 1 + attribute_size(it)).sum::<usize>(),
        "M" => 3 + fields(value).count() + size(value),
        _ => 1,
    });
    sizes.sum()
}
