use anyhow::{Context, Result};
use aws_sdk_dynamodb::{
    error::{ProvideErrorMetadata, SdkError},
    operation::transact_write_items::TransactWriteItemsError,
    types::{
        Delete, DeleteRequest, Put, PutRequest, ReturnValue, TransactWriteItem, Update,
        WriteRequest,
    },
};
use backon::Retryable;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};

use super::{Expr, FORMAT, Item, Key, Table, decode, encode, expression::bindings};
use crate::retry::{pauses, until_all_done};

const WRITES_PER_BATCH: usize = 25;
const BATCHES_AT_ONCE: usize = 16;

/// One write, to apply alone, in a transaction or in a batch.
#[derive(Debug, Clone)]
pub struct Write {
    table: String,
    action: Action,
    condition: Option<Expr>,
}

#[derive(Debug, Clone)]
enum Action {
    Put(Item),
    Update(Item, Expr),
    Delete(Item),
}

/// A failed condition is an answer, not a fault. When a reply is lost and the SDK sends a lone
/// write again, the condition may fail against that write's own first try.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Applied,
    /// The positions of the writes whose conditions failed.
    Refused(Vec<usize>),
}

impl Written {
    pub fn applied(&self) -> bool {
        *self == Self::Applied
    }
}

impl Write {
    pub fn only_if(self, condition: Expr) -> Self {
        Self { condition: Some(condition), ..self }
    }

