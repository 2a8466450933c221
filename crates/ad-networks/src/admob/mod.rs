//! AdMob has no per-user report. It calls once for each finished ad, and signs the call.

mod query;

use anyhow::{Context, Result};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp, tz::Offset};
use model::UserId;
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::Mutex;

use self::query::{Fields, SignedQuery};
use crate::{
    Client, Kind, Source,
    fetch::{read_json, send},
};

/// Google rotates its keys, and asks that they be kept no longer than this.
const KEEP_KEYS: SignedDuration = SignedDuration::from_hours(24);
/// Anybody can name an unknown key, so the list is not fetched for each.
const MIN_REFRESH: SignedDuration = SignedDuration::from_secs(10);

/// What a call turned out to be. Google wants 200 for all but `Forged`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Callback {
    /// A replay gives the same user and time, and so the same view.
    Genuine {
        source: String,
        user: UserId,
        time: Timestamp,
        transaction_id: String,
    },
    /// Genuine, but the app set no usable user id.
    Anonymous,
    /// The AdMob console is checking the address, with any user that was typed in.
    ConsoleTest,
    /// Signed by Google, for an ad unit that no active source lists.
    Foreign,
    Forged,
}

/// Checks callbacks, and keeps Google's keys between them.
pub struct Verifier {
    client: Client,
    keys: Mutex<Option<KeyCache>>,
}

struct KeyCache {
    address: Url,
    fetched_at: Timestamp,
    list: KeyList,
}

#[derive(Deserialize)]
struct KeyList {
    keys: Vec<Key>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Key {
    key_id: u64,
    base64: String,
}

impl Verifier {
    pub fn new(client: Client) -> Self {
        Self { client, keys: Mutex::default() }
    }

    /// `raw_query` is as it was sent, with its order and its percent-encoding.
    /// An error means that the keys could not be fetched: answer 5xx, and Google will call again.
    pub async fn verify(
        &self,
        sources: &[Source],
        raw_query: &str,
        now: Timestamp,
    ) -> Result<Callback> {
        let admob = sources.iter().filter_map(|source| match &source.kind {
            Kind::AdMob { keys } => Some((source, keys)),
            _ => None,
        });
        let Some((_, address)) = admob.clone().next() else { return Ok(Callback::Foreign) };
        let Some(query) = SignedQuery::parse(raw_query) else { return Ok(Callback::Forged) };
        let Some(key) = self.key(address, query.key_id, now).await? else {
            return Ok(Callback::Forged);
        };
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key);
        let fields = query.fields(|text, signature| key.verify(text, signature).is_ok());
        Ok(fields
            .map_or(Callback::Forged, |fields| classify(fields, admob.map(|(source, _)| source))))
    }

    async fn key(&self, address: &Url, id: u64, now: Timestamp) -> Result<Option<Vec<u8>>> {
        let find = |list: &KeyList| {
            BASE64_STANDARD.decode(&list.keys.iter().find(|key| key.key_id == id)?.base64).ok()
        };
        let mut cache = self.keys.lock().await;
        if let Some(cache) = cache.as_ref().filter(|cache| cache.address == *address) {
            let (key, age) = (find(&cache.list), now.duration_since(cache.fetched_at));
            if age < if key.is_some() { KEEP_KEYS } else { MIN_REFRESH } {
                return Ok(key);
            }
        }
        let fetch = async { read_json(send(self.client.0.get(address.clone())).await?).await };
        let list = fetch.await.context("cannot fetch AdMob's keys")?;
        Ok(find(&cache.insert(KeyCache { address: address.clone(), fetched_at: now, list }).list))
    }
}

fn classify<'a>(fields: Fields, mut sources: impl Iterator<Item = &'a Source>) -> Callback {
    let Fields { ad_unit, time, transaction_id, user } = fields;
    if ad_unit == "1234567890" && transaction_id == "123456789" {
        return Callback::ConsoleTest;
    }
    let day = Offset::UTC.to_datetime(time).date();
    let source =
        sources.find(|source| source.ad_units.contains(&ad_unit) && source.is_active_on(day));
    match (source, user.and_then(|user| user.parse().ok())) {
        (None, _) => Callback::Foreign,
        (Some(_), None) => Callback::Anonymous,
        (Some(source), Some(user)) => {
            Callback::Genuine { source: source.name.clone(), user, time, transaction_id }
        }
    }
}
