use std::collections::HashMap;

use anyhow::Result;
use aws_sdk_sqs::types::Message;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::{BATCHES_AT_ONCE, Outgoing, Queue};

/// The message attribute that says why a consumer refused a message.
pub(super) const CAUSE: &str = "cause";

/// How long messages stay hidden if the process that is looking at them dies.
const HIDDEN_S: i32 = 120;

#[derive(Debug, Clone, Serialize)]
pub struct DeadLetter {
    pub id: String,
    pub cause: String,
    pub body: String,
    #[serde(skip)]
    receipt: String,
}

impl From<Message> for DeadLetter {
    fn from(message: Message) -> Self {
        let cause = message.message_attributes.and_then(|mut all| all.remove(CAUSE)?.string_value);
        Self {
            id: message.message_id.unwrap_or_default(),
            cause: cause
                .unwrap_or_else(|| "failed on every delivery; the logs have why".to_owned()),
            body: message.body.unwrap_or_default(),
            receipt: message.receipt_handle.unwrap_or_default(),
        }
    }
}

impl Queue {
    /// Looks at up to `most` of this queue's dead letters, and leaves them where they are.
    pub async fn dead_letters(&self, most: usize) -> Result<Vec<DeadLetter>> {
        let dead = self.dead_letter_queue();
        let letters = dead.take(most).await?;
        dead.put_back(&letters).await?;
        Ok(letters)
    }

    /// Sends back those of up to `most` dead letters that are `wanted`, and says how many.
    /// All are taken first, so one that is refused again is not sent round for ever.
    pub async fn redrive(
        &self,
        most: usize,
        wanted: impl Fn(&DeadLetter) -> bool,
    ) -> Result<usize> {
        let dead = self.dead_letter_queue();
        let (chosen, others): (Vec<_>, Vec<_>) =
            dead.take(most).await?.into_iter().partition(wanted);
        dead.put_back(&others).await?;
        let url = dead.url().await?;
        let moves = stream::iter(&chosen).map(async |letter| {
            self.send_all(vec![Outgoing::raw(&letter.body)]).await?;
            let request = self.stack.sqs().delete_message().queue_url(url);
            request.receipt_handle(&letter.receipt).send().await?;
            anyhow::Ok(())
        });
        moves.buffer_unordered(BATCHES_AT_ONCE).try_collect::<()>().await?;
        Ok(chosen.len())
    }

    async fn take(&self, most: usize) -> Result<Vec<DeadLetter>> {
        let mut letters = HashMap::new();
        while letters.len() < most {
            // A long poll asks all of SQS's servers, so an empty answer means an empty queue.
            let request = (self.stack.sqs().receive_message().queue_url(self.url().await?))
                .max_number_of_messages((most - letters.len()).min(10).try_into()?)
                .message_attribute_names(CAUSE)
                .visibility_timeout(HIDDEN_S)
                .wait_time_seconds(1);
            let messages = request.send().await?.messages.unwrap_or_default();
            let before = letters.len();
            letters
                .extend(messages.into_iter().map(DeadLetter::from).map(|it| (it.id.clone(), it)));
            if letters.len() == before {
                break;
            }
        }
        let mut letters: Vec<_> = letters.into_values().collect();
        letters.sort_by(|a, b| (&a.cause, &a.body).cmp(&(&b.cause, &b.body)));
        Ok(letters)
    }

    async fn put_back(&self, letters: &[DeadLetter]) -> Result<()> {
        let url = self.url().await?;
        let returns = stream::iter(letters).map(async |letter| {
            let request = self.stack.sqs().change_message_visibility().queue_url(url);
            request.receipt_handle(&letter.receipt).visibility_timeout(0).send().await?;
            Ok(())
        });
        returns.buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }
}
