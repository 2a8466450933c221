//! The settlement's reader and matching rule over local files: no AWS, no waiting and no brake.

mod claims;
mod results;
mod users;
mod views;

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Write},
    num::NonZero,
    path::{Path, PathBuf},
    thread,
};

use ad_networks::{Reading, RowCounts, read_report};
use anyhow::{Context, Result};
use clap::Args;
use config::Config;
use jiff::civil::Date;
use serde::Serialize;

use self::{
    claims::Claims,
    results::Outcomes,
    views::{Collector, Views},
};
use crate::{
    bad_lines::BadLines,
    input::open,
    output::{Exit, bad_input, progress, report, table},
    session::Global,
};

/// Beyond this many, threads only wait for the one that is reading the file.
const MAX_THREADS: usize = 8;

#[derive(Debug, Args)]
pub struct Command {
    /// The claims: JSON Lines, a JSON array or CSV
    #[arg(long, value_name = "FILE")]
    claims: PathBuf,
    /// An ad network's report, plain or gzip. Together they are taken as complete
    #[arg(long = "report", value_name = "FILE", required = true, num_args = 1..)]
    reports: Vec<PathBuf>,
    /// Where to write a CSV row for each reward
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A gohobi.toml, for its time zone, window and missions
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read the reports with this source's columns, ad units and placements
    #[arg(long, value_name = "NAME", requires = "config")]
    source: Option<String>,
    /// Count only views of this ad unit; may be repeated
    #[arg(long = "ad-unit", value_name = "ID", conflicts_with = "source")]
    ad_units: Vec<String>,
    /// Count only views at this placement; may be repeated
    #[arg(long = "placement", value_name = "NAME", conflicts_with = "source")]
    placements: Vec<String>,
    /// The UTC day of per-user totals reports: once for all, or once for each report
    #[arg(long = "date", value_name = "YYYY-MM-DD")]
    dates: Vec<Date>,
    /// No spreadsheet touched the reports, so take ids such as 1.23E+11 as they stand
    #[arg(long)]
    verbatim: bool,
}

#[derive(Serialize)]
struct Summary {
    claims: usize,
    #[serde(flatten)]
    bad: BadLines,
    #[serde(flatten)]
    outcomes: Outcomes,
    report_rows: RowCounts,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let config = self.config.as_deref().map(super::config::load).transpose()?;
        let config = config.map(|(_, config)| config).unwrap_or_default();
        let reports = self.readings(&config)?;
        self.refuse_to_overwrite_an_input()?;
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);

        let bar = progress("bytes read");
        let file = bar.wrap_read(open(&self.claims)?);
        let claims = Claims::read(&self.claims, file, &config, threads).map_err(bad_input)?;
        bar.suspend(|| claims.bad.warn());
        if claims.attempts.is_empty() && claims.bad.refused > 0 {
            let name = self.claims.display();
            return Err(bad_input(format!("{name} holds no claim that can be read")));
        }

        let mut collectors: Vec<_> = (0..threads).map(|_| Collector::new(&claims.users)).collect();
        let (mut report_rows, mut has_empty_report) = (RowCounts::default(), false);
        for (path, reading) in reports {
            let (name, file) = (path.display().to_string(), bar.wrap_read(open(path)?));
            let counts = read_report(&name, file, &reading, &mut collectors).map_err(bad_input)?;
            if counts.rewarded == 0 {
                bar.suspend(|| eprintln!("warning: {name} holds no rewarded view with a user id"));
            }
            has_empty_report |= counts.rows() == 0;
            report_rows += counts;
        }
        if report_rows.rows() == 0 {
            return Err(bad_input("the reports have no rows; an empty report skips nobody"));
        }

        let views = Views::gather(collectors);
        let outcomes = results::write(&claims, &views, &config, threads, self.create_out()?);
        let outcomes = outcomes.context("writing the result")?;
        bar.finish_and_clear();

        let Claims { attempts, bad, .. } = claims;
        let summary = Summary { claims: attempts.len(), bad, outcomes, report_rows };
        report(global.json, &summary, Summary::describe)?;
        Ok(if summary.bad.refused > 0 || has_empty_report { Exit::Held } else { Exit::Done })
    }

    /// Each report once: a totals report named twice must not count twice.
    fn readings(&self, config: &Config) -> Result<Vec<(&Path, Reading)>> {
        let mut reading = match &self.source {
            Some(name) => {
                let missing = || bad_input(format!("the configuration has no source `{name}`"));
                config.sources.named(name).ok_or_else(missing)?.reading(Date::ZERO)
            }
            None => Reading {
                ad_units: self.ad_units.clone(),
                placements: self.placements.clone(),
                ..Reading::default()
            },
        };
        // A local copy may have been through a spreadsheet, whatever its source.
        reading.verbatim = self.verbatim;
        if self.dates.len() > 1 && self.dates.len() != self.reports.len() {
            return Err(bad_input("give --date once, or once for each --report"));
        }
        let mut days = self.dates.iter().copied().cycle();
        let mut seen = BTreeSet::new();
        Ok((self.reports.iter())
            .map(|path| (path.as_path(), Reading { day: days.next(), ..reading.clone() }))
            .filter(|(path, _)| seen.insert(identity(path)))
            .collect())
    }

    fn refuse_to_overwrite_an_input(&self) -> Result<()> {
        let Some(out) = self.out.as_deref().filter(|out| out.is_file()) else { return Ok(()) };
        let mut inputs = self.reports.iter().chain([&self.claims]).chain(&self.config);
        match inputs.any(|input| identity(input) == identity(out)) {
            true => Err(bad_input(format!("--out would overwrite the input {}", out.display()))),
            false => Ok(()),
        }
    }

    fn create_out(&self) -> Result<Box<dyn Write>> {
        let Some(path) = &self.out else { return Ok(Box::new(io::sink())) };
        Ok(Box::new(
            File::create(path).with_context(|| path.display().to_string()).map_err(bad_input)?,
        ))
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Summary {
    fn describe(&self) -> String {
        let (outcomes, rows) = (&self.outcomes, &self.report_rows);
        let line = |label: &str, count: u64| [count.to_string(), label.to_owned()];
        let mut lines = vec![line("CONFIRMED", outcomes.confirmed)];
        lines.extend(outcomes.reasons.iter().map(|(&miss, &count)| {
            line(&format!("SKIPPED: {}", rewards::Reason::from(miss).in_words()), count)
        }));
        let left_out = rows.left_out().into_iter().filter(|(_, count)| *count > 0);
        let row_lines = [line("rewarded views", rows.rewarded)]
            .into_iter()
            .chain(left_out.map(|(reason, count)| line(reason, count)));
        let bad = match self.bad.refused {
            0 => String::new(),
            count => format!(" Left out: {count} that cannot be read."),
        };
        format!(
            "{} rewards from {} claims.{bad}\n\n{}\n{}",
            outcomes.rewards,
            self.claims,
            table(["Rewards", "Status"], lines),
            table(["Rows", "Counted as"], row_lines),
        )
    }
}
