//! Fetching a day's files. Addresses here hold keys and signatures, and replies may repeat them, so
//! neither ever goes into an error.

mod download;
mod levelplay;
mod max;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::{ToSpan, civil::Date};
use reqwest::{RequestBuilder, Response, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;

pub use self::download::Download;
use crate::{Kind, Source, source::private_url};

/// Fetches reports over HTTPS. Clones share their connections.
#[derive(Clone)]
pub struct Client(pub(crate) reqwest::Client);

impl Client {
    pub fn new() -> Result<Self> {
        let redirects =
            redirect::Policy::custom(|attempt| match private_url(attempt.url().as_str()) {
                Some(_) if attempt.previous().len() <= 5 => attempt.follow(),
                _ => attempt.stop(),
            });
        let http = reqwest::Client::builder()
            .user_agent(concat!("gohobi/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .referer(false)
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60));
        Ok(Self(http.build()?))
    }

    /// A source's files for a UTC day, all of which are needed, or `None` if they are not there yet.
    /// `secret` is the text of the source's secret, if it names one.
    pub async fn fetch(
        &self,
        source: &Source,
        day: Date,
        secret: Option<&str>,
    ) -> Result<Option<Vec<Download>>> {
        let secret = secret.map(|text| text.trim().to_owned());
        let report = Arc::new(Report { client: self.clone(), source: source.clone(), day, secret });
        Download::start_all(report.clone()).await.with_context(|| report.describe())
    }

    /// Tries the address and the credentials on a recent day, without reading its files.
    /// Returns whether that day is published.
    pub async fn check(&self, source: &Source, today: Date, secret: Option<&str>) -> Result<bool> {
        Ok(self.fetch(source, today.saturating_sub(2.days()), secret).await?.is_some())
    }
}

/// One source's report for one day.
struct Report {
    client: Client,
    source: Source,
    day: Date,
    secret: Option<String>,
}

impl Report {
    /// Fresh links to the files; none if the day is not published.
    async fn links(&self) -> Result<Vec<Url>> {
        let links = match &self.source.kind {
            Kind::Max { endpoint, totals } => max::links(self, endpoint, *totals).await?,
            Kind::LevelPlay { endpoint, totals } => {
                levelplay::links(self, endpoint, *totals).await?
            }
            Kind::Csv { address, .. } => vec![address.on(self.day)],
            Kind::AdMob { .. } => bail!("AdMob has no reports"),
        };
        links
            .iter()
            .map(|link| private_url(link).context("a file's address is not HTTPS"))
            .collect()
    }

    fn get(&self, endpoint: &Url, path: &str) -> RequestBuilder {
        self.client.0.get(format!("{}/{path}", endpoint.as_str().trim_end_matches('/')))
    }

    fn secret(&self) -> Result<&str> {
        self.secret.as_deref().filter(|text| !text.is_empty()).context("its secret is empty")
    }

    fn describe(&self) -> String {
        format!("cannot fetch `{}` for {}", self.source.name, self.day)
    }
}

/// The pauses between tries. Settlement itself waits out anything longer.
fn pauses() -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(3).build()
}

/// Sends a request, and again while the network or the server fails.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response> {
    let mut pauses = pauses();
    loop {
        let attempt = request.try_clone().context("the secret cannot be sent as a header")?;
        let reply = attempt.send().await.map_err(reqwest::Error::without_url);
        let may_pass = reply.as_ref().map(Response::status).map_or(true, |status| {
            status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
        });
        match pauses.next().filter(|_| may_pass) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return Ok(reply?),
        }
    }
}

fn expect_success(status: StatusCode) -> Result<()> {
    match status {
        _ if status.is_success() => Ok(()),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            bail!("the credentials were refused ({status})")
        }
        _ => bail!("the server answered {status}"),
    }
}

/// A reply that should be a few lines long.
async fn read_small(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        if body.len() > 1 << 20 {
            bail!("the reply is longer than 1 MiB");
        }
    }
    Ok(body)
}

pub(crate) async fn read_json<T: DeserializeOwned>(response: Response) -> Result<T> {
    expect_success(response.status())?;
    serde_json::from_slice(&read_small(response).await?)
        .ok()
        .context("the reply is not the expected JSON")
}
