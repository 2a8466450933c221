use anyhow::Result;
use aws::rewards::WalletsTable;

use crate::{
    output::{Exit, progress, report},
    session::Global,
};

pub async fn run(global: &Global) -> Result<Exit> {
    let (ledger, users) = (WalletsTable::new(&global.stack().await?), progress("users checked"));
    let audit = rewards::audit(&ledger, move || users.inc(1)).await?;
    report(global.json, &audit, |audit| {
        let findings =
            audit.findings.iter().map(|it| format!("user {}: {}\n", it.user_id, it.problem));
        let verdict = match audit.findings.len() {
            0 => "Every balance equals its ledger, and no view is spent twice.".to_owned(),
            count => format!("Found {count} problems."),
        };
        format!(
            "{}{} wallets hold {} coins, over {} rewards and {} entries.\n{verdict}",
            findings.collect::<String>(),
            audit.wallets,
            audit.coins,
            audit.rewards,
            audit.entries
        )
    })?;
    Ok(if audit.findings.is_empty() { Exit::Done } else { Exit::Failed })
}
