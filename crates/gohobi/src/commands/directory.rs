use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use aws::notifications::PushStore;
use clap::Subcommand;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use notifications::{DirectoryRecord, Subject, apply_record};
use serde::Serialize;
use tabular::Record;

use crate::{
    bad_lines::BadLines,
    input,
    output::{Exit, progress, report},
    session::Global,
};

const RECORDS_IN_MEMORY: usize = 10_000;
const WRITERS: usize = 64;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Apply users, devices, friendships and blocks from JSON Lines or CSV; safe to repeat
    Import {
        file: PathBuf,
        /// Only check the file; no stack is needed
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Default, Serialize)]
struct Import {
    imported: usize,
    #[serde(flatten)]
    bad: BadLines,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let Self::Import { file, dry_run } = self;
        let mut lines = input::records(&file, &["kind", "user_id", "updated_at"])?.peekable();
        let store = if dry_run { None } else { Some(PushStore::new(&global.stack().await?)) };

        let (mut import, bar) = (Import::default(), progress("records"));
        while lines.peek().is_some() {
            let mut records = Vec::new();
            for line in lines.by_ref().take(RECORDS_IN_MEMORY) {
                match check(line) {
                    Ok(record) => records.push(record),
                    Err((line, cause)) => import.bad.add(&file, line, cause),
                }
            }
            import.imported += records.len();
            if let Some(store) = &store {
                apply_all(store, records, || bar.inc(1)).await?;
            }
        }
        drop(bar);
        import.bad.warn();
        report(global.json, &import, |Import { imported, bad }| {
            let verb = if dry_run { "Would import" } else { "Imported" };
            format!("{verb} {imported} records; refused {}.", bad.refused)
        })?;
        Ok(import.bad.exit())
    }
}

/// The record, or its line and what is wrong with it.
fn check(
    read: Result<Record<DirectoryRecord>, tabular::Error>,
) -> Result<DirectoryRecord, (u64, String)> {
    let Record { line, value } =
        read.map_err(|it| (it.line, format!("{}; nothing after this was read", it.cause)))?;
    let record = value.map_err(|cause| (line, cause))?;
    record.check_time(Timestamp::now()).map_err(|cause| (line, cause.to_owned()))?;
    Ok(record)
}

/// Records that change the same item take turns, or each would make the others start again.
async fn apply_all(
    store: &PushStore,
    records: Vec<DirectoryRecord>,
    done: impl Fn(),
) -> Result<()> {
    let mut by_item = HashMap::<_, Vec<_>>::new();
    for record in &records {
        let user = &record.user_id;
        let item = match &record.subject {
            Subject::User(_) | Subject::Device { .. } => (user, user),
            Subject::Friend(other) | Subject::Block(other) => (user.min(other), user.max(other)),
        };
        by_item.entry(item).or_default().push(record);
    }
    let in_turn = async |records: Vec<_>| {
        for record in records {
            apply_record(store, record).await?;
            done();
        }
        Ok(())
    };
    stream::iter(by_item.into_values()).map(in_turn).buffer_unordered(WRITERS).try_collect().await
}
