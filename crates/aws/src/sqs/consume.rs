//! The one SQS batch loop: a bad message is set aside at once, and holds up no other.

use anyhow::Result;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures::{StreamExt, stream};
use serde::de::DeserializeOwned;

use super::{Outgoing, Queue};

pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
const MAX_CAUSE_CHARS: usize = 500;
const MESSAGES_AT_ONCE: usize = 32;

/// What became of a message. An `Err` instead brings it back later.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Handled {
    Done,
    /// No retry can help. The cause is logged, so it must not quote users' text.
    Refused(String),
}

impl<E: ToString> From<Result<(), E>> for Handled {
    fn from(outcome: Result<(), E>) -> Self {
        outcome.map_or_else(|cause| Self::Refused(cause.to_string()), |()| Self::Done)
    }
}

impl Queue {
    /// Handles a batch's messages side by side.
    pub async fn consume<T: DeserializeOwned>(
        &self,
        event: SqsEvent,
        handle: impl AsyncFn(T) -> Result<Handled>,
    ) -> Result<SqsBatchResponse> {
        let handle_all = async |messages: Vec<T>| {
            let outcomes = stream::iter(messages).map(|message| handle(message));
            Ok(outcomes.buffered(MESSAGES_AT_ONCE).collect().await)
        };
        self.consume_together(event, handle_all).await
    }

    /// Hands over all of a batch's readable messages, for one outcome each, in their order.
    /// If it fails as a whole, the whole batch comes back.
    pub async fn consume_together<T: DeserializeOwned>(
        &self,
        event: SqsEvent,
        handle: impl AsyncFnOnce(Vec<T>) -> Result<Vec<Result<Handled>>>,
    ) -> Result<SqsBatchResponse> {
        let (mut messages, mut readable, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for record in event.records {
            match parse(record.body.as_deref().unwrap_or_default()) {
                Ok(message) => {
                    messages.push(message);
                    readable.push(record);
                }
                Err(cause) => outcomes.push((record, Ok(Handled::Refused(cause)))),
            }
        }
        let handled = handle(messages).await?;
        assert_eq!(handled.len(), readable.len(), "a message without an outcome would be deleted");
        outcomes.extend(readable.into_iter().zip(handled));

        let mut response = SqsBatchResponse::default();
        let dead_letters = self.dead_letter_queue();
        for (record, outcome) in outcomes {
            let message_id = record.message_id.unwrap_or_default();
            let result = match outcome {
                Ok(Handled::Done) => Ok(()),
                Ok(Handled::Refused(cause)) => {
                    let cause: String = cause.chars().take(MAX_CAUSE_CHARS).collect();
                    tracing::warn!(queue = self.name, message_id, cause, "dead-lettered");
                    let whole = Outgoing::raw(record.body.unwrap_or_default());
                    dead_letters.send_all(vec![Outgoing { cause: Some(cause), ..whole }]).await
                }
                Err(error) => Err(error),
            };
            if let Err(error) = result {
                let error = format!("{error:#}");
                tracing::error!(queue = self.name, message_id, error, "will be retried");
                response.add_failure(message_id);
            }
        }
        Ok(response)
    }
}

fn parse<T: DeserializeOwned>(body: &str) -> Result<T, String> {
    if body.len() > MAX_MESSAGE_BYTES {
        return Err(format!("a message is at most {MAX_MESSAGE_BYTES} bytes long"));
    }
    // Tracking the path is slow, so it is only done to explain a failure.
    serde_json::from_str(body).map_err(|error| {
        let mut json = serde_json::Deserializer::from_str(body);
        match serde_path_to_error::deserialize::<_, T>(&mut json) {
            Err(located) => without_quotations(&located.to_string()),
            Ok(_) => error.to_string(),
        }
    })
}

/// serde quotes the value it refused, which may be a device token or someone's words.
fn without_quotations(cause: &str) -> String {
    let cause = cause.trim_start_matches(".: ").trim_start_matches("?: ");
    match (cause.find('"'), cause.rfind('"')) {
        (Some(first), Some(last)) => format!("{}\"…\"{}", &cause[..first], &cause[last + 1..]),
        _ => cause.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    struct Message {
        #[serde(rename = "count")]
        _count: u8,
    }

    #[test]
    fn a_cause_names_the_field_and_not_its_text() {
        let cause = parse::<Message>(r#"{"count": "a secret"}"#).unwrap_err();
        assert_eq!(cause, r#"count: invalid type: string "…", expected u8 at line 1 column 20"#);
    }

    #[test]
    fn an_oversized_message_is_refused_unread() {
        let cause = parse::<Message>(&" ".repeat(MAX_MESSAGE_BYTES + 1)).unwrap_err();
        assert_eq!(cause, "a message is at most 65536 bytes long");
    }
}
