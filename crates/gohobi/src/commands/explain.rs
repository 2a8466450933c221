use anyhow::Result;
use clap::Args;
use jiff::civil::Date;
use model::UserId;
use rewards::settlement::Explanation;

use crate::{
    output::{Exit, report},
    session::Global,
};

#[derive(Debug, Args)]
pub struct Command {
    user: UserId,
    /// The business day
    #[arg(long)]
    date: Date,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let session = global.session().await?;
        let (ledger, bucket) = (session.ledger(), session.bucket().await?);
        let explanation =
            session.settlement(&ledger, &bucket).explain(&self.user, self.date).await?;
        report(global.json, &explanation, in_words)?;
        Ok(Exit::Done)
    }
}

fn in_words(Explanation { user_id, date, coins, rewards }: &Explanation) -> String {
    let mut lines = vec![format!("User {user_id} has {coins} coins.")];
    if rewards.is_empty() {
        lines.push(format!(
            "No claim of theirs for {date} was recorded; see `gohobi dead-letters list`."
        ));
    }
    for it in rewards {
        lines.push(format!(
            "\n{} {}: {}, {} coins",
            it.mission_id,
            it.period,
            it.status.as_str(),
            it.coins
        ));
        lines.push(format!("  {}", it.why));
        lines.extend(it.claimed_at.iter().map(|time| format!("  claim {time}")));
        lines.extend(it.nearest_views.iter().map(|view| format!("  view  {view}")));
    }
    lines.join("\n")
}
