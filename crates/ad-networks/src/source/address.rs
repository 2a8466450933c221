use std::net::IpAddr;

use jiff::civil::Date;
use reqwest::Url;

/// Where a `csv` source's file is, with placeholders for its UTC day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address(String);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct S3Object {
    pub bucket: String,
    pub key: String,
}

impl Address {
    pub(crate) fn new(template: String) -> Result<Self, &'static str> {
        let address = Self(template);
        let day = Date::constant(2026, 1, 1);
        let sample = address.on(day);
        let others =
            [Date::constant(2027, 1, 1), Date::constant(2026, 2, 1), Date::constant(2026, 1, 2)];
        if sample.contains(['{', '}']) || others.iter().any(|&other| address.on(other) == sample) {
            return Err(
                "`url` needs `{date}`, or `{yyyy}`, `{mm}` and `{dd}`, and no other placeholder",
            );
        }
        if address.s3_object(day).is_none() && private_url(&sample).is_none() {
            return Err("`url` is s3://bucket/key or an https:// address");
        }
        Ok(address)
    }

    pub(crate) fn on(&self, day: Date) -> String {
        [("{date}", "%F"), ("{yyyy}", "%Y"), ("{mm}", "%m"), ("{dd}", "%d")]
            .iter()
            .fold(self.0.clone(), |text, (name, part)| {
                text.replace(name, &day.strftime(part).to_string())
            })
    }

    pub(crate) fn s3_object(&self, day: Date) -> Option<S3Object> {
        let address = self.on(day);
        let (bucket, key) = address.strip_prefix("s3://")?.split_once('/')?;
        (!bucket.is_empty() && !key.is_empty())
            .then(|| S3Object { bucket: bucket.into(), key: key.into() })
    }
}

/// `text` as an address that nobody can listen in on: HTTPS, or HTTP within this machine.
pub(crate) fn private_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let host = url.host_str()?.trim_matches(['[', ']']);
    let is_loopback =
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    (url.scheme() == "https" || url.scheme() == "http" && is_loopback).then_some(url)
}
