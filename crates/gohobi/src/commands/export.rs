use std::{fs::File, path::PathBuf, pin::pin};

use anyhow::{Context, Result};
use clap::Args;
use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp, civil::Date};
use rewards::{Ledger, Statement};
use serde::Serialize;

use crate::{
    output::{Exit, bad_input, progress, report, table},
    session::Global,
};

const COLUMNS: [&str; 7] =
    ["posted_at", "user_id", "kind", "coins", "reference", "operator", "reason"];
/// A commit is stamped before it lands, and no function outlives this.
const CLOSES_AFTER: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Args)]
pub struct Command {
    /// A month, such as 2026-12
    #[arg(long, value_parser = first_of_month, required_unless_present = "from")]
    month: Option<Date>,
    /// The first business day, in place of --month
    #[arg(long, conflicts_with = "month", requires = "to")]
    from: Option<Date>,
    /// The last business day
    #[arg(long, requires = "from")]
    to: Option<Date>,
    /// Where to write the ledger, as CSV
    #[arg(long)]
    out: PathBuf,
}

#[derive(Serialize)]
struct Exported {
    #[serde(flatten)]
    statement: Statement,
    /// The period is over, so these figures will never change.
    closed: bool,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let days =
            self.month.map(|first| (first, first.last_of_month())).or(self.from.zip(self.to));
        let (first, last) = days
            .filter(|(first, last)| first <= last)
            .ok_or_else(|| bad_input("--to is before --from"))?;
        let session = global.session().await?;
        let period = session.calendar.start_of(first)..session.calendar.end_of(last);
        let closed = Timestamp::now().duration_since(period.end) >= CLOSES_AFTER;
        let out = File::create(&self.out)
            .with_context(|| self.out.display().to_string())
            .map_err(bad_input)?;

        let (mut csv, mut statement) = (tabular::Writer::new(out, &COLUMNS)?, Statement::default());
        let (ledger, users) = (session.ledger(), progress("users read"));
        let mut all_books = pin!(ledger.all_books());
        while let Some(books) = all_books.try_next().await? {
            for it in statement.add(&books, &period) {
                let (time, coins) = (session.local(it.posted_at), it.coins.to_string());
                let [operator, reason] =
                    [&it.operator, &it.reason].map(|text| text.as_deref().unwrap_or(""));
                csv.row([
                    &time,
                    it.user_id.as_str(),
                    it.kind.as_str(),
                    &coins,
                    &it.reference,
                    operator,
                    reason,
                ])?;
            }
            users.inc(1);
        }
        csv.finish()?;
        drop(users);

        report(
            global.json,
            &Exported { statement, closed },
            |Exported { statement: it, closed }| {
                let figures =
                    [it.opening, it.issued, it.converted, it.expired, it.adjusted, it.closing];
                let heading =
                    ["OPENING", "+ISSUED", "-CONVERTED", "-EXPIRED", "+ADJUSTED", "=CLOSING"];
                let note = if *closed {
                    ""
                } else {
                    " The period is not over, so the figures may change."
                };
                format!(
                    "{}{} more coins are pending.{note}",
                    table(heading, [figures.map(|it| it.to_string())]),
                    it.pending
                )
            },
        )?;
        Ok(Exit::Done)
    }
}

fn first_of_month(text: &str) -> Result<Date, &'static str> {
    format!("{text}-01").parse().map_err(|_| "expected YYYY-MM")
}
