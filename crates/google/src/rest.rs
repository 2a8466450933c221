//! Calls to Firestore's and Pub/Sub's JSON APIs.

use std::time::Duration;

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use reqwest::StatusCode;
use serde_json::Value;

use crate::auth::AccessTokens;

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);

pub trait Credentials {
    async fn access_token(&self) -> Result<String>;
}

impl Credentials for AccessTokens {
    async fn access_token(&self) -> Result<String> {
        Ok(self.get().await?.as_str().to_owned())
    }
}

pub(crate) struct Rest<C> {
    client: reqwest::Client,
    endpoint: String,
    credentials: C,
}

impl<C: Credentials> Rest<C> {
    pub fn new(endpoint: &str, credentials: C) -> Result<Self> {
        let client = reqwest::Client::builder().timeout(ATTEMPT_TIMEOUT).build()?;
        Ok(Self { client, endpoint: endpoint.trim_end_matches('/').to_owned(), credentials })
    }

    /// Tries up to three times, so `method` must be safe to repeat.
    pub async fn call(&self, resource: &str, method: &str, body: &Value) -> Result<Value> {
        let url = format!("{}/v1/{resource}:{method}", self.endpoint);
        let token = self.credentials.access_token().await?;
        let attempt = || async {
            let request = self.client.post(&url).bearer_auth(&token).json(body);
            request.send().await?.error_for_status()?.json().await
        };
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_times(2)
            .with_jitter();
        attempt.retry(pauses).when(may_pass).await.with_context(|| format!("calling {method}"))
    }
}

/// Firestore answers 409 when writes to one document collide.
fn may_pass(error: &reqwest::Error) -> bool {
    error.status().is_none_or(|status| {
        status.is_server_error()
            || [StatusCode::CONFLICT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
    })
}
