use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use google::Credentials;
use serde::Deserialize;
use tokio::sync::Mutex;

const TIMEOUT: Duration = Duration::from_secs(3);

/// Cloud Run's metadata server, which vouches for the service's own account.
#[derive(Clone)]
pub struct Metadata {
    client: reqwest::Client,
    account_url: String,
    token: Arc<Mutex<Option<(String, Instant)>>>,
}

impl Metadata {
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self {
            client: reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?,
            account_url: format!("{url}/computeMetadata/v1/instance/service-accounts/default"),
            token: Arc::default(),
        })
    }

    pub async fn identity_token(&self, audience: &str) -> Result<String> {
        Ok(self.get(&format!("identity?audience={audience}&format=full")).await?.text().await?)
    }

    async fn get(&self, path: &str) -> Result<reqwest::Response> {
        let request = self.client.get(format!("{}/{path}", self.account_url));
        let reply = request.header("Metadata-Flavor", "Google").send().await;
        reply.and_then(reqwest::Response::error_for_status).context("asking the metadata server")
    }
}

impl Credentials for Metadata {
    async fn access_token(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
            expires_in: u64,
        }
        let mut kept = self.token.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|(_, renew_at)| Instant::now() < *renew_at) {
            return Ok(token.clone());
        }
        let grant: Grant = self.get("token").await?.json().await?;
        let renew_at = Instant::now() + Duration::from_secs(grant.expires_in / 2);
        Ok(kept.insert((grant.access_token, renew_at)).0.clone())
    }
}
