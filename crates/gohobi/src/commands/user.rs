//! A user's right to see their data, and to have it erased.

use anyhow::Result;
use aws::{missions::ProgressTable, notifications::PushStore};
use clap::Subcommand;
use jiff::Timestamp;
use model::UserId;
use rewards::Ledger;
use serde_json::json;

use super::wallet::WalletReport;
use crate::{
    output::{Exit, bad_input, report},
    session::Global,
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print what is stored about a user, as JSON
    Export { user: UserId },
    /// Erase a user for good. Their coins are forfeited, and their id never earns again
    Erase {
        user: UserId,
        /// Confirm, since it cannot be undone
        #[arg(long)]
        yes: bool,
    },
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let session = global.session().await?;
        let (ledger, directory) = (session.ledger(), PushStore::new(&session.stack));
        let progress = ProgressTable::new(&session.stack);
        if session.config.progress.firestore.is_some() {
            eprintln!("warning: progress in Firestore is left out; it expires by itself");
        }
        match self {
            Self::Export { user } => {
                let wallet = WalletReport::from(ledger.books(&user).await?);
                let directory = notifications::export_user(&directory, &user).await?;
                let progress = progress.export(&user).await?;
                let data =
                    json!({ "wallet": wallet, "progress": progress, "directory": directory });
                report(true, &data, |_| String::new())?;
            }
            Self::Erase { yes: false, .. } => {
                return Err(bad_input("erasing cannot be undone; add --yes"));
            }
            Self::Erase { user, yes: true } => {
                let alias = format!("erased-{:032x}", fastrand::u128(..)).parse()?;
                let points = session.stack.queue("points");
                rewards::erase(&ledger, &points, session.bookkeeper(), &user, alias).await?;
                notifications::erase_user(&directory, &user, Timestamp::now()).await?;
                progress.erase(&user).await?;
                report(global.json, &json!({ "erased": user }), |_| {
                    format!("Erased user {user}.")
                })?;
            }
        }
        Ok(Exit::Done)
    }
}
