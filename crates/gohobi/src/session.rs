use anyhow::{Context, Result};
use aws::{
    Stack,
    control::ControlTable,
    rewards::{Bucket, WalletsTable},
};
use clap::Args;
use config::Config;
use jiff::{Timestamp, civil::Date};
use model::{Calendar, SystemClock};
use rewards::{Bookkeeper, settlement::Settlement};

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

impl Session {
    pub fn ledger(&self) -> WalletsTable {
        WalletsTable::new(&self.stack)
    }

    pub async fn bucket(&self) -> Result<Bucket> {
        Ok(Bucket::named(&self.stack, &self.stack.bucket().await?))
    }

    pub fn bookkeeper(&self) -> Bookkeeper<'_> {
        self.config.bookkeeper(&self.calendar, Timestamp::now())
    }

    pub fn settlement<'a>(
        &'a self,
        ledger: &'a WalletsTable,
        bucket: &'a Bucket,
    ) -> Settlement<'a, WalletsTable, Bucket, SystemClock> {
        self.config.settlement(&self.calendar, (ledger, bucket, &SystemClock))
    }

    pub fn today(&self) -> Date {
        self.calendar.day_of(Timestamp::now())
    }

    /// A time as the business's clocks show it.
    pub fn local(&self, time: Timestamp) -> String {
        format!("{:.0}", time.display_with_offset(self.calendar.offset_at(time)))
    }
}

/// Who answers for a change to someone's coins.
#[derive(Debug, Args)]
pub struct Operator {
    /// Your name, for the ledger [default: your login name]
    #[arg(long, env = "GOHOBI_OPERATOR")]
    operator: Option<String>,
}

impl Operator {
    pub fn name(&self) -> Result<String> {
        let name = self.operator.clone().or_else(|| std::env::var("USER").ok());
        let name = name.filter(|name| (1..=100).contains(&name.trim().len()));
        name.ok_or_else(|| bad_input("give your name, of at most 100 bytes, with --operator"))
    }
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
