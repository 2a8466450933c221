//! OAuth access tokens for Google's APIs.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use gcp_auth::{CustomServiceAccount, Token, TokenProvider};
use tokio::{sync::Mutex, time::timeout};

const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(10);

/// One scope's access token, fetched once however many requests wait for it.
pub struct AccessTokens {
    /// The text of a service account's JSON key file, which names its own token endpoint.
    key_file: String,
    scope: &'static str,
    current: Mutex<Option<Arc<Token>>>,
}

impl AccessTokens {
    /// Calls nothing until the first [`get`](Self::get).
    pub fn new(key_file: String, scope: &'static str) -> Self {
        Self { key_file, scope, current: Mutex::default() }
    }

    /// A token that is not about to expire. Send its `as_str()` as the bearer token.
    pub async fn get(&self) -> Result<Arc<Token>> {
        let mut current = self.current.lock().await;
        if let Some(token) = current.as_ref().filter(|token| !token.has_expired()) {
            return Ok(Arc::clone(token));
        }
        let token = timeout(EXCHANGE_TIMEOUT, self.fetch())
            .await
            .context("Google did not answer a request for an access token")?
            .context("getting a Google access token")?;
        Ok(Arc::clone(current.insert(token)))
    }

    /// Drops a token that Google answered with 401, unless another request has replaced it.
    pub async fn forget(&self, refused: &Arc<Token>) {
        self.current.lock().await.take_if(|token| Arc::ptr_eq(token, refused));
    }

    // A provider cannot be told that its cached token was refused, so each serves one fetch.
    async fn fetch(&self) -> Result<Arc<Token>, gcp_auth::Error> {
        CustomServiceAccount::from_json(&self.key_file)?.token(&[self.scope]).await
    }
}
