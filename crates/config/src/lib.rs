//! `gohobi.toml`. Each part of Gohobi defines and validates its own table; this puts them together.

mod joins;

use std::str::FromStr;

use model::Calendar;
use schemars::JsonSchema;
use serde::Deserialize;

/// The live configuration is one DynamoDB item, and those hold 400 KB.
pub const MAX_BYTES: usize = 256 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The IANA time zone of the business day. It is fixed when the stack is first deployed.
    #[serde(rename = "time_zone")]
    #[schemars(with = "String", skip_serializing)]
    pub calendar: Calendar,
    pub rewards: rewards::Settings,
    pub sources: ad_networks::Sources,

    pub missions: missions::Catalog,
    pub progress: missions::Settings,
    pub api: ApiSettings,
    pub notifications: notifications::Settings,
}

impl Config {
    /// The commented file that spells out the defaults.
    pub const DEFAULT_TEXT: &str = include_str!("../../../gohobi.toml");
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApiSettings {
    /// The language of a mission's texts when it has none that the caller asked for.
    pub language: String,
    /// Who signs users' tokens. Without it, the public route serves guests only.
    pub sign_in: Option<oidc::Issuer>,
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self { language: "ja".to_owned(), sign_in: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("a configuration is at most {MAX_BYTES} bytes long")]
    TooLong,
    /// Shows the line, and points into it.
    #[error(transparent)]
    Invalid(#[from] toml::de::Error),
}

impl FromStr for Config {
    type Err = Mistake;

    fn from_str(text: &str) -> Result<Self, Mistake> {
        if text.len() > MAX_BYTES {
            return Err(Mistake::TooLong);
        }
        Ok(toml::from_str(text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_file_says_what_the_defaults_are() {
        assert_eq!(Config::DEFAULT_TEXT.parse::<Config>().unwrap(), Config::default());
    }

    #[test]
    fn a_mistake_is_refused_with_its_line() {
        for (text, cause) in [
            ("\n\ntime_zone = 'Asia/Tokio'", "Asia/Tokio"),
            ("\n[rewards]\nshards = 0", "from 1 to 200"),
            ("\n[rewards]\nshrads = 5", "unknown field `shrads`"),
        ] {
            let message = text.parse::<Config>().unwrap_err().to_string();
            assert!(message.contains("line 3") && message.contains(cause), "{message}");
        }
    }
}
