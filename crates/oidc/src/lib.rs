//! Verifies JWTs against their issuer's published keys: users' tokens, and Google's own.

mod issuer;
mod keys;

use anyhow::Result;
use jsonwebtoken::{AlgorithmFamily, Validation, errors::ErrorKind};
use serde::{Deserialize, de::DeserializeOwned};

pub use issuer::Issuer;

const MAX_TOKEN_BYTES: usize = 8 * 1024;
/// Allows for the issuer's clock and ours to disagree.
const LEEWAY_S: u64 = 5;

/// Why a token proves nothing. It never repeats any of the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BadToken {
    #[error("the Authorization header is not `Bearer` and a signed JWT")]
    Malformed,
    #[error("the token is not signed with one of the issuer's keys")]
    Signature,
    #[error("the token has expired")]
    Expired,
    #[error("the token is not valid yet")]
    Early,
    #[error("the token is from another issuer")]
    Issuer,
    #[error("the token is for another audience")]
    Audience,
    #[error("the token lacks a valid `exp`, `iss`, `aud` or subject")]
    Claims,
    #[error("the token is another account's")]
    Account,
}

/// Keeps issuers' keys between calls. An `Err` means that they could not be fetched.
#[derive(Default)]
pub struct Verifier(keys::KeyCache);

impl Verifier {
    /// The claims of the token in an `Authorization` header.
    pub async fn claims<T: DeserializeOwned>(
        &self,
        issuer: &Issuer,
        authorization: &str,
    ) -> Result<Result<T, BadToken>> {
        let token = bearer(authorization).unwrap_or_default();
        let header = match jsonwebtoken::decode_header(token) {
            Ok(header) if header.alg.family() != AlgorithmFamily::Hmac => header,
            // A published key is no secret, so it cannot vouch for an HMAC.
            Ok(_) => return Ok(Err(BadToken::Signature)),
            Err(_) => return Ok(Err(BadToken::Malformed)),
        };
        let mut checks = Validation::new(header.alg);
        checks.set_required_spec_claims(&["exp", "iss", "aud"]);
        checks.set_issuer(&[&issuer.issuer]);
        checks.set_audience(&issuer.audiences);
        (checks.validate_nbf, checks.leeway) = (true, LEEWAY_S);

        let keys = self.0.named(&issuer.keys_url, header.kid.as_deref()).await?;
        let mut verdicts = keys.iter().map(|key| jsonwebtoken::decode(token, key, &checks));
        let signed = verdicts.find_map(|verdict| match verdict {
            Ok(token) => Some(Ok(token.claims)),
            Err(error) => fault_in_claims(error.kind()).map(Err),
        });
        Ok(signed.unwrap_or(Err(BadToken::Signature)))
    }

    /// Whether the token is Google's word that `email`'s service account is calling.
    pub async fn service_account(
        &self,
        google: &Issuer,
        email: &str,
        authorization: &str,
    ) -> Result<Result<(), BadToken>> {
        #[derive(Deserialize)]
        struct Account {
            email: String,
            email_verified: bool,
        }
        Ok(self.claims(google, authorization).await?.and_then(|account: Account| {
            let is_theirs = account.email_verified && account.email == email;
            is_theirs.then_some(()).ok_or(BadToken::Account)
        }))
    }
}

fn bearer(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    (scheme.eq_ignore_ascii_case("bearer") && token.len() <= MAX_TOKEN_BYTES).then(|| token.trim())
}

/// `None` if it is the signature that failed, which another key may yet verify.
fn fault_in_claims(error: &ErrorKind) -> Option<BadToken> {
    match error {
        ErrorKind::ExpiredSignature => Some(BadToken::Expired),
        ErrorKind::ImmatureSignature => Some(BadToken::Early),
        ErrorKind::InvalidIssuer => Some(BadToken::Issuer),
        ErrorKind::InvalidAudience => Some(BadToken::Audience),
        ErrorKind::MissingRequiredClaim(_)
        | ErrorKind::InvalidClaimFormat(_)
        | ErrorKind::Json(_) => Some(BadToken::Claims),
        _ => None,
    }
}
