//! The port to the store of reports and run files, and where each thing lives in it.

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};

/// Whole objects, by key. What has been put is seen by the next get or list.
pub trait Archive {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;
    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()>;
    async fn list(&self, prefix: &str) -> Result<Vec<String>>;

    async fn require(&self, key: &str) -> Result<Vec<u8>> {
        self.get(key).await?.with_context(|| format!("{key} is missing"))
    }

    async fn load<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let parsed = self.get(key).await?.map(|bytes| serde_json::from_slice(&bytes));
        parsed.transpose().with_context(|| format!("reading {key}"))
    }

    async fn load_required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.load(key).await?.with_context(|| format!("{key} is missing"))
    }

    async fn save(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.put(key, serde_json::to_vec(value)?).await
    }
}

/// Every key begins with the format's version.
pub(super) mod keys {
    use jiff::civil::Date;

    use crate::settlement::Run;

    /// The latest good copy of a source's file, or the latest `problem` in getting one.
    pub fn source(name: &str, utc_day: Date, leaf: &str) -> String {
        format!("v1/sources/{name}/{utc_day}/{leaf}.json")
    }

    pub fn day(day: Date, leaf: &str) -> String {
        format!("v1/days/{day}/{leaf}")
    }

    pub fn run(run_id: &str, leaf: &str) -> String {
        format!("v1/runs/{run_id}/{leaf}")
    }

    pub fn round(run: &Run, round: u32, day: Date, leaf: &str) -> String {
        self::run(&run.id, &format!("{day}/{round}/{leaf}"))
    }
}
