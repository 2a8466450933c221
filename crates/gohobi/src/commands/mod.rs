//! A module for each command.

mod config;

use anyhow::Result;
use clap::Subcommand;

use crate::{output::Exit, session::Global};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check gohobi.toml, or make it live
    #[command(subcommand)]
    Config(config::Command),
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Config(command) => command.run(global).await,
        }
    }
}
