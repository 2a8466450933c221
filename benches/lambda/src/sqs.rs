//! SQS's operations. A queue's URL is its name, and a hidden message never times out.

use std::collections::{HashMap, VecDeque};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::{list, text};

#[derive(Default)]
pub struct Sqs {
    queues: HashMap<String, VecDeque<Value>>,
    /// By their receipts, which are their ids.
    hidden: HashMap<String, Value>,
    sent: u64,
}

impl Sqs {
    pub fn send(&mut self, queue: &str, body: &Value) {
        self.sent += 1;
        let id = self.sent.to_string();
        let message = json!({ "MessageId": id, "ReceiptHandle": id, "Body": body });
        self.queues.entry(queue.to_owned()).or_default().push_back(message);
    }

    pub fn answer(&mut self, operation: &str, request: &Value) -> Result<Value> {
        if operation == "GetQueueUrl" {
            return Ok(json!({ "QueueUrl": request["QueueName"] }));
        }
        let name = text(&request["QueueUrl"])?;
        let queue = self.queues.entry(name.to_owned()).or_default();
        Ok(match operation {
            "SendMessageBatch" => {
                list(&request["Entries"]).for_each(|entry| self.send(name, &entry["MessageBody"]));
                json!({ "Successful": [], "Failed": [] })
            }
            "GetQueueAttributes" => {
                json!({ "Attributes": { "ApproximateNumberOfMessages": queue.len().to_string() } })
            }
            "ReceiveMessage" => {
                let most = request["MaxNumberOfMessages"].as_u64().unwrap_or(u64::MAX);
                let messages: Vec<_> = queue.drain(..queue.len().min(most as usize)).collect();
                for message in &messages {
                    self.hidden.insert(text(&message["MessageId"])?.to_owned(), message.clone());
                }
                json!({ "Messages": messages })
            }
            "ChangeMessageVisibility" | "DeleteMessage" => {
                let message = self.hidden.remove(text(&request["ReceiptHandle"])?);
                queue.extend(message.filter(|_| operation != "DeleteMessage"));
                json!({})
            }
            _ => bail!("{operation} is not supported"),
        })
    }
}
