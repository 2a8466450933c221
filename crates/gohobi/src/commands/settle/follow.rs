use std::{
    fs::File,
    io::Write as _,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use aws::rewards::{Bucket, Workflow};
use clap::Args;
use jiff::{Timestamp, civil::Date};
use rewards::{
    Reason,
    settlement::{Archive, DaySummary, Ending, Request, ResultRow, Run, Summary},
};
use tabular::Records;

use crate::{
    output::{Exit, bad_input, progress, report, table},
    session::{Global, Session},
};

/// A day with no more rewards than this is listed in full.
const ROWS_SHOWN: u64 = 40;

#[derive(Debug, Args)]
pub struct Options {
    /// Keep following while the run waits for a late report
    #[arg(long)]
    wait: bool,
    /// Save the day's result, a row for each reward, as CSV
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Save the run's HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn new_run_id(day: Date) -> String {
    format!(
        "{day}-at-{}-{:06x}",
        Timestamp::now().strftime("%Y%m%dT%H%M%S"),
        fastrand::u32(..1 << 24)
    )
}

impl Options {
    pub async fn run(
        &self,
        global: &Global,
        session: &Session,
        run_id: &str,
        request: &Request,
    ) -> Result<Exit> {
        let create = |path: &Path| {
            File::create(path).with_context(|| path.display().to_string()).map_err(bad_input)
        };
        let (out, html) = (self.out.as_deref().map(create), self.html.as_deref().map(create));
        let (out, html) = (out.transpose()?, html.transpose()?);
        let (workflow, bucket) = (Workflow::find(&session.stack).await?, session.bucket().await?);
        workflow.start(run_id, request).await?;
        let summary = self.follow(&workflow, &bucket, run_id).await?;

        let (day, report_key) = (summary.own_day(), Run::key(run_id, "report.html"));
        if let Some(out) = out {
            save_results(&bucket, day, out).await?;
        }
        if let Some(mut html) = html {
            html.write_all(&bucket.require(&report_key).await?)?;
        }
        let mut text = if global.json { String::new() } else { listing(&bucket, day).await? };
        text.extend(summary.days.iter().map(describe));
        if let Some(at) = summary.retry_at {
            text += &format!("The run goes on, and looks again at {}.\n", session.local(at));
        }
        if summary.dry_run {
            text += "This was a dry run: nothing was changed.\n";
        }
        report(global.json, &summary, |_| text + "Report: " + &bucket.url(&report_key))?;
        Ok(match day.ending {
            _ if summary.days.iter().any(|day| day.ending == Ending::Failed) => Exit::Failed,
            _ if day.is_settled() => Exit::Done,
            _ => Exit::Held,
        })
    }

    async fn follow(&self, workflow: &Workflow, bucket: &Bucket, run_id: &str) -> Result<Summary> {
        let (seconds, mut pause) = (progress("seconds into the run"), Duration::from_millis(100));
        loop {
            let execution = workflow.execution(run_id).await?;
            match bucket.load::<Summary>(&Summary::key(run_id)).await? {
                Some(summary) if summary.retry_at.is_none() || !self.wait => return Ok(summary),
                _ if execution.is_running() => {}
                _ => bail!(
                    "run {run_id} ended {}: {}",
                    execution.status,
                    execution.cause.unwrap_or_default()
                ),
            }
            seconds.set_position(seconds.elapsed().as_secs());
            tokio::time::sleep(pause).await;
            pause = (pause * 21 / 20).min(Duration::from_secs(5));
        }
    }
}

fn describe(day: &DaySummary) -> String {
    let tally = &day.tally;
    let failures: String = day.failures.iter().map(|failure| format!("  {failure}\n")).collect();
    format!(
        "{}: {}\n  {} confirmed, {} skipped, {} pending; {} coins, of which {} in this run\n{failures}",
        day.day,
        day.ending,
        tally.confirmed,
        tally.skipped,
        tally.pending,
        tally.coins,
        tally.new_coins
    )
}

async fn save_results(bucket: &Bucket, day: &DaySummary, mut out: File) -> Result<()> {
    writeln!(out, "{}", ResultRow::COLUMNS.join(","))?;
    for key in &day.result_files {
        let part = bucket.require(key).await?;
        out.write_all(part.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default())?;
    }
    Ok(())
}

async fn listing(bucket: &Bucket, day: &DaySummary) -> Result<String> {
    if !(1..=ROWS_SHOWN).contains(&(day.tally.confirmed + day.tally.skipped + day.tally.pending)) {
        return Ok(String::new());
    }
    let mut rows = Vec::new();
    for key in &day.result_files {
        for record in
            Records::<ResultRow>::open(key, &*bucket.require(key).await?, &ResultRow::COLUMNS)?
        {
            rows.push(record?.value.map_err(anyhow::Error::msg)?);
        }
    }
    rows.sort_by_key(|row| (row.user_id.clone(), row.acquired_at));
    let cells = rows.into_iter().map(|row| {
        let [user, mission, status, _, coins, ..] = row.cells();
        let paid =
            || row.view.map_or("paid without a view".to_owned(), |view| format!("view at {view}"));
        [
            user,
            mission,
            status,
            coins,
            row.reason.map(Reason::in_words).map_or_else(paid, str::to_owned),
        ]
    });
    Ok(table(["USER", "MISSION", "STATUS", "COINS", "WHY"], cells) + "\n")
}
