//! SQS's operations. A queue's URL is its name, and receiving a message deletes it.

use std::collections::{HashMap, VecDeque};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::{list, text};

#[derive(Default)]
pub struct Sqs(HashMap<String, VecDeque<Value>>);

impl Sqs {
    pub fn answer(&mut self, operation: &str, request: &Value) -> Result<Value> {
        if operation == "GetQueueUrl" {
            return Ok(json!({ "QueueUrl": request["QueueName"] }));
        }
        let queue = self.0.entry(text(&request["QueueUrl"])?.to_owned()).or_default();
        Ok(match operation {
            "SendMessageBatch" => {
                queue.extend(list(&request["Entries"]).map(|entry| entry["MessageBody"].clone()));
                json!({ "Successful": [], "Failed": [] })
            }
            "GetQueueAttributes" => {
                json!({ "Attributes": { "ApproximateNumberOfMessages": queue.len().to_string() } })
            }
            "ReceiveMessage" => {
                let messages = queue.drain(..).map(|body| json!({ "Body": body }));
                json!({ "Messages": messages.collect::<Value>() })
            }
            _ => bail!("{operation} is not supported"),
        })
    }
}
