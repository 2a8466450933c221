use std::{io, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::{Buf, Bytes};
use futures::{Stream, stream};
use reqwest::{
    Response, StatusCode, Url,
    header::{AUTHORIZATION, CONTENT_RANGE, ETAG, HeaderValue, LAST_MODIFIED, RANGE},
};

use super::{Report, expect_success, pauses, send};
use crate::Kind;

/// One file's bytes, exactly as published. A broken connection is resumed where it broke, and an
/// expired link is asked for again. The bytes end only when they are all there.
pub struct Download {
    report: Arc<Report>,
    links: Vec<Url>,
    /// Which of the `links` is this file's.
    index: usize,
    body: Option<Body>,
    /// What the first reply said, which later ones must repeat.
    edition: Option<Edition>,
    delivered: u64,
}

struct Body {
    response: Response,
    /// Where in the file its next byte belongs.
    position: u64,
}

#[derive(PartialEq)]
struct Edition {
    length: Option<u64>,
    tag: Option<HeaderValue>,
}

impl Download {
    pub(super) async fn start_all(report: Arc<Report>) -> Result<Option<Vec<Self>>> {
        let links = report.links().await?;
        let mut files: Vec<_> = (0..links.len())
            .map(|index| {
                let (report, links) = (report.clone(), links.clone());
                Self { report, links, index, body: None, edition: None, delivered: 0 }
            })
            .collect();
        // A plain address has no API before it: only the file itself can say that it is not there.
        if let (Kind::Csv { .. }, [file]) = (&report.source.kind, &mut files[..]) {
            let response = file.request().await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            file.body = Some(file.accept(response)?);
        }
        Ok(Some(files).filter(|files| !files.is_empty()))
    }

    /// The next bytes, or `None` after the last.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.next_chunk().await.with_context(|| self.report.describe())
    }

    pub fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> + Send + Unpin {
        Box::pin(stream::try_unfold(self, async |mut file| match file.chunk().await {
            Ok(chunk) => Ok(chunk.map(|bytes| (bytes, file))),
            Err(error) => Err(io::Error::other(format!("{error:#}"))),
        }))
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>> {
        let mut pauses = pauses();
        while self.length() != Some(self.delivered) {
            let mut body = match self.body.take() {
                Some(body) => body,
                None => self.connect().await?,
            };
            let failure = match body.chunk_from(self.delivered).await {
                Ok(Some(bytes)) => {
                    self.delivered += bytes.len() as u64;
                    self.body = Some(body);
                    return Ok(Some(bytes));
                }
                Ok(None) if self.length().unwrap_or(body.position) == self.delivered => break,
                Ok(None) => anyhow!("the reply ended early"),
                Err(error) => error.without_url().into(),
            };
            let Some(pause) = pauses.next() else {
                return Err(
                    failure.context(format!("the file is cut short at byte {}", self.delivered))
                );
            };
            tokio::time::sleep(pause).await;
        }
        Ok(None)
    }

    fn length(&self) -> Option<u64> {
        self.edition.as_ref()?.length
    }

    async fn connect(&mut self) -> Result<Body> {
        let mut response = self.request().await?;
        // Storage services differ in how they say that a signed link has expired.
        if response.status().is_client_error() {
            let links = self.report.links().await?;
            ensure!(links.len() == self.links.len(), "the report changed during its download");
            self.links = links;
            response = self.request().await?;
        }
        self.accept(response)
    }

    async fn request(&self) -> Result<Response> {
        let mut request = self.report.client.0.get(self.links[self.index].clone());
        if let (Kind::Csv { .. }, Some(secret)) = (&self.report.source.kind, &self.report.secret) {
            request = request.header(AUTHORIZATION, secret);
        }
        if self.delivered > 0 {
            request = request.header(RANGE, format!("bytes={}-", self.delivered));
        }
        send(request).await
    }

    fn accept(&mut self, response: Response) -> Result<Body> {
        expect_success(response.status())?;
        let (position, length) = match response.status() {
            StatusCode::PARTIAL_CONTENT => content_range(&response)
                .filter(|(start, _)| *start <= self.delivered)
                .context("the server sent another part of the file than was asked for")?,
            _ => (0, response.content_length()),
        };
        let headers = response.headers();
        let edition =
            Edition { length, tag: headers.get(ETAG).or(headers.get(LAST_MODIFIED)).cloned() };
        if let Some(first) = &self.edition {
            // Halves of two revisions would make a file that never existed.
            let same_length = first.length.is_none() || first.length == length;
            ensure!(
                first.tag == edition.tag && same_length,
                "the report changed during its download"
            );
        }
        self.edition = Some(edition);
        Ok(Body { response, position })
    }
}

impl Body {
    /// The next bytes from `start` on. A server that ignores `Range` sends earlier ones first.
    async fn chunk_from(&mut self, start: u64) -> reqwest::Result<Option<Bytes>> {
        while let Some(mut bytes) = self.response.chunk().await? {
            let repeated = start.saturating_sub(self.position);
            self.position += bytes.len() as u64;
            if self.position > start {
                bytes.advance(repeated as usize);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}

/// The first byte and the file's length in `bytes 100-199/200`.
fn content_range(response: &Response) -> Option<(u64, Option<u64>)> {
    let range = response.headers().get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?;
    Some((range.split_once('-')?.0.parse().ok()?, range.split_once('/')?.1.parse().ok()))
}
