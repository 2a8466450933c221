use std::{
    path::{Path, PathBuf},
    thread,
};

use ad_networks::{Reading, Sink, read_report};
use anyhow::Result;
use futures::TryStreamExt;
use jiff::civil::Date;
use rewards::settlement::{Run, Upload};
use tokio_util::io::ReaderStream;

use crate::{
    input,
    output::{bad_input, progress},
    session::Session,
};

/// Their names travel in every state of the workflow.
const MAX_FILES: usize = 50;

pub fn dated_file(text: &str) -> Result<(Date, PathBuf), String> {
    let (day, path) = text.split_once('=').ok_or("expected DATE=FILE")?;
    Ok((day.parse().map_err(|error| format!("{error}"))?, path.into()))
}

/// Reads every file to its end first, so that a bad one replaces no good evidence.
pub async fn all(
    session: &Session,
    run_id: &str,
    files: Vec<(Option<Date>, PathBuf)>,
    source: Option<&str>,
) -> Result<Vec<Upload>> {
    if files.len() > MAX_FILES {
        return Err(bad_input(format!("a run takes at most {MAX_FILES} files")));
    }
    for (utc_day, path) in &files {
        let reading = session.config.upload_reading(source, *utc_day);
        check(path, &reading.ok_or_else(|| bad_input("--source names no configured source"))?)?;
    }
    let (bucket, sent, mut uploads) =
        (session.bucket().await?, progress("bytes uploaded"), Vec::new());
    for (number, (utc_day, path)) in (1..).zip(files) {
        let key = Run::key(run_id, &format!("reports/upload/{number}"));
        let bytes = ReaderStream::with_capacity(tokio::fs::File::open(&path).await?, 1 << 20);
        bucket.upload(&key, bytes.inspect_ok(|it| sent.inc(it.len() as u64)).err_into()).await?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        uploads.push(Upload { name, key, utc_day });
    }
    Ok(uploads)
}

fn check(path: &Path, reading: &Reading) -> Result<()> {
    let (name, file) = (path.display().to_string(), input::open(path)?);
    if !path.is_file() {
        return Err(bad_input(format!("{name} is read twice, so it must be an ordinary file")));
    }
    let mut sinks = vec![Discard; thread::available_parallelism().map_or(1, usize::from)];
    read_report(&name, file, reading, &mut sinks).map(drop).map_err(bad_input)
}

#[derive(Clone)]
struct Discard;

impl Sink for Discard {
    fn view(&mut self, _: &str, _: i64) {}

    fn total(&mut self, _: &str, _: Date, _: u32) {}
}
