use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

/// Whose tokens to believe.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// A token's `iss`, exactly.
    pub(crate) issuer: String,
    /// A token's `aud` must name one of these.
    #[serde(deserialize_with = "not_empty")]
    pub(crate) audiences: Vec<String>,
    /// Where the issuer publishes its JSON Web Key Set.
    #[serde(deserialize_with = "untamperable")]
    pub(crate) keys_url: String,
}

impl Issuer {
    /// Google, for the identity tokens of service accounts.
    pub fn google(audience: &str, keys_url: Option<&str>) -> Self {
        Self {
            issuer: "https://accounts.google.com".to_owned(),
            audiences: vec![audience.to_owned()],
            keys_url: keys_url.unwrap_or("https://www.googleapis.com/oauth2/v3/certs").to_owned(),
        }
    }
}

fn not_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let list = Vec::deserialize(deserializer)?;
    if list.is_empty() { Err(de::Error::custom("name at least one audience")) } else { Ok(list) }
}

/// Whoever can change the keys on their way can sign in as anybody.
fn untamperable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)?;
    match (url.scheme(), url.host_str()) {
        ("https", _) | ("http", Some("127.0.0.1" | "localhost")) => Ok(url.into()),
        _ => Err(de::Error::custom("the keys must be fetched over https")),
    }
}