    fn into_transact_item(self) -> Result<TransactWriteItem> {
        let update = if let Action::Update(_, update) = &self.action { Some(update) } else { None };
        let (names, values) = bindings(self.condition.iter().chain(update));
        let condition = self.condition.map(|condition| condition.text);
        macro_rules! built {
            ($builder:expr) => {
                ($builder.table_name(self.table).set_condition_expression(condition))
                    .set_expression_attribute_names(names)
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let item = TransactWriteItem::builder();
        let item = match self.action {
            Action::Put(value) => item.put(built!(Put::builder().set_item(Some(value)))),
            Action::Update(key, update) => item.update(built!(
                Update::builder().set_key(Some(key)).update_expression(update.text)
            )),
            Action::Delete(key) => item.delete(built!(Delete::builder().set_key(Some(key)))),
        };
        Ok(item.build())
    }

    fn into_batch_request(self) -> Result<WriteRequest> {
        let request = WriteRequest::builder();
        let request = match (self.action, self.condition) {
            (Action::Put(item), None) => {
                request.put_request(PutRequest::builder().set_item(Some(item)).build()?)
            }
            (Action::Delete(key), None) => {
                request.delete_request(DeleteRequest::builder().set_key(Some(key)).build()?)
            }
            _ => anyhow::bail!("a batch holds only unconditional puts and deletes"),
        };
        Ok(request.build())
    }
}

impl Table {
    pub fn put(&self, key: Key, value: &impl Serialize) -> Result<Write> {
        Ok(self.write(Action::Put(encode(key, value)?)))
    }

    pub fn update(&self, key: Key, update: Expr) -> Write {
        self.write(Action::Update(key.into_item(), with_format(update)))
    }

    pub fn delete(&self, key: Key) -> Write {
        self.write(Action::Delete(key.into_item()))
    }

    fn write(&self, action: Action) -> Write {
        Write { table: self.name.clone(), action, condition: None }
    }

    /// Applies one write, at half the price of a transaction.
    pub async fn apply(&self, write: Write) -> Result<Written> {
        let Write { table, action, condition } = &write;
        macro_rules! send {
            ($request:expr, $update:expr) => {{
                let (names, values) = bindings(condition.iter().chain($update));
                let request = ($request.table_name(table))
                    .set_condition_expression(condition.as_ref().map(|it| it.text.clone()))
                    .set_expression_attribute_names(names)
                    .set_expression_attribute_values(values);
                let send = || request.clone().send().boxed();
                match send.retry(pauses()).when(is_busy).await {
                    Ok(_) => Ok(Written::Applied),
                    Err(error) if has_code(&error, "ConditionalCheckFailedException") => {
                        Ok(Written::Refused(vec![0]))
                    }
                    Err(error) => Err(error).with_context(|| format!("writing to {table}")),
                }
            }};
        }
        match action {
            Action::Put(item) => send!(self.client.put_item().set_item(Some(item.clone())), None),
            Action::Update(key, update) => {
                let request = self.client.update_item().set_key(Some(key.clone()));
                send!(request.update_expression(&update.text), Some(update))
            }
            Action::Delete(key) => {
                send!(self.client.delete_item().set_key(Some(key.clone())), None)
            }
        }
    }

    /// Updates an item, and gives it as that very update left it.
    pub async fn update_and_get<T: DeserializeOwned>(&self, key: Key, update: Expr) -> Result<T> {
        let update = with_format(update);
        let (names, values) = bindings([&update]);
        let request = (self.client.update_item().table_name(&self.name))
            .set_key(Some(key.into_item()))
            .update_expression(update.text)
            .set_expression_attribute_names(names)
            .set_expression_attribute_values(values)
            .return_values(ReturnValue::AllNew);
        let reply =
            request.send().boxed().await.with_context(|| format!("writing to {}", self.name))?;
        decode(reply.attributes.unwrap_or_default())
    }

    /// Applies up to 100 writes, to any of the stack's tables, all together or not at all.
    pub async fn transact(&self, writes: Vec<Write>) -> Result<Written> {
        let items = writes.into_iter().map(Write::into_transact_item).collect::<Result<_>>()?;
        let request = self.client.transact_write_items().set_transact_items(Some(items));
        let send = || request.clone().send().boxed();
        let Err(error) = send.retry(pauses()).when(is_contention).await else {
            return Ok(Written::Applied);
        };
        let reasons = cancellation_reasons(&error).enumerate();
        let refused: Vec<_> =
            reasons.filter(|(_, code)| *code == REFUSED).map(|(at, _)| at).collect();
        if refused.is_empty() {
            return Err(error).with_context(|| format!("committing to {}", self.name));
        }
        Ok(Written::Refused(refused))
    }

    /// Applies any number of unconditional puts and deletes of distinct keys, in no order.
    pub async fn apply_all(&self, writes: Vec<Write>) -> Result<()> {
        let requests = writes.into_iter().map(Write::into_batch_request);
        let requests = requests.collect::<Result<Vec<_>>>()?;
        let send = |requests| async move {
            let reply =
                self.client.batch_write_item().request_items(&self.name, requests).send().boxed();
            let reply = reply.await.with_context(|| format!("writing to {}", self.name))?;
            Ok(reply.unprocessed_items.unwrap_or_default().into_values().flatten().collect())
        };
        let batches = requests.chunks(WRITES_PER_BATCH);
        let batches: Vec<_> = batches.map(|batch| until_all_done(batch.to_vec(), &send)).collect();
        stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }
}

fn with_format(mut update: Expr) -> Expr {
    update.text = match update.text.split_once("SET ") {
        Some((before, after)) => format!("{before}SET fmt = :fmt, {after}"),
        None => format!("{} SET fmt = :fmt", update.text),
    };
    update.with(":fmt", FORMAT)
}

const REFUSED: &str = "ConditionalCheckFailed";

fn has_code<E: ProvideErrorMetadata>(error: &SdkError<E>, code: &str) -> bool {
    error.code() == Some(code)
}

/// A cold table throttles a large settlement for longer than the SDK's own retries last.
fn is_busy<E: ProvideErrorMetadata>(error: &SdkError<E>) -> bool {
    let passing = [
        "ProvisionedThroughputExceededException",
        "RequestLimitExceeded",
        "ThrottlingException",
        "TransactionConflictException",
        "TransactionInProgressException",
    ];
    passing.iter().any(|code| has_code(error, code))
}

/// Conflicts and throttling reach a transaction as reasons for cancelling, which the SDK ignores.
fn is_contention(error: &SdkError<TransactWriteItemsError>) -> bool {
    let passing = ["TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"];
    let passes = cancellation_reasons(error).any(|code| passing.contains(&code));
    (passes && cancellation_reasons(error).all(|code| code != REFUSED)) || is_busy(error)
}

fn cancellation_reasons(error: &SdkError<TransactWriteItemsError>) -> impl Iterator<Item = &str> {
    let reasons = match error.as_service_error() {
        Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
            cancelled.cancellation_reasons()
        }
        _ => &[],
    };
    reasons.iter().map(|reason| reason.code().unwrap_or("None"))
}
