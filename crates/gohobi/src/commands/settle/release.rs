use anyhow::Result;
use clap::{ArgGroup, Args};
use jiff::civil::Date;
use model::UserId;
use rewards::settlement::{Release, ReleaseAction, Request, ResultRow};

use super::{check_day, follow};
use crate::{
    output::{Exit, bad_input, report, table},
    session::{Global, Operator},
};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("action").required(true))]
pub struct Command {
    /// The business day
    #[arg(long)]
    date: Date,
    /// Skip the pending rewards that have no view
    #[arg(long, group = "action")]
    skip: bool,
    /// Pay the pending rewards, view or no view
    #[arg(long, group = "action")]
    pay: bool,
    /// Pay the pending rewards, and the skipped ones too
    #[arg(long, group = "action")]
    pay_skipped: bool,
    /// Let the day pay more than the daily budget
    #[arg(long, group = "action")]
    over_budget: bool,
    /// Release this user's rewards alone
    #[arg(long, conflicts_with_all = ["over_budget", "dry_run", "out", "html"])]
    user: Option<UserId>,
    /// Show what would happen, and change no reward or wallet
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    operator: Operator,
    #[command(flatten)]
    follow: follow::Options,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let action = match self {
            Self { skip: true, .. } => ReleaseAction::Skip,
            Self { pay: true, .. } => ReleaseAction::Pay,
            Self { pay_skipped: true, .. } => ReleaseAction::PaySkipped,
            _ => ReleaseAction::OverBudget,
        };
        let release = Release { action, operator: self.operator.name()? };
        let session = global.session().await?;
        let date = check_day(&session, self.date)?;
        let (Some(user), Some(unmatched)) = (&self.user, release.unmatched()) else {
            let request = Request {
                date: Some(date),
                dry_run: self.dry_run,
                release: Some(release),
                ..Request::default()
            };
            return self.follow.run(global, &session, &follow::new_run_id(date), &request).await;
        };

        let (ledger, bucket) = (session.ledger(), session.bucket().await?);
        let outcomes =
            session.settlement(&ledger, &bucket).settle_one(user, date, &unmatched).await?;
        let rows: Vec<_> = outcomes.into_iter().map(ResultRow::from).collect();
        if rows.is_empty() {
            return Err(bad_input(format!("user {user} claimed nothing on {date}")));
        }
        let cells = rows
            .iter()
            .map(ResultRow::cells)
            .map(|[_, mission, status, _, coins, ..]| [mission, status, coins]);
        report(global.json, &rows, |_| table(["MISSION", "STATUS", "COINS"], cells))?;
        Ok(Exit::Done)
    }
}
