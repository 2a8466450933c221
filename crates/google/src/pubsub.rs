//! Pub/Sub: what a push subscription delivers, and a topic to set messages aside on.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;

use crate::rest::{Credentials, Rest};

/// The body of a push.
#[derive(Debug, Deserialize)]
pub struct Push {
    pub message: Message,
}

#[derive(Debug, Deserialize)]
pub struct Message {
    #[serde(rename = "messageId")]
    pub id: String,
    #[serde(default)]
    data: String,
}

impl Message {
    pub fn data(&self) -> Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.data)?)
    }
}

pub struct DeadLetterTopic<C> {
    rest: Rest<C>,
    name: String,
}

impl<C: Credentials> DeadLetterTopic<C> {
    /// `name` is `projects/{project}/topics/{topic}`.
    pub fn new(endpoint: Option<&str>, name: &str, credentials: C) -> Result<Self> {
        let rest = Rest::new(endpoint.unwrap_or("https://pubsub.googleapis.com"), credentials)?;
        Ok(Self { rest, name: name.to_owned() })
    }

    pub async fn set_aside(&self, message: &Message, cause: &str) -> Result<()> {
        let whole = json!({ "data": message.data, "attributes": { "cause": cause } });
        self.rest.call(&self.name, "publish", &json!({ "messages": [whole] })).await.map(drop)
    }
}
