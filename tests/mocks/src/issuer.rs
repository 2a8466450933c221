//! An identity provider. It signs in an app's users, and also plays Google for service accounts.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const AUDIENCE: &str = "example-app";
/// Long enough for a stack that `make up` left running.
const LIFETIME_S: i64 = 30 * 24 * 3600;
const ACCOUNT_PATH: &str = "/computeMetadata/v1/instance/service-accounts/default";

#[derive(Clone)]
pub struct Issuer {
    pub url: String,
    keys: Arc<Mutex<Keys>>,
}

struct Keys {
    current: Key,
    fetches: usize,
    is_down: bool,
}

impl Issuer {
    /// The account that its metadata server speaks for.
    pub const SERVICE_ACCOUNT: &str = "progress@example.invalid";

    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let issuer = Self {
            url: format!("http://{}", listener.local_addr().expect("bound")),
            keys: Arc::new(Mutex::new(Keys { current: Key::ec(), fetches: 0, is_down: false })),
        };
        // Firestore's emulator takes this word for full access.
        let grant = async || Json(json!({ "access_token": "owner", "expires_in": 3600 }));
        let router = Router::new()
            .route("/keys", get(publish))
            .route("/token", post(grant))
            .route(&format!("{ACCOUNT_PATH}/token"), get(grant))
            .route(&format!("{ACCOUNT_PATH}/identity"), get(identify))
            .with_state(issuer.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        issuer
    }

    pub fn keys_url(&self) -> String {
        format!("{}/keys", self.url)
    }

    /// The lines of `gohobi.toml` that make a stack believe it.
    pub fn config(&self) -> String {
        let (url, keys) = (&self.url, self.keys_url());
        format!(
            "[api.sign_in]\nissuer = '{url}'\naudiences = ['{AUDIENCE}']\nkeys_url = '{keys}'\n"
        )
    }

    pub fn claims(&self, user: &str) -> Value {
        let exp = Timestamp::now().as_second() + LIFETIME_S;
        json!({ "iss": self.url, "aud": AUDIENCE, "sub": user, "exp": exp })
    }

    pub fn token(&self, user: &str) -> String {
        self.sign(&self.claims(user))
    }

    /// An identity token like Google's.
    pub fn account_token(&self, email: &str, audience: &str) -> String {
        let mut claims = self.claims("1");
        claims["iss"] = json!("https://accounts.google.com");
        claims["aud"] = json!(audience);
        (claims["email"], claims["email_verified"]) = (json!(email), json!(true));
        self.sign(&claims)
    }

    pub fn sign(&self, claims: &Value) -> String {
        let key = &self.keys.lock().unwrap().current;
        let mut header = Header::new(key.algorithm);
        header.kid = Some(key.id.clone());
        jsonwebtoken::encode(&header, claims, &key.secret).expect("the key signs")
    }

    /// A service account's key file, whose tokens come from here.
    pub fn key_file(&self) -> String {
        let token_uri = format!("{}/token", self.url);
        let (email, key) = ("reader@example.invalid", rsa_pem());
        json!({ "client_email": email, "private_key": key, "token_uri": token_uri }).to_string()
    }

    /// Withdraws its key for a new one, of another kind.
    pub fn rotate(&self) {
        let secret = EncodingKey::from_rsa_pem(rsa_pem().as_bytes()).expect("a valid key");
        self.keys.lock().unwrap().current = Key::new(Algorithm::RS256, secret);
    }

    pub fn set_down(&self, is_down: bool) {
        self.keys.lock().unwrap().is_down = is_down;
    }

    /// How often its keys have been asked for.
    pub fn fetches(&self) -> usize {
        self.keys.lock().unwrap().fetches
    }
}

struct Key {
    id: String,
    algorithm: Algorithm,
    secret: EncodingKey,
}

impl Key {
    fn new(algorithm: Algorithm, secret: EncodingKey) -> Self {
        Self { id: format!("{:x}", fastrand::u64(..)), algorithm, secret }
    }

    fn ec() -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).expect("a new key");
        let der = pair.to_pkcs8v1().expect("a key has a PKCS #8 form");
        Self::new(Algorithm::ES256, EncodingKey::from_ec_der(der.as_ref()))
    }
}

fn rsa_pem() -> String {
    let der = KeyPair::generate(KeySize::Rsa2048).expect("a new key").as_der();
    let text = BASE64_STANDARD.encode(der.expect("a key has a PKCS #8 form").as_ref());
    format!("-----BEGIN PRIVATE KEY-----\n{text}\n-----END PRIVATE KEY-----\n")
}

async fn publish(State(issuer): State<Issuer>) -> Result<Json<Value>, StatusCode> {
    let mut keys = issuer.keys.lock().unwrap();
    keys.fetches += 1;
    if keys.is_down {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let Key { id, algorithm, secret } = &keys.current;
    let mut public = Jwk::from_encoding_key(secret, *algorithm).expect("a key has a public half");
    public.common.key_id = Some(id.clone());
    Ok(Json(json!({ "keys": [{ "kty": "of-a-kind-to-come", "kid": "next" }, public] })))
}

async fn identify(
    State(issuer): State<Issuer>,
    Query(query): Query<HashMap<String, String>>,
) -> String {
    issuer.account_token(Issuer::SERVICE_ACCOUNT, &query["audience"])
}
