//! The stack's queues. Each, `{stack}-{name}`, has a dead-letter queue `{stack}-{name}-dead`.

mod consume;
mod dead_letters;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use aws_sdk_sqs::types::{MessageAttributeValue, QueueAttributeName, SendMessageBatchRequestEntry};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::sync::OnceCell;

pub use consume::{Handled, MAX_MESSAGE_BYTES};
pub use dead_letters::DeadLetter;

use crate::{Stack, retry::until_all_done};

/// Every queue of the template that has a dead-letter queue.
pub const QUEUES: [&str; 6] = ["claims", "points", "behaviour", "events", "directory", "batches"];

const MESSAGES_PER_BATCH: usize = 10;
const BATCHES_AT_ONCE: usize = 16;
const MAX_DELAY: Duration = Duration::from_secs(900);

#[derive(Clone)]
pub struct Queue {
    stack: Stack,
    name: String,
    url: Arc<OnceCell<String>>,
}

/// A message on its way to a queue.
#[derive(Debug, Clone)]
pub struct Outgoing {
    body: String,
    delay: Duration,
    cause: Option<String>,
}

impl Outgoing {
    pub fn json(message: &impl Serialize) -> Result<Self> {
        Ok(Self::raw(serde_json::to_string(message)?))
    }

    pub fn raw(body: impl Into<String>) -> Self {
        Self { body: body.into(), delay: Duration::ZERO, cause: None }
    }

    /// Hides the message for `delay`, rounded up to a second, or for SQS's most: 15 minutes.
    pub fn delayed(self, delay: Duration) -> Self {
        Self { delay: delay.min(MAX_DELAY), ..self }
    }

    fn into_entry(self, id: usize) -> Result<SendMessageBatchRequestEntry> {
        let delay_s = i32::try_from(self.delay.as_millis().div_ceil(1000))?;
        let mut entry = (SendMessageBatchRequestEntry::builder().id(id.to_string()))
            .message_body(self.body)
            .set_delay_seconds((delay_s > 0).then_some(delay_s));
        if let Some(cause) = self.cause {
            let cause = MessageAttributeValue::builder().data_type("String").string_value(cause);
            entry = entry.message_attributes(dead_letters::CAUSE, cause.build()?);
        }
        Ok(entry.build()?)
    }
}

impl Queue {
    pub(crate) fn new(stack: Stack, name: &str) -> Self {
        Self { stack, name: name.to_owned(), url: Arc::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn dead_letter_queue(&self) -> Self {
        self.stack.queue(&format!("{}-dead", self.name))
    }

    pub async fn url(&self) -> Result<&str> {
        let find = async {
            let name = self.stack.resource(&self.name);
            let reply = self.stack.sqs().get_queue_url().queue_name(&name).send().boxed().await;
            let reply = reply.with_context(|| format!("finding the queue {name}"))?;
            reply.queue_url.context("SQS named no queue")
        };
        Ok(self.url.get_or_try_init(|| find).await?)
    }

    pub async fn send(&self, message: &impl Serialize) -> Result<()> {
        self.send_all(vec![Outgoing::json(message)?]).await
    }

    /// Sends every message at least once, or fails.
    pub async fn send_all(&self, messages: Vec<Outgoing>) -> Result<()> {
        let url = self.url().await?;
        let entries = messages.into_iter().enumerate().map(|(id, message)| message.into_entry(id));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let send = |mut entries: Vec<SendMessageBatchRequestEntry>| async move {
            let request = self.stack.sqs().send_message_batch().queue_url(url);
            let reply = request.set_entries(Some(entries.clone())).send().boxed().await;
            let failed = reply.with_context(|| format!("sending to {}", self.name))?.failed;
            if let Some(refused) = failed.iter().find(|entry| entry.sender_fault) {
                anyhow::bail!("{} refused a message: {}", self.name, refused.code);
            }
            entries.retain(|entry| failed.iter().any(|failure| failure.id == entry.id));
            Ok(entries)
        };
        let batches = entries.chunks(MESSAGES_PER_BATCH);
        let batches: Vec<_> = batches.map(|batch| until_all_done(batch.to_vec(), &send)).collect();
        stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }

    /// About how many messages are waiting, delayed or being handled.
    pub async fn depth(&self) -> Result<u64> {
        let request = (self.stack.sqs().get_queue_attributes().queue_url(self.url().await?))
            .attribute_names(QueueAttributeName::ApproximateNumberOfMessages)
            .attribute_names(QueueAttributeName::ApproximateNumberOfMessagesDelayed)
            .attribute_names(QueueAttributeName::ApproximateNumberOfMessagesNotVisible);
        let counts = request.send().boxed().await?.attributes.unwrap_or_default();
        counts.values().map(|count| Ok(count.parse::<u64>()?)).sum()
    }
}
