//! S3's operations, by path. Keys are taken to need no escaping in XML.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound::{Excluded, Unbounded},
};

use anyhow::{Result, bail};
use axum::{
    body::Bytes,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};

use crate::Bill;

const KEYS_PER_PAGE: usize = 1000;

#[derive(Default)]
pub struct S3 {
    /// By `bucket/key`.
    objects: BTreeMap<String, Bytes>,
    uploads: HashMap<String, BTreeMap<u32, Bytes>>,
}

impl S3 {
    pub fn answer(
        &mut self,
        method: &Method,
        path: &str,
        query: &HashMap<String, String>,
        body: Bytes,
        bill: &mut Bill,
    ) -> Result<Response> {
        let is_read = method == Method::GET && !query.contains_key("list-type");
        bill.add(if is_read { "S3 reads" } else { "S3 writes and lists" }, 1.0);
        let xml = match (method.as_str(), query.get("partNumber")) {
            _ if is_read => return Ok(self.get(path)),
            ("GET", _) => self.list(path.trim_end_matches('/'), query),
            ("PUT", None) => {
                self.objects.insert(path.to_owned(), body);
                String::new()
            }
            ("PUT", Some(number)) => {
                self.uploads.entry(path.to_owned()).or_default().insert(number.parse()?, body);
                String::new()
            }
            ("POST", _) if query.contains_key("uploads") => {
                element("InitiateMultipartUploadResult", &element("UploadId", "1"))
            }
            ("POST", _) => {
                let parts = self.uploads.remove(path).unwrap_or_default();
                let parts: Vec<_> = parts.into_values().collect();
                self.objects.insert(path.to_owned(), parts.concat().into());
                element("CompleteMultipartUploadResult", &element("ETag", "1"))
            }
            _ => bail!("{method} is not supported"),
        };
        Ok(xml.into_response())
    }

    fn get(&self, path: &str) -> Response {
        let missing = (StatusCode::NOT_FOUND, element("Error", &element("Code", "NoSuchKey")));
        self.objects.get(path).cloned().ok_or(missing).into_response()
    }

    fn list(&self, bucket: &str, query: &HashMap<String, String>) -> String {
        let prefix = format!("{bucket}/{}", query.get("prefix").map_or("", String::as_str));
        let after = query.get("continuation-token").unwrap_or(&prefix);
        let paths = self.objects.range::<String, _>((Excluded(after), Unbounded)).map(|it| it.0);
        let page: Vec<_> =
            paths.take_while(|path| path.starts_with(&prefix)).take(KEYS_PER_PAGE).collect();
        let entry =
            |path: &&String| element("Contents", &element("Key", &path[bucket.len() + 1..]));
        let mut xml: String = page.iter().map(entry).collect();
        if let Some(last) = page.get(KEYS_PER_PAGE - 1) {
            xml += &(element("IsTruncated", "true") + &element("NextContinuationToken", last));
        }
        element("ListBucketResult", &xml)
    }
}

fn element(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}
