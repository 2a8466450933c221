//! From an ad network to the bucket, and from the bucket through the report reader.
//! Nothing is held whole: the original is kept first, so a file that cannot be read can be seen.

use std::{io, thread};

use ad_networks::{Client, Kind, Reading, RowCounts, Sink, Source, read_report};
use anyhow::{Context, Result};
use aws::{
    Stack,
    rewards::{Bucket, CallbacksTable},
};
use config::Config;
use futures::TryStreamExt;
use jiff::{Timestamp, civil::Date};
use rewards::settlement::{FileId, Problem, Report, Run};
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::spill::Spill;

pub struct Fetcher<'a> {
    pub stack: &'a Stack,
    pub bucket: &'a Bucket,
    pub client: &'a Client,
    pub config: &'a Config,
}

/// A file in the bucket, and how to read it.
struct Original {
    name: String,
    key: String,
    reading: Reading,
}

impl Fetcher<'_> {
    /// Whatever goes wrong is the file's problem, which skips nobody.
    pub async fn fetch(&self, run: &Run, file: &FileId) -> Result<Report, Problem> {
        let report = async {
            let originals = match file {
                FileId::Upload => self.uploads(run)?,
                FileId::Source { source, utc_day } => {
                    let source =
                        self.config.sources.named(source).context("the source was removed")?;
                    if let Kind::AdMob { .. } = source.kind {
                        return self.collect_callbacks(source, *utc_day).await;
                    }
                    let folder =
                        Run::key(&run.id, &format!("reports/{}/{}", file.name(), run.round));
                    self.download(source, *utc_day, &folder).await?
                }
            };
            if originals.is_empty() { Ok(None) } else { self.read(originals).await.map(Some) }
        };
        let report = report.await.map_err(|error| Problem::Failed(format!("{error:#}")))?;
        report.ok_or(Problem::NotPublished)
    }

    async fn collect_callbacks(&self, source: &Source, day: Date) -> Result<Option<Report>> {
        let table = CallbacksTable::new(self.stack);
        let Some(mut callbacks) = table.views(&source.name, day, Timestamp::now()) else {
            return Ok(None);
        };
        let (mut views, mut rows) = (Spill::for_threads(1, self.config.rewards.shards)?, 0);
        while let Some(callback) = callbacks.try_next().await? {
            views[0].view(callback.user.as_str(), callback.second);
            rows += 1;
        }
        Ok(Some(Report {
            parts: Spill::into_parts(views)?,
            rows,
            ignored: [].into(),
            originals: vec![],
            has_empty_file: false,
        }))
    }

    fn uploads(&self, run: &Run) -> Result<Vec<Original>> {
        let source = run.request.upload_source.as_deref();
        let originals = run.request.uploads.iter().map(|upload| {
            let reading =
                self.config.upload_reading(source, upload.utc_day).context("no such source")?;
            Ok(Original { name: upload.name.clone(), key: upload.key.clone(), reading })
        });
        originals.collect()
    }

    async fn download(&self, source: &Source, day: Date, folder: &str) -> Result<Vec<Original>> {
        let original = |number: usize| {
            let key = format!("{folder}/{number}");
            Original { name: self.bucket.url(&key), key, reading: source.reading(day) }
        };
        let mut originals = Vec::new();
        if let Some(object) = source.s3_object(day) {
            if let Some(bytes) =
                Bucket::named(self.stack, &object.bucket).download(&object.key).await?
            {
                originals.push(original(1));
                self.bucket.upload(&originals[0].key, bytes).await?;
            }
            return Ok(originals);
        }
        let secret = self.stack.secret_if_named(source.secret.as_deref()).await?;
        for download in
            self.client.fetch(source, day, secret.as_deref()).await?.into_iter().flatten()
        {
            let original = original(originals.len() + 1);
            self.bucket.upload(&original.key, download.into_stream().err_into()).await?;
            originals.push(original);
        }
        Ok(originals)
    }

    async fn read(&self, originals: Vec<Original>) -> Result<Report> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut views = Spill::for_threads(cores, self.config.rewards.shards)?;
        let (mut total, mut keys, mut has_empty_file) = (RowCounts::default(), Vec::new(), false);
        for Original { name, key, reading } in originals {
            let bytes =
                self.bucket.download(&key).await?.with_context(|| format!("{name} is gone"))?;
            let input =
                SyncIoBridge::new(StreamReader::new(Box::pin(bytes.map_err(io::Error::other))));
            let read =
                move || read_report(&name, input, &reading, &mut views).map(|it| (it, views));
            let counts;
            (counts, views) = tokio::task::spawn_blocking(read).await??;
            has_empty_file |= counts.rows() == 0;
            total += counts;
            keys.push(key);
        }
        let ignored = total.left_out().into_iter().filter(|(_, rows)| *rows > 0);
        Ok(Report {
            parts: Spill::into_parts(views)?,
            rows: total.rows(),
            ignored: ignored.map(|(reason, rows)| (reason.to_owned(), rows)).collect(),
            originals: keys,
            has_empty_file,
        })
    }
}
