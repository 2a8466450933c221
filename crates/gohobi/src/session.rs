use anyhow::{Context, Result};
use aws::{Stack, control::ControlTable};
use clap::Args;
use config::Config;
use model::Calendar;

use crate::output::bad_input;

/// The options that every command takes.
#[derive(Debug, Args)]
pub struct Global {
    /// The stack's name
    #[arg(long, global = true, env = "GOHOBI_STACK")]
    stack: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

/// A deployed stack, and the configuration that is live on it.
pub struct Session {
    pub stack: Stack,
    pub calendar: Calendar,
    pub config: Config,
}

impl Global {
    pub fn names_a_stack(&self) -> bool {
        self.stack.is_some()
    }

    pub async fn stack(&self) -> Result<Stack> {
        let missing = || bad_input("name the stack with --stack or GOHOBI_STACK");
        Stack::connect(self.stack.as_deref().ok_or_else(missing)?, "gohobi").await
    }

    pub async fn session(&self) -> Result<Session> {
        let stack = self.stack().await?;
        let table = ControlTable::new(&stack);
        let (calendar, controls) = futures::join!(stack.calendar(), table.read());
        let calendar = calendar?;
        let config = controls?.config.map(|pushed| pushed.text.parse()).transpose();
        let config = config.context("reading the live configuration")?.unwrap_or_default();
        Ok(Session { stack, calendar, config })
    }
}
