use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use jsonwebtoken::{
    DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use serde::Deserialize;
use tokio::sync::{Mutex, OnceCell};

/// A key that the issuer withdrew is believed for this long at most, while the issuer is up.
const REFRESH_AFTER: Duration = Duration::from_secs(600);
/// An issuer's outage signs nobody out until this much later.
const USABLE_FOR: Duration = Duration::from_hours(24);
/// Tokens with made-up key ids cannot turn into a flood of requests to the issuer.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_KEY_SET_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub(crate) struct KeyCache {
    /// Built on first use: loading the root certificates would slow a guest's cold start.
    client: OnceCell<reqwest::Client>,
    by_url: Mutex<HashMap<String, KeySet>>,
}

#[derive(Default)]
struct KeySet {
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Option<SystemTime>,
    tried_at: Option<SystemTime>,
}

impl KeyCache {
    /// The keys with this id, or all of them for a token that names none.
    pub async fn named(&self, url: &str, id: Option<&str>) -> Result<Vec<DecodingKey>> {
        let mut by_url = self.by_url.lock().await;
        let set = by_url.entry(url.to_owned()).or_default();
        let is_due = set.named(id).is_empty() || !within(set.fetched_at, REFRESH_AFTER);
        if is_due && !within(set.tried_at, BETWEEN_FETCHES) {
            let fetched = self.fetch(url).await;
            set.tried_at = Some(SystemTime::now());
            match fetched {
                Ok(keys) => (set.keys, set.fetched_at) = (keys, set.tried_at),
                Err(error) => tracing::error!(url, error = format!("{error:#}"), "no fresh keys"),
            }
        }
        let keys = set.named(id);
        // An unknown key may be a new one. Only an issuer that answers can say that it is not.
        let is_in_doubt = keys.is_empty() && set.fetched_at != set.tried_at;
        if is_in_doubt || !within(set.fetched_at, USABLE_FOR) {
            bail!("the keys at {url} could not be fetched");
        }
        Ok(keys)
    }

    async fn fetch(&self, url: &str) -> Result<Vec<(Option<String>, DecodingKey)>> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<serde_json::Value>,
        }
        let build = || async { reqwest::Client::builder().timeout(FETCH_TIMEOUT).build() };
        let client = self.client.get_or_try_init(build).await?;
        let mut reply = client.get(url).send().await?.error_for_status()?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await? {
            body.extend(chunk);
            ensure!(body.len() <= MAX_KEY_SET_BYTES, "over {MAX_KEY_SET_BYTES} bytes of keys");
        }
        let published: Published = serde_json::from_slice(&body).context("not a key set")?;
        // One key of a kind unknown here must not spoil the others.
        let signing_key = |key| {
            let key: Jwk = serde_json::from_value(key).ok()?;
            let decoding = DecodingKey::from_jwk(&key).ok()?;
            let signs = key.common.public_key_use != Some(PublicKeyUse::Encryption);
            signs.then_some((key.common.key_id, decoding))
        };
        Ok(published.keys.into_iter().filter_map(signing_key).collect())
    }
}

impl KeySet {
    fn named(&self, wanted: Option<&str>) -> Vec<DecodingKey> {
        let keys = self.keys.iter().filter(|(id, _)| wanted.is_none() || id.as_deref() == wanted);
        keys.map(|(_, key)| key.clone()).collect()
    }
}

/// By the wall clock, which goes on while Lambda has the process frozen.
fn within(then: Option<SystemTime>, span: Duration) -> bool {
    then.and_then(|then| then.elapsed().ok()).is_some_and(|elapsed| elapsed < span)
}
