use std::time::Duration;

use model::within;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::LogFields;

/// The `[progress]` section of `gohobi.toml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub fields: LogFields,
    /// How long a database or a function may take to give a count.
    #[serde(deserialize_with = "within::<_, 10, 10_000>")]
    #[schemars(range(min = 10, max = 10_000))]
    source_timeout_ms: u32,
    /// How long a listing may reuse such a count. A claim always asks afresh.
    #[serde(deserialize_with = "within::<_, 0, 3_600>")]
    #[schemars(range(max = 3_600))]
    source_cache_seconds: u32,
    /// Keeps daily progress in Firestore instead of DynamoDB.
    pub firestore: Option<FirestoreSettings>,
}

impl Settings {
    pub fn source_timeout(&self) -> Duration {
        Duration::from_millis(self.source_timeout_ms.into())
    }

    pub fn source_cache(&self) -> Duration {
        Duration::from_secs(self.source_cache_seconds.into())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fields: LogFields::default(),
            source_timeout_ms: 1_500,
            source_cache_seconds: 30,
            firestore: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FirestoreSettings {
    pub project: String,
    #[serde(default = "default_database")]
    pub database: String,
    /// The account that the Cloud Run service runs as. It alone may fetch the counting rules.
    pub service_account: String,
    /// Another address for Firestore, such as an emulator's.
    pub endpoint: Option<String>,
    /// Another address for the keys that Google signs its identity tokens with.
    pub keys_url: Option<String>,
}

fn default_database() -> String {
    "(default)".to_owned()
}
