//! DynamoDB's operations.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::{
    Bill,
    expression::Expressions,
    fields, list, refusal,
    table::{Table, read_units, size, write_units},
    text,
};

const TABLE_ARN: &str = "arn:aws:dynamodb:us-east-1:000000000000:table/any";
const MAX_TRANSACTION_ITEMS: usize = 100;
const MAX_STATEMENTS: usize = 25;

#[derive(Default)]
pub struct Dynamo(HashMap<String, Table>);

/// One write, worked out but not yet made. A missing item is null.
struct Change<'a> {
    table: &'a str,
    old: Value,
    new: Value,
    is_allowed: bool,
}

impl Dynamo {
    pub fn answer(
        &mut self,
        operation: &str,
        request: &Value,
        bill: &mut Bill,
    ) -> Result<Response> {
        let name = request["TableName"].as_str().unwrap_or_default();
        let reply = match operation {
            "Query" => return Ok(self.table(name)?.query(request, bill)?.into_response()),
            "Scan" => return Ok(self.table(name)?.scan(request, bill)?.into_response()),
            "GetItem" => match self.read(name, &request["Key"], request, bill)? {
                Value::Null => json!({}),
                item => json!({ "Item": item }),
            },
            "BatchGetItem" => {
                let (name, wanted) = fields(&request["RequestItems"]).next().context("no table")?;
                let items = list(&wanted["Keys"]).map(|key| self.read(name, key, wanted, bill));
                let mut items = items.collect::<Result<Vec<_>>>()?;
                items.retain(|item| !item.is_null());
                json!({ "Responses": { name: items } })
            }
            "PutItem" | "UpdateItem" | "DeleteItem" => {
                let change = self.plan(name, operation.trim_end_matches("Item"), request)?;
                if !self.commit(&[change], 1.0, bill)? {
                    return Ok(refusal(json!({ "__type": "ConditionalCheckFailedException" })));
                }
                json!({})
            }
            "TransactWriteItems" => return self.transact(request, bill),
            // Of any size, so that a benchmark can load its data quickly.
            "BatchWriteItem" => {
                let (name, writes) = fields(&request["RequestItems"]).next().context("no table")?;
                for (kind, write) in list(writes).flat_map(fields) {
                    let change = self.plan(name, kind.trim_end_matches("Request"), write)?;
                    self.commit(&[change], 1.0, bill)?;
                }
                json!({})
            }
            "BatchExecuteStatement" => {
                ensure!(
                    list(&request["Statements"]).count() <= MAX_STATEMENTS,
                    "too many statements"
                );
                let answers = list(&request["Statements"]).map(|it| self.insert(it, bill));
                json!({ "Responses": answers.collect::<Result<Value>>()? })
            }
            "CreateTable" => {
                self.0.insert(name.to_owned(), Table::create(request)?);
                json!({})
            }
            "DescribeTable" => json!({ "Table": { "TableArn": TABLE_ARN } }),
            "ListTagsOfResource" => {
                json!({ "Tags": [{ "Key": "gohobi:time-zone", "Value": "Asia/Tokyo" }] })
            }
            _ => bail!("{operation} is not supported"),
        };
        Ok(reply.to_string().into_response())
    }

    fn table(&self, name: &str) -> Result<&Table> {
        self.0.get(name).with_context(|| format!("there is no table {name}"))
    }

    fn read(&self, table: &str, key: &Value, request: &Value, bill: &mut Bill) -> Result<Value> {
        let item = self.table(table)?.get(key)?;
        bill.add("read units", read_units(size(&item), request));
        Ok(item)
    }

    /// Of PartiQL, only `INSERT INTO "table" VALUE {'name': ?, ...}`.
    fn insert(&mut self, request: &Value, bill: &mut Bill) -> Result<Value> {
        let statement = text(&request["Statement"])?.strip_prefix("INSERT INTO \"");
        let (table, tuple) =
            statement.and_then(|it| it.split_once('"')).context("not an insert")?;
        let names = tuple.split('\'').skip(1).step_by(2);
        let new: Value = names.zip(list(&request["Parameters"]).cloned()).collect();
        let old = self.table(table)?.get(&new)?;
        let change = Change { table, is_allowed: old.is_null(), old, new };
        Ok(match self.commit(&[change], 1.0, bill)? {
            true => json!({}),
            false => json!({ "Error": { "Code": "DuplicateItem" } }),
        })
    }

    fn transact(&mut self, request: &Value, bill: &mut Bill) -> Result<Response> {
        let writes = list(&request["TransactItems"]).flat_map(fields);
        let changes =
            writes.map(|(kind, write)| self.plan(text(&write["TableName"])?, kind, write));
        let changes = changes.collect::<Result<Vec<_>>>()?;
        ensure!(changes.len() <= MAX_TRANSACTION_ITEMS, "the transaction is too large");
        if self.commit(&changes, 2.0, bill)? {
            return Ok("{}".into_response());
        }
        let code = |it: &Change| if it.is_allowed { "None" } else { "ConditionalCheckFailed" };
        let reasons: Value = changes.iter().map(|it| json!({ "Code": code(it) })).collect();
        let error =
            json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons });
        Ok(refusal(error))
    }

    fn plan<'a>(&self, table: &'a str, kind: &str, write: &Value) -> Result<Change<'a>> {
        let (key, expressions) = (write.get("Item").unwrap_or(&write["Key"]), Expressions(write));
        let old = self.table(table)?.get(key)?;
        let new = match kind {
            "Put" => key.clone(),
            "Delete" => Value::Null,
            "ConditionCheck" => old.clone(),
            "Update" => {
                let mut item = if old.is_null() { key } else { &old }.clone();
                expressions.update(&mut item)?;
                item
            }
            _ => bail!("{kind} is not a write"),
        };
        Ok(Change { table, is_allowed: expressions.condition_holds(&old)?, old, new })
    }

    /// Makes all of the changes or none. Refused ones are billed too.
    fn commit(&mut self, changes: &[Change], price: f64, bill: &mut Bill) -> Result<bool> {
        let is_allowed = changes.iter().all(|change| change.is_allowed);
        for Change { table, old, new, .. } in changes {
            match self.0.get_mut(*table).filter(|_| is_allowed) {
                Some(table) => table.replace(old, new, price, bill)?,
                None => bill.add("write units", price * write_units(size(old).max(size(new)))),
            }
        }
        Ok(is_allowed)
    }
}
