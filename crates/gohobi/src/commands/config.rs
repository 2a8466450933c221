use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aws::control::ControlTable;
use clap::{Args, Subcommand};
use config::Config;
use jiff::Timestamp;
use serde::Serialize;
use similar::TextDiff;

use crate::{
    input,
    output::{Exit, bad_input, report},
    session::Global,
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Validate a file and, if a stack is named, show what it would change
    Check(File),
    /// Validate a file, show what it changes and make it live within a minute
    Push(File),
    /// Print the live configuration
    Show,
    /// Make an earlier version live again
    Rollback {
        /// The version's number; by default, the one before the live one
        #[arg(long)]
        to: Option<u64>,
    },
}

#[derive(Debug, Args)]
pub struct File {
    #[arg(default_value = "gohobi.toml")]
    path: PathBuf,
}

#[derive(Serialize)]
struct Change {
    time_zone: String,
    difference: String,
    /// The version that went live, if one did.
    version: Option<u64>,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let change = match self {
            Self::Check(file) if !global.names_a_stack() => {
                let time_zone = load(&file.path)?.1.calendar.name().to_owned();
                Change { time_zone, difference: String::new(), version: None }
            }
            Self::Check(file) => propose(global, load(&file.path)?, false).await?,
            Self::Push(file) => propose(global, load(&file.path)?, true).await?,
            Self::Rollback { to } => propose(global, earlier(global, to).await?, true).await?,
            Self::Show => {
                let live = ControlTable::new(&global.stack().await?).read().await?.config;
                let text = live.as_ref().map_or(Config::DEFAULT_TEXT, |live| &live.text).to_owned();
                return report(global.json, &live, |_| text).map(|()| Exit::Done);
            }
        };
        report(global.json, &change, |change| match (change.version, &*change.difference) {
            (Some(version), difference) => format!("{difference}Version {version} is live."),
            (None, "") if global.names_a_stack() => "Valid, and already live.".to_owned(),
            (None, difference) => format!("{difference}Valid."),
        })?;
        Ok(Exit::Done)
    }
}

pub fn load(path: &Path) -> Result<(String, Config)> {
    let text = input::text(path, config::MAX_BYTES)?;
    let config = text.parse().with_context(|| path.display().to_string()).map_err(bad_input)?;
    Ok((text, config))
}

async fn earlier(global: &Global, number: Option<u64>) -> Result<(String, Config)> {
    let table = ControlTable::new(&global.stack().await?);
    let live = table.read().await?.config.map_or(0, |live| live.number);
    let past = table.past_config(number.unwrap_or(live.saturating_sub(1))).await?;
    let past =
        past.ok_or_else(|| bad_input(format!("no such version; {live} have been pushed")))?;
    let config = past.text.parse()?;
    Ok((past.text, config))
}

async fn propose(global: &Global, (text, config): (String, Config), push: bool) -> Result<Change> {
    let stack = global.stack().await?;
    let (deployed, table) = (stack.calendar().await?, ControlTable::new(&stack));
    let time_zone = config.calendar.name().to_owned();
    if time_zone != deployed.name() {
        let deployed = deployed.name();
        return Err(bad_input(format!(
            "time_zone is {time_zone}; the stack's is fixed at {deployed}"
        )));
    }
    let controls = table.read().await?;
    let live = controls.config.as_ref().map_or(Config::DEFAULT_TEXT, |live| &live.text);
    let difference =
        TextDiff::from_lines(live, &text).unified_diff().header("live", "new").to_string();
    let is_new = controls.config.is_none() || !difference.is_empty();
    let version = match push && is_new {
        true => Some(table.push_config(controls, text, Timestamp::now()).await?),
        false => None,
    };
    Ok(Change { time_zone, difference, version })
}
