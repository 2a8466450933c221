//! `settle` and `release`: both start the real workflow, and follow it.

mod follow;
pub mod release;
mod upload;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jiff::{ToSpan, civil::Date};
use rewards::settlement::Request;

use crate::{
    output::{Exit, bad_input},
    session::{Global, Session},
};

#[derive(Debug, Args)]
pub struct Command {
    /// The business day [default: yesterday]
    #[arg(long)]
    date: Option<Date>,
    /// A per-impression report. Together, the files given are the day's complete evidence
    #[arg(long = "report", value_name = "FILE", num_args = 1..)]
    reports: Vec<PathBuf>,
    /// A per-user totals report, and the UTC day that it is of
    #[arg(long, value_name = "DATE=FILE", value_parser = upload::dated_file)]
    totals: Vec<(Date, PathBuf)>,
    /// Read the files with this source's columns and filters
    #[arg(long)]
    source: Option<String>,
    /// Show what would happen, and change no reward or wallet
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    follow: follow::Options,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let session = global.session().await?;
        let date =
            check_day(&session, self.date.unwrap_or(session.today().saturating_sub(1.day())))?;
        let run_id = follow::new_run_id(date);
        let reports = self.reports.into_iter().map(|path| (None, path));
        let files = reports.chain(self.totals.into_iter().map(|(day, path)| (Some(day), path)));
        let request = Request {
            date: Some(date),
            uploads: upload::all(&session, &run_id, files.collect(), self.source.as_deref())
                .await?,
            upload_source: self.source,
            dry_run: self.dry_run,
            release: None,
        };
        self.follow.run(global, &session, &run_id, &request).await
    }
}

fn check_day(session: &Session, day: Date) -> Result<Date> {
    if day > session.today() || day.year() < 2000 {
        return Err(bad_input(format!(
            "{day} is not a day from 2000 to today, {}",
            session.today()
        )));
    }
    Ok(day)
}
