//! A module for each command.

mod adjust;
mod audit;
mod claim;
mod config;
mod dead_letters;
mod directory;
mod doctor;
mod events;
mod explain;
mod export;
mod import;
mod pause;
mod reconcile;
mod schema;
mod settle;
mod status;
mod user;
mod wallet;

use std::io::{self, Write};

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use crate::{Cli, output::Exit, session::Global};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Match claims with ad reports, offline
    Reconcile(reconcile::Command),
    /// Send claims from a file to the claims queue
    Claim(claim::Command),
    /// Check a day's rewards against the ad reports, and pay them
    Settle(settle::Command),
    /// Decide on rewards that are held, or were skipped in error
    Release(settle::release::Command),
    /// Show a user's balance and history
    Wallet(wallet::Command),
    /// Say why each of a user's rewards was paid, was skipped or is waiting
    Explain(explain::Command),
    /// Credit or debit a user, with a reason
    Adjust(adjust::Command),
    /// Check that every balance equals its ledger, and that no view is spent twice
    Audit,
    /// Write a period's ledger as CSV, and show its totals
    Export(export::Command),
    /// Bring in balances and paid rewards from an old system
    Import(import::Command),
    /// Export or erase one user's data
    #[command(subcommand)]
    User(user::Command),

    /// Check gohobi.toml, or make it live
    #[command(subcommand)]
    Config(config::Command),
    /// Show open days, runs, queues and push jobs
    Status,
    /// Check the stack, and its ad and push credentials
    Doctor,
    /// List refused messages, or send them back
    #[command(subcommand)]
    DeadLetters(dead_letters::Command),
    /// Stop something until it is resumed. Nothing is lost
    Pause(pause::Command),
    /// Let something that was paused go on
    Resume(pause::Command),
    /// Print the JSON Schema of a queue's messages, or of gohobi.toml
    Schema(schema::Command),
    /// Print completions for a shell
    Completions { shell: Shell },
    /// Load the people who can be notified
    #[command(subcommand)]
    Directory(directory::Command),
    /// Send, preview, follow or cancel an event's pushes
    #[command(subcommand)]
    Events(events::Command),
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Reconcile(command) => command.run(global),
            Self::Claim(command) => command.run(global).await,
            Self::Settle(command) => command.run(global).await,
            Self::Release(command) => command.run(global).await,
            Self::Wallet(command) => command.run(global).await,
            Self::Explain(command) => command.run(global).await,
            Self::Adjust(command) => command.run(global).await,
            Self::Audit => audit::run(global).await,
            Self::Export(command) => command.run(global).await,
            Self::Import(command) => command.run(global).await,
            Self::User(command) => command.run(global).await,

            Self::Config(command) => command.run(global).await,
            Self::Status => status::run(global).await,
            Self::Doctor => doctor::run(global).await,
            Self::DeadLetters(command) => command.run(global).await,
            Self::Pause(command) => command.run(global, true).await,
            Self::Resume(command) => command.run(global, false).await,
            Self::Schema(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "gohobi", &mut script);
                Ok(io::stdout().write_all(&script).map(|()| Exit::Done)?)
            }
            Self::Directory(command) => command.run(global).await,
            Self::Events(command) => command.run(global).await,
        }
    }
}
