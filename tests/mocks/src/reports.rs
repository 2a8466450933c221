//! One server that plays AppLovin MAX, Unity LevelPlay, and the storage behind their signed links.
//! A day that has not been published is late; publishing it again revises it.

use std::{
    collections::HashMap,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    body::Body,
    extract::{Path, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use bytes::Bytes;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::{net::TcpListener, task::JoinHandle};

use crate::{levelplay, max};

/// Every link carries this, so a test can look for it where no link may be.
pub const LINK_SIGNATURE: &str = "dummy-link-signature";

/// One ad shown to one user.
#[derive(Debug, Clone)]
pub struct Impression {
    pub user: String,
    pub at: Timestamp,
    pub rewarded: bool,
}

impl Impression {
    pub const REWARDED_AD_UNIT: &str = "4f1c9a7be2d35a60";
    pub const BANNER_AD_UNIT: &str = "b07d52e8c1a94f33";

    pub fn rewarded(user: impl ToString, at: Timestamp) -> Self {
        Self { user: user.to_string(), at, rewarded: true }
    }

    pub fn banner(user: impl ToString, at: Timestamp) -> Self {
        Self { rewarded: false, ..Self::rewarded(user, at) }
    }

    /// The user as a CSV cell.
    pub(crate) fn user_cell(&self) -> String {
        match self.user.contains([',', '"', '\n', '\r']) {
            true => format!("\"{}\"", self.user.replace('"', "\"\"")),
            false => self.user.clone(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The API answers that the day is not there, though it is.
    Late,
    /// The API answers 503.
    ApiDown,
    /// Storage answers 503.
    StorageDown,
    /// Every link handed out so far expires, just as one is used.
    ExpiredLink,
    /// The connection breaks after so many bytes of the reply.
    CutAfter(usize),
    /// Storage sends the whole file although a part was asked for.
    IgnoreRange,
}

/// Stops when dropped.
pub struct ReportServer {
    pub(crate) shared: Shared,
    task: JoinHandle<()>,
}

impl ReportServer {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let shared = Shared { address: listener.local_addr()?, script: Arc::default() };
        let app = Router::new()
            .route("/files/{*path}", get(download))
            .merge(max::routes())
            .merge(levelplay::routes())
            .layer(middleware::from_fn_with_state(shared.clone(), log))
            .with_state(shared.clone());
        let task =
            tokio::spawn(async { axum::serve(listener, app).await.expect("serving never ends") });
        Ok(Self { shared, task })
    }

    /// The `endpoint` of a `max` or `levelplay` source.
    pub fn url(&self) -> String {
        format!("http://{}", self.shared.address)
    }

    /// Serves a file at `{url}/files/{path}`, for a `csv` source.
    pub fn publish_file(&self, path: &str, file: impl Into<Bytes>) {
        let mut script = self.shared.script();
        script.revisions += 1;
        let revision = script.revisions;
        script.files.insert(path.into(), (file.into(), revision));
    }

    /// The next `times` requests that `fault` applies to meet it. `usize::MAX` is as good as always.
    pub fn inject(&self, fault: Fault, times: usize) {
        self.shared.script().faults.push((fault, times));
    }

    pub fn clear_faults(&self) {
        self.shared.script().faults.clear();
    }

    /// The path and query of each request so far, followed by its `Range` if it had one.
    pub fn requests(&self) -> Vec<String> {
        self.shared.script().requests.clone()
    }

    pub(crate) fn publish_report(&self, name: String, files: Vec<Bytes>) {
        let count = files.len();
        for (index, file) in files.into_iter().enumerate() {
            self.publish_file(&format!("{name}/{index}"), file);
        }
        self.shared.script().reports.insert(name, count);
    }
}

impl Drop for ReportServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Clone)]
pub(crate) struct Shared {
    address: SocketAddr,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    /// How many files each report has.
    reports: HashMap<String, usize>,
    files: HashMap<String, (Bytes, u32)>,
    revisions: u32,
    /// Only links of this generation are valid.
    link_generation: u32,
    faults: Vec<(Fault, usize)>,
    requests: Vec<String>,
}

impl Script {
    fn meet(&mut self, applies: impl Fn(Fault) -> bool) -> Option<Fault> {
        let (fault, times) =
            self.faults.iter_mut().find(|(fault, times)| *times > 0 && applies(*fault))?;
        *times -= 1;
        Some(*fault)
    }

    fn meets(&mut self, fault: Fault) -> bool {
        self.meet(|other| other == fault).is_some()
    }

    fn signature(&self) -> String {
        format!("X-Amz-Signature={LINK_SIGNATURE}-{}", self.link_generation)
    }
}

impl Shared {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().expect("no handler panics")
    }

    /// A report's signed links, or the status that its API answers.
    pub(crate) fn links(&self, name: &str) -> Result<Vec<String>, StatusCode> {
        let mut script = self.script();
        if script.meets(Fault::ApiDown) {
            return Err(StatusCode::SERVICE_UNAVAILABLE);
        }
        let count = script.reports.get(name).copied().filter(|_| !script.meets(Fault::Late));
        let link =
            |index| format!("http://{}/files/{name}/{index}?{}", self.address, script.signature());
        Ok((0..count.ok_or(StatusCode::NOT_FOUND)?).map(link).collect())
    }
}

async fn log(State(shared): State<Shared>, request: Request, next: Next) -> Response {
    let range = range(request.headers()).map(|start| format!(" bytes={start}-"));
    shared.script().requests.push(format!("{}{}", request.uri(), range.unwrap_or_default()));
    next.run(request).await
}

fn range(headers: &HeaderMap) -> Option<usize> {
    headers
        .get(header::RANGE)?
        .to_str()
        .ok()?
        .strip_prefix("bytes=")?
        .strip_suffix('-')?
        .parse()
        .ok()
}

async fn download(
    State(shared): State<Shared>,
    Path(path): Path<String>,
    request: Request,
) -> Response {
    let mut script = shared.script();
    if script.meets(Fault::StorageDown) {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    script.link_generation += u32::from(script.meets(Fault::ExpiredLink));
    if request.uri().query().is_some_and(|query| query != script.signature()) {
        return (StatusCode::FORBIDDEN, "<Message>Request has expired</Message>").into_response();
    }
    let Some((file, revision)) = script.files.get(&path).cloned() else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let mut reply = Response::builder().header(header::ETAG, format!("\"{revision}\""));
    let mut part = file.clone();
    if let Some(start) = range(request.headers()).filter(|_| !script.meets(Fault::IgnoreRange)) {
        if start >= file.len() {
            return StatusCode::RANGE_NOT_SATISFIABLE.into_response();
        }
        let range = format!("bytes {start}-{}/{}", file.len() - 1, file.len());
        reply = reply.status(StatusCode::PARTIAL_CONTENT).header(header::CONTENT_RANGE, range);
        part = file.slice(start..);
    }
    let reply = reply.header(header::CONTENT_LENGTH, part.len());
    let body = match script.meet(|fault| matches!(fault, Fault::CutAfter(_))) {
        Some(Fault::CutAfter(length)) if length < part.len() => cut(part.slice(..length)),
        _ => Body::from(part),
    };
    reply.body(body).expect("the headers are valid")
}

fn cut(start: Bytes) -> Body {
    let failure = async {
        // Lets the server send what came before.
        tokio::task::yield_now().await;
        Err(io::Error::from(io::ErrorKind::ConnectionReset))
    };
    Body::from_stream(stream::iter([Ok(start)]).chain(stream::once(failure)))
}
