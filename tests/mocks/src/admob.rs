//! Google AdMob: its list of keys, and the signed query of its reward callback.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard},
};

use aws_lc_rs::{
    encoding::AsDer,
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair},
};
use axum::{Json, Router, extract::State, routing::get};
use base64::prelude::*;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};

/// Like Google's, it does not fit a signed 32-bit integer.
const FIRST_KEY_ID: u64 = 3_000_000_000;

/// One finished ad.
#[derive(Debug, Clone)]
pub struct Reward {
    /// The number after the slash.
    pub ad_unit: String,
    pub user: Option<String>,
    pub at: Timestamp,
    pub transaction_id: String,
    pub custom_data: Option<String>,
}

impl Reward {
    pub fn new(ad_unit: &str, user: &str, at: Timestamp) -> Self {
        let transaction_id = format!("{:032x}", fastrand::u128(..));
        Self {
            ad_unit: ad_unit.into(),
            user: Some(user.into()),
            at,
            transaction_id,
            custom_data: None,
        }
    }

    /// What the console's "Verify URL" button sends.
    pub fn console_test(user: &str, at: Timestamp) -> Self {
        Self { transaction_id: "123456789".into(), ..Self::new("1234567890", user, at) }
    }

    fn query(&self, write: fn(&str) -> String) -> String {
        let milliseconds = self.at.as_millisecond().to_string();
        let fields = [
            ("ad_network", Some("5450213213286189855")),
            ("ad_unit", Some(&self.ad_unit)),
            ("custom_data", self.custom_data.as_deref()),
            ("reward_amount", Some("1")),
            ("reward_item", Some("Gold coin")),
            ("timestamp", Some(&milliseconds)),
            ("transaction_id", Some(&self.transaction_id)),
            ("user_id", self.user.as_deref()),
        ];
        let pairs =
            fields.iter().filter_map(|(name, value)| Some(format!("{name}={}", write((*value)?))));
        pairs.collect::<Vec<_>>().join("&")
    }
}

fn percent_encode(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// Stops when dropped.
pub struct AdMob {
    keys_url: String,
    signer: Arc<Mutex<Signer>>,
    task: JoinHandle<()>,
}

struct Signer {
    key_id: u64,
    key: EcdsaKeyPair,
    fetches: usize,
}

impl AdMob {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let keys_url = format!("http://{}/verifier-keys.json", listener.local_addr()?);
        let signer =
            Arc::new(Mutex::new(Signer { key_id: FIRST_KEY_ID, key: new_key(), fetches: 0 }));
        let app = Router::new().route("/verifier-keys.json", get(keys)).with_state(signer.clone());
        let task =
            tokio::spawn(async { axum::serve(listener, app).await.expect("serving never ends") });
        Ok(Self { keys_url, signer, task })
    }

    /// The `endpoint` of an `admob` source.
    pub fn keys_url(&self) -> &str {
        &self.keys_url
    }

    /// The raw query of the call that Google makes for `reward`. Its signature is new each time.
    pub fn callback(&self, reward: &Reward) -> String {
        let signer = lock(&self.signer);
        let signature =
            signer.key.sign(&SystemRandom::new(), reward.query(str::to_owned).as_bytes());
        let signature = BASE64_URL_SAFE_NO_PAD.encode(signature.expect("any text can be signed"));
        format!("{}&signature={signature}&key_id={}", reward.query(percent_encode), signer.key_id)
    }

    /// Signs with a new key from now on, and withdraws the old one.
    pub fn rotate_key(&self) {
        let mut signer = lock(&self.signer);
        (signer.key_id, signer.key) = (signer.key_id + 1, new_key());
    }

    pub fn key_fetches(&self) -> usize {
        lock(&self.signer).fetches
    }
}

impl Drop for AdMob {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn new_key() -> EcdsaKeyPair {
    EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).expect("the system has entropy")
}

fn lock(signer: &Mutex<Signer>) -> MutexGuard<'_, Signer> {
    signer.lock().expect("no handler panics")
}

async fn keys(State(signer): State<Arc<Mutex<Signer>>>) -> Json<Value> {
    let mut signer = lock(&signer);
    signer.fetches += 1;
    let der = signer.key.public_key().as_der().expect("a key has a DER form");
    let base64 = BASE64_STANDARD.encode(der.as_ref());
    let pem = format!("-----BEGIN PUBLIC KEY-----\n{base64}\n-----END PUBLIC KEY-----");
    Json(json!({ "keys": [{ "keyId": signer.key_id, "pem": pem, "base64": base64 }] }))
}
