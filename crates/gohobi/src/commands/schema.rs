use anyhow::Result;
use clap::{Args, ValueEnum};
use schemars::schema_for;

use crate::output::{Exit, report};

#[derive(Debug, Args)]
pub struct Command {
    of: Document,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Document {
    /// gohobi.toml
    Config,
    Claims,
    Points,
    Behaviour,
    Events,
    Directory,
    Batches,
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        let schema = match self.of {
            Document::Config => schema_for!(config::Config),
            Document::Claims => schema_for!(rewards::Claim),
            Document::Points => schema_for!(rewards::PointsMessage),
            Document::Behaviour => schema_for!(missions::LogRecord),
            Document::Events => schema_for!(notifications::EventMessage),
            Document::Directory => schema_for!(notifications::DirectoryRecord),
            Document::Batches => schema_for!(notifications::BatchKey),
        };
        report(true, &schema, |_| String::new()).map(|()| Exit::Done)
    }
}
