use anyhow::Result;
use clap::Args;
use model::UserId;
use rewards::{Adjusted, Adjustment, IdempotencyKey};

use crate::{
    output::{Exit, bad_input, report},
    session::{Global, Operator},
};

#[derive(Debug, Args)]
pub struct Command {
    user: UserId,
    /// Coins to credit, or with a minus sign to debit
    #[arg(long, allow_negative_numbers = true)]
    coins: i64,
    /// Why, for the ledger
    #[arg(long)]
    reason: String,
    /// A name for this adjustment, such as a ticket's number. Using it again changes nothing
    #[arg(long)]
    key: IdempotencyKey,
    #[command(flatten)]
    operator: Operator,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let Self { user, coins, reason, key, operator } = self;
        let adjustment = Adjustment { user, coins, reason, operator: operator.name()?, key };
        let session = global.session().await?;
        let (entry, when) =
            match rewards::adjust(&session.ledger(), session.bookkeeper(), adjustment).await? {
                Adjusted::Posted(entry) => (entry, "Posted"),
                Adjusted::AlreadyPosted(entry) => (entry, "Already posted"),
                Adjusted::Refused(refusal) => return Err(bad_input(refusal)),
            };
        report(global.json, &entry.posting(), |it| {
            format!("{when}: {:+} coins for user {}.", it.coins, it.user_id)
        })?;
        Ok(Exit::Done)
    }
}
