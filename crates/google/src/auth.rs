//! OAuth access tokens for Google's APIs.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use gcp_auth::{CustomServiceAccount, MetadataServiceAccount, Token, TokenProvider};
use tokio::{sync::Mutex, time::timeout};

const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(10);

/// Who we are to Google. It holds a private key, so it has no `Debug`.
#[derive(Clone)]
pub enum Identity {
    /// The text of a service account's JSON key file, which names its own token endpoint.
    KeyFile(String),
    /// The service account that Cloud Run attaches to the running service.
    Ambient,
}

/// One scope's access token, fetched once however many requests wait for it.
pub struct AccessTokens {
    identity: Identity,
    scope: &'static str,
    current: Mutex<Option<Arc<Token>>>,
}

impl AccessTokens {
    /// Calls nothing until the first [`get`](Self::get).
    pub fn new(identity: Identity, scope: &'static str) -> Self {
        Self { identity, scope, current: Mutex::default() }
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
        let scopes = &[self.scope];
        match &self.identity {
            Identity::KeyFile(text) => CustomServiceAccount::from_json(text)?.token(scopes).await,
            Identity::Ambient => MetadataServiceAccount::new().await?.token(scopes).await,
        }
    }
}
