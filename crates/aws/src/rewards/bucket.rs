//! The stack's bucket, and downloads from any bucket.

use std::pin::pin;

use anyhow::{Context, Result};
use aws_sdk_s3::{
    Client,
    primitives::ByteStream,
    types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart},
};
use bytes::Bytes;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use rewards::settlement::Archive;
use tokio::io::AsyncReadExt;

use crate::Stack;

/// S3 takes 10,000 parts, so an object can have 160 GB.
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 3;
/// How often in a row a download may break without bringing a byte.
const MAX_STALLS: u32 = 5;

#[derive(Clone)]
pub struct Bucket {
    client: Client,
    name: String,
}

/// A download under way. The ETag makes sure that a resumed one is still of the same object.
struct Download {
    body: ByteStream,
    received: i64,
    length: i64,
    etag: Option<String>,
}

impl Bucket {
    pub fn named(stack: &Stack, name: &str) -> Self {
        Self { client: stack.s3().clone(), name: name.to_owned() }
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    /// The object's bytes, if there is one. A download that breaks goes on where it stopped.
    pub async fn download(
        &self,
        key: &str,
    ) -> Result<Option<impl Stream<Item = Result<Bytes>> + Send + use<>>> {
        let request = self.client.get_object().bucket(&self.name).key(key);
        let reply = match request.clone().send().boxed().await {
            Err(error) if error.as_service_error().is_some_and(|it| it.is_no_such_key()) => {
                return Ok(None);
            }
            reply => reply.with_context(|| format!("reading {}", self.url(key)))?,
        };
        let length = reply.content_length.context("S3 gave no length")?;
        let download = Download { body: reply.body, received: 0, length, etag: reply.e_tag };
        Ok(Some(stream::try_unfold(download, move |mut download| {
            let request = request.clone();
            async move {
                for _ in 0..MAX_STALLS {
                    match download.body.try_next().await {
                        Ok(Some(bytes)) => {
                            download.received += bytes.len() as i64;
                            return Ok(Some((bytes, download)));
                        }
                        end if download.received == download.length => {
                            return Ok(end.map(|_| None)?);
                        }
                        _ => {}
                    }
                    let rest = request.clone().range(format!("bytes={}-", download.received));
                    download.body =
                        rest.set_if_match(download.etag.clone()).send().boxed().await?.body;
                }
                anyhow::bail!("the download kept breaking")
            }
        })))
    }

    /// Stores a stream in bounded memory. Nothing appears under the key unless all of it came.
    pub async fn upload(&self, key: &str, bytes: impl Stream<Item = Result<Bytes>>) -> Result<()> {
        let mut parts = pin!(in_parts(bytes));
        let first = parts.try_next().await?.unwrap_or_default();
        if first.len() < PART_BYTES {
            return self.put(key, first).await;
        }
        let upload = self.client.create_multipart_upload().bucket(&self.name).key(key);
        let upload =
            upload.checksum_algorithm(ChecksumAlgorithm::Crc32).send().boxed().await?.upload_id;
        let send = |(index, part): (usize, Result<Vec<u8>>)| {
            let request =
                self.client.upload_part().bucket(&self.name).key(key).set_upload_id(upload.clone());
            async move {
                let number = i32::try_from(index + 1)?;
                let request =
                    request.part_number(number).checksum_algorithm(ChecksumAlgorithm::Crc32);
                let sent = request.body(part?.into()).send().boxed().await?;
                let part = CompletedPart::builder().part_number(number).set_e_tag(sent.e_tag);
                anyhow::Ok(part.set_checksum_crc32(sent.checksum_crc32).build())
            }
        };
        // If this fails, the bucket's lifecycle rule clears the parts away.
        let parts = stream::iter([Ok(first)]).chain(parts).enumerate().map(send);
        let parts = parts.buffered(PARTS_AT_ONCE).try_collect().await?;
        let request = self.client.complete_multipart_upload().bucket(&self.name).key(key);
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts)).build();
        request.set_upload_id(upload.clone()).multipart_upload(parts).send().boxed().await?;
        Ok(())
    }
}

fn in_parts(bytes: impl Stream<Item = Result<Bytes>>) -> impl Stream<Item = Result<Vec<u8>>> {
    let reader =
        tokio_util::io::StreamReader::new(Box::pin(bytes.fuse()).map_err(std::io::Error::other));
    stream::try_unfold(reader, |mut reader| async {
        let mut part = Vec::new();
        (&mut reader).take(PART_BYTES as u64).read_to_end(&mut part).await?;
        Ok((!part.is_empty()).then_some((part, reader)))
    })
}

impl Archive for Bucket {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(download) = self.download(key).await? else { return Ok(None) };
        Ok(Some(download.try_collect::<Vec<Bytes>>().await?.concat()))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        let request = self.client.put_object().bucket(&self.name).key(key).body(bytes.into());
        request.send().boxed().await.with_context(|| format!("writing {}", self.url(key))).map(drop)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let pages =
            self.client.list_objects_v2().bucket(&self.name).prefix(prefix).into_paginator();
        let pages = pages
            .send()
            .try_collect()
            .await
            .with_context(|| format!("listing {}", self.url(prefix)))?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.contents)
            .flatten()
            .filter_map(|it| it.key)
            .collect())
    }
}
