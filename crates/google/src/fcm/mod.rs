//! Firebase Cloud Messaging's HTTP v1 API, over HTTP/2, for Android and iOS.

mod message;
mod pool;
mod reply;

use std::{
    sync::{Once, OnceLock},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use notifications::{Delivery, Failure, FcmSettings, Gateway, Push};
use reqwest::{Client, StatusCode, Url, header};

use self::{pool::Pool, reply::ErrorReply};
use crate::auth::AccessTokens;

const SCOPE: &str = "https://www.googleapis.com/auth/firebase.messaging";

pub struct Fcm {
    url: Url,
    tokens: AccessTokens,
    pool: Pool,
    refused_at: OnceLock<Instant>,
    first_fault: Once,
}

/// How one request ended.
enum Answer {
    Accepted,
    Error(ErrorReply),
    /// The connection failed or timed out. The message may still have been delivered.
    Lost(reqwest::Error),
    TooLate,
}

impl Fcm {
    /// `key_file` is the text of a service account's JSON key. Nothing is called yet.
    pub fn new(settings: &FcmSettings, key_file: String) -> Result<Self> {
        let FcmSettings { endpoint, project_id, .. } = settings;
        let url = format!("{endpoint}/v1/projects/{project_id}/messages:send");
        Ok(Self {
            url: url.parse().context("reading FCM's endpoint")?,
            tokens: AccessTokens::new(key_file, SCOPE),
            pool: Pool::new(),
            refused_at: OnceLock::new(),
            first_fault: Once::new(),
        })
    }

    /// How long ago our setup was refused. From then on this client sends nothing: make a new
    /// one, from a fresh copy of the key, to try again.
    pub fn refused_for(&self) -> Option<Duration> {
        self.refused_at.get().map(Instant::elapsed)
    }

    /// Proves the key, the permission and the project with a message that FCM only validates.
    pub async fn check(&self) -> Result<()> {
        let stream = self.pool.stream().await?;
        match self.post(stream.client, message::dry_run, Timestamp::MAX).await? {
            Answer::Accepted => Ok(()),
            Answer::Error(reply) => bail!("FCM answered {reply}"),
            Answer::Lost(error) => Err(error).context("FCM did not answer"),
            Answer::TooLate => unreachable!("a check has no deadline"),
        }
    }

    async fn try_send(&self, push: Push<'_>) -> Result<Delivery> {
        let stream = self.pool.stream().await?;
        if self.refused_at.get().is_some() {
            return Ok(Delivery::Refused);
        }
        let body = || message::encode(&push, Timestamp::now());
        Ok(match self.post(stream.client, body, push.leave_by).await? {
            Answer::Accepted => Delivery::Accepted,
            Answer::TooLate => Delivery::Unsent,
            Answer::Lost(error) => {
                self.log_first_fault(&format_args!("{:#}", anyhow::Error::from(error)));
                Delivery::Failed { cause: Failure::Unavailable, retry_after: SignedDuration::ZERO }
            }
            Answer::Error(reply) => match reply.delivery() {
                Delivery::Refused => bail!("FCM answered {reply}"),
                dead @ Delivery::Rejected(Failure::DeadToken) => dead,
                other => {
                    self.log_first_fault(&reply);
                    other
                }
            },
        })
    }

    /// Posts once; and once more, with a new access token, if ours is refused.
    async fn post(
        &self,
        client: &Client,
        body: impl Fn() -> Vec<u8>,
        leave_by: Timestamp,
    ) -> Result<Answer> {
        let mut renewed = false;
        loop {
            let token = self.tokens.get().await?;
            if Timestamp::now() >= leave_by {
                return Ok(Answer::TooLate);
            }
            let request = (client.post(self.url.clone()).bearer_auth(token.as_str()))
                .header(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
            let response = match request.body(body()).send().await {
                Ok(response) => response,
                Err(error) => return Ok(Answer::Lost(error)),
            };
            if response.status() == StatusCode::OK {
                // Left unread, the body would cost the connection a stream reset.
                let _ = response.bytes().await;
                return Ok(Answer::Accepted);
            }
            let reply = ErrorReply::read(response).await;
            if renewed || !reply.blames_access_token() {
                return Ok(Answer::Error(reply));
            }
            self.tokens.forget(&token).await;
            renewed = true;
        }
    }

    /// Faults come by the thousand, and the metrics count them. One example is enough to read.
    fn log_first_fault(&self, fault: &dyn std::fmt::Display) {
        self.first_fault.call_once(|| tracing::warn!(%fault, "a push failed"));
    }
}

impl Gateway for Fcm {
    async fn send(&self, push: Push<'_>) -> Delivery {
        self.try_send(push).await.unwrap_or_else(|error| {
            if self.refused_at.set(Instant::now()).is_ok() {
                tracing::error!(error = format!("{error:#}"), "pushes are on hold");
            }
            Delivery::Refused
        })
    }
}
