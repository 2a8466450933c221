//! What operators change without a deploy: the configuration, and the pause switches.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Stack,
    dynamo::{Expr, Key, Table},
};

/// Work that can be paused. It waits, and goes on where it stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Settlement,
    Conversion,
    Push,
}

/// One item, so that a function learns all of it in one read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Controls {
    /// `None` until the first push: the defaults apply.
    pub config: Option<PushedConfig>,
    pub paused: BTreeSet<Activity>,
    version: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushedConfig {
    pub number: u64,
    pub text: String,
    pub pushed_at: Timestamp,
}

pub struct ControlTable(Table);

impl ControlTable {
    pub fn new(stack: &Stack) -> Self {
        Self(stack.table("control"))
    }

    pub async fn read(&self) -> Result<Controls> {
        Ok(self.0.get(live_key()).await?.unwrap_or_default())
    }

    /// Makes `text` live, unless someone has changed anything since `read` was read.
    pub async fn push_config(&self, read: Controls, text: String, now: Timestamp) -> Result<u64> {
        let number = read.config.as_ref().map_or(0, |config| config.number) + 1;
        let pushed = PushedConfig { number, text, pushed_at: now };
        let keep = self.0.put(history_key(number), &pushed)?;
        let go_live = self.replace(Controls { config: Some(pushed), ..read })?;
        if !self.0.transact(vec![keep, go_live]).await?.applied() {
            bail!("the configuration was changed by someone else meanwhile; try again");
        }
        Ok(number)
    }

    pub async fn past_config(&self, number: u64) -> Result<Option<PushedConfig>> {
        self.0.get(history_key(number)).await
    }

    pub async fn set_paused(&self, activity: Activity, paused: bool) -> Result<()> {
        for _ in 0..5 {
            let mut controls = self.read().await?;
            let changed = match paused {
                true => controls.paused.insert(activity),
                false => controls.paused.remove(&activity),
            };
            if !changed || self.0.apply(self.replace(controls)?).await?.applied() {
                return Ok(());
            }
        }
        bail!("the switches keep being changed by someone else; try again")
    }

    fn replace(&self, controls: Controls) -> Result<crate::dynamo::Write> {
        let unchanged = Expr::at_version(controls.version);
        let next = Controls { version: controls.version + 1, ..controls };
        Ok(self.0.put(live_key(), &next)?.only_if(unchanged))
    }
}

fn live_key() -> Key {
    Key::new("CONTROLS", "LIVE")
}

fn history_key(number: u64) -> Key {
    Key::new("CONFIG", format!("{number:010}"))
}
