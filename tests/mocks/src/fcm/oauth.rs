//! The service account that the mock knows, and the check of what it signs.

use std::{collections::HashMap, sync::LazyLock};

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use jiff::Timestamp;
use reqwest::Url;
use serde_json::{Value, json};

/// Made afresh by each process, so that no private key is ever committed.
static KEY: LazyLock<KeyPair> =
    LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).expect("a new key"));

pub(super) fn key_file(token_url: &str) -> String {
    let der = STANDARD.encode(KEY.as_der().expect("a key has a PKCS #8 form").as_ref());
    let key_file = json!({
        "type": "service_account",
        "project_id": super::PROJECT,
        "client_email": "sender@example.invalid",
        "private_key": format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n"),
        "token_uri": token_url,
    });
    key_file.to_string()
}

/// Accepts a JWT bearer grant that is signed by the key, addressed to us, in date and for FCM.
pub(super) fn verify(form: &[u8], token_url: &str) -> Option<()> {
    let url = Url::parse(&format!("{token_url}?{}", str::from_utf8(form).ok()?)).ok()?;
    let form: HashMap<_, _> = url.query_pairs().collect();
    let decode = |part: &str| URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok();
    let (signed, signature) = form.get("assertion")?.rsplit_once('.')?;
    let public_key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key());
    public_key.verify(signed.as_bytes(), &decode(signature)?).ok()?;

    let claims: Value = serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()?;
    let valid = form.get("grant_type")? == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        && claims["aud"] == token_url
        && claims["exp"].as_i64()? > Timestamp::now().as_second()
        && claims["scope"] == "https://www.googleapis.com/auth/firebase.messaging";
    valid.then_some(())
}
