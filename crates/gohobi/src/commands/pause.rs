use anyhow::Result;
use aws::control::{Activity, ControlTable};
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::{
    output::{Exit, report},
    session::Global,
};

#[derive(Debug, Args)]
pub struct Command {
    what: What,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum What {
    /// Claims are still recorded, and reports still fetched
    Settlement,
    /// Users keep their coins, and are told to try later
    Conversion,
    /// Events are still accepted
    Push,
}

impl Command {
    pub async fn run(self, global: &Global, paused: bool) -> Result<Exit> {
        let activity = match self.what {
            What::Settlement => Activity::Settlement,
            What::Conversion => Activity::Conversion,
            What::Push => Activity::Push,
        };
        ControlTable::new(&global.stack().await?).set_paused(activity, paused).await?;
        report(
            global.json,
            &json!({ "activity": activity, "paused": paused }),
            |_| match activity {
                _ if paused => format!("{activity:?} stops within a minute."),
                Activity::Settlement => {
                    "The next run catches up; `gohobi settle` starts one now.".to_owned()
                }
                _ => format!("{activity:?} goes on within a minute."),
            },
        )?;
        Ok(Exit::Done)
    }
}
