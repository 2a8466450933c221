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
    input::{self, BadLine},
    output::{Exit, progress, report},
    session::Global,
};

const RECORDS_IN_MEMORY: usize = 10_000;
const WRITERS: usize = 64;
const BAD_LINES_LISTED: usize = 1_000;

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
    refused: usize,
    bad_lines: Vec<BadLine>,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let Self::Import { file, dry_run } = self;
        let name = file.display().to_string();
        let mut lines = input::records(&file, &["kind", "user_id", "updated_at"])?.peekable();
        let store = if dry_run { None } else { Some(PushStore::new(&global.stack().await?)) };

        let (mut import, bar) = (Import::default(), progress("records"));
        while lines.peek().is_some() {
            let lines = lines.by_ref().take(RECORDS_IN_MEMORY);
            let records: Vec<_> = lines.filter_map(|line| import.check(line)).collect();
            import.imported += records.len();
            if let Some(store) = &store {
                apply_all(store, records, || bar.inc(1)).await?;
            }
        }
        drop(bar);
        report(global.json, &import, |import| import.describe(&name, dry_run))?;
        Ok(if import.refused == 0 { Exit::Done } else { Exit::BadInput })
    }
}

impl Import {
    fn check(
        &mut self,
        line: Result<Record<DirectoryRecord>, tabular::Error>,
    ) -> Option<DirectoryRecord> {
        let (line, cause) = match line {
            Ok(Record { line, value: Ok(record) }) => match record.check_time(Timestamp::now()) {
                Ok(()) => return Some(record),
                Err(cause) => (line, cause.to_owned()),
            },
            Ok(Record { line, value: Err(cause) }) => (line, cause),
            Err(error) => (error.line, format!("{}; nothing after this was read", error.cause)),
        };
        self.refused += 1;
        if self.bad_lines.len() < BAD_LINES_LISTED {
            self.bad_lines.push(BadLine { line, cause });
        }
        None
    }

    fn describe(&self, file: &str, dry_run: bool) -> String {
        let Self { imported, refused, bad_lines } = self;
        let bad_line = |BadLine { line, cause }: &_| format!("{file}, line {line}: {cause}\n");
        let verb = if dry_run { "Would import" } else { "Imported" };
        bad_lines.iter().map(bad_line).collect::<String>()
            + &format!("{verb} {imported} records; refused {refused}.")
    }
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
