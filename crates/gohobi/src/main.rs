//! The `gohobi` command line.

mod bad_lines;
mod commands;
mod input;
mod output;
mod session;

use std::{io, process::ExitCode};

use clap::Parser;

use crate::{
    commands::Command,
    output::{BadInput, Exit},
    session::Global,
};

/// Run a Gohobi stack: settle rewards, answer customers, send events.
#[derive(Debug, Parser)]
#[command(version, after_help = "Exit codes: 0 done, 1 failed, 2 bad input, 3 held or incomplete.")]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.command.run(&cli.global).await.unwrap_or_else(|error| explain(&error)).into()
}

fn explain(error: &anyhow::Error) -> Exit {
    // `gohobi … | head` is not a failure.
    if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Done;
    }
    eprintln!("error: {error:#}");
    if error.is::<BadInput>() { Exit::BadInput } else { Exit::Failed }
}
