use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use missions::CountingRules;
use tokio::sync::Mutex;

use crate::metadata::Metadata;

const TIMEOUT: Duration = Duration::from_secs(5);

/// The counting rules of the stack's live configuration, which stays the one place to change them.
pub struct LiveRules {
    client: reqwest::Client,
    url: String,
    metadata: Metadata,
    max_age: Duration,
    last: Mutex<Option<(Instant, Option<Arc<CountingRules>>)>>,
}

impl LiveRules {
    pub fn new(url: String, max_age: Duration, metadata: Metadata) -> Result<Self> {
        let client = reqwest::Client::builder().timeout(TIMEOUT).build()?;
        Ok(Self { client, url, metadata, max_age, last: Mutex::default() })
    }

    /// Never falls back on old rules, which would drop a new mission's records for good.
    /// While the API is out of reach, Pub/Sub keeps the messages instead.
    pub async fn current(&self) -> Result<Arc<CountingRules>> {
        let mut last = self.last.lock().await;
        if last.as_ref().is_none_or(|(tried_at, _)| tried_at.elapsed() >= self.max_age) {
            let asked_at = Instant::now();
            let fetched = self.fetch().await.inspect_err(|error| {
                tracing::error!(error = format!("{error:#}"), "no counting rules");
            });
            *last = Some((asked_at, fetched.ok().map(Arc::new)));
        }
        last.as_ref().and_then(|(_, rules)| rules.clone()).context("the rules are out of reach")
    }

    async fn fetch(&self) -> Result<CountingRules> {
        let token = self.metadata.identity_token(CountingRules::AUDIENCE).await?;
        let reply = self.client.get(&self.url).bearer_auth(token).send().await?;
        Ok(reply.error_for_status()?.json().await?)
    }
}
