//! FCM's HTTP v1 API and Google's token endpoint, with scripted errors and a delivery log.
//! `GET /deliveries` lists what was accepted.

mod oauth;
mod reply;

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    body::{Body, to_bytes},
    http::{Request, Version, header, request::Parts},
    response::Response,
};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use reply::Reply;

pub const PROJECT: &str = "gohobi-local";
const MAX_PAYLOAD_BYTES: usize = 4_096;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub latency: Duration,
    /// Requests at once on one HTTP/2 connection.
    pub stream_limit: u32,
    /// Off for a run so long that only [`Totals`] can be kept.
    pub keep_log: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { latency: Duration::ZERO, stream_limit: 100, keep_log: true }
    }
}

/// One request to send a message.
#[derive(Debug, Clone, Serialize)]
pub struct Attempt {
    pub at: Timestamp,
    pub token: String,
    pub message: Value,
    pub status: u16,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Totals {
    pub delivered: u64,
    /// Of every delivery's token, text and data, in any order.
    pub checksum: u64,
    pub connections: u64,
    pub access_tokens: u64,
}

#[derive(Default)]
struct State {
    scripts: HashMap<String, VecDeque<Reply>>,
    outage: Option<Reply>,
    access_tokens: Vec<String>,
    log: Vec<Attempt>,
    totals: Totals,
}

#[derive(Clone)]
pub struct MockFcm {
    url: Arc<str>,
    options: Options,
    state: Arc<Mutex<State>>,
}

impl MockFcm {
    /// Serves on a loopback port for as long as the runtime lasts.
    pub async fn start(options: Options) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("bound")).into();
        let mock = Self { url, options, state: Arc::default() };
        tokio::spawn(mock.clone().accept(listener));
        mock
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A service account's key file that this mock, and nothing else, honours.
    pub fn key_file(&self) -> String {
        oauth::key_file(&self.token_url())
    }

    /// The `[notifications.fcm]` table that points a stack here.
    pub fn config(&self, secret: &str) -> String {
        let url = &self.url;
        format!(
            "[notifications.fcm]\nendpoint = '{url}'\nproject_id = '{PROJECT}'\nsecret = '{secret}'\n"
        )
    }

    /// Answers a device's next requests with these, in order.
    pub fn script(&self, token: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state().scripts.entry(token.to_owned()).or_default().extend(replies);
    }

    /// Answers every request with this, until it is set to `None`.
    pub fn set_outage(&self, reply: Option<Reply>) {
        self.state().outage = reply;
    }

    pub fn expire_access_tokens(&self) {
        self.state().access_tokens.clear();
    }

    /// In order of arrival.
    pub fn attempts(&self) -> Vec<Attempt> {
        self.state().log.clone()
    }

    pub fn deliveries(&self) -> Vec<Attempt> {
        self.attempts().into_iter().filter(|attempt| attempt.status == 200).collect()
    }

    pub fn totals(&self) -> Totals {
        self.state().totals
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no handler panics")
    }

    fn token_url(&self) -> String {
        format!("{}/token", self.url)
    }

    async fn accept(self, listener: TcpListener) {
        while let Ok((connection, _)) = listener.accept().await {
            self.state().totals.connections += 1;
            let _ = connection.set_nodelay(true);
            let mock = self.clone();
            tokio::spawn(async move {
                let mut server = auto::Builder::new(TokioExecutor::new());
                server.http2().max_concurrent_streams(mock.options.stream_limit);
                let service = service_fn(|request| mock.clone().serve(request));
                let _ = server.serve_connection(TokioIo::new(connection), service).await;
            });
        }
    }

    async fn serve(self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (request, body) = request.into_parts();
        let body = to_bytes(Body::new(body), 1 << 20).await.unwrap_or_default();
        let reply = match request.uri.path() {
            "/token" => self.issue_access_token(&body),
            "/deliveries" => Reply::json(200, &json!(self.deliveries())),
            "/totals" => Reply::json(200, &json!(self.totals())),
            _ => {
                let reply = self.send(&request, serde_json::from_slice(&body).unwrap_or_default());
                tokio::time::sleep(self.options.latency).await;
                reply
            }
        };
        Ok(reply.into_response())
    }

    fn issue_access_token(&self, form: &[u8]) -> Reply {
        if oauth::verify(form, &self.token_url()).is_none() {
            return Reply::json(400, &json!({ "error": "invalid_grant" }));
        }
        let token = format!("ya29.mock-{:016x}", fastrand::u64(..));
        let mut state = self.state();
        state.access_tokens.push(token.clone());
        state.totals.access_tokens += 1;
        let grant = json!({ "access_token": token, "expires_in": 3_599, "token_type": "Bearer" });
        Reply::json(200, &grant)
    }

    fn send(&self, request: &Parts, mut body: Value) -> Reply {
        let message = body.get_mut("message").map(Value::take).unwrap_or_default();
        let token = message["token"].as_str().or(message["fid"].as_str()).unwrap_or_default();
        let mut state = self.state();
        let bearer = request.headers.get(header::AUTHORIZATION);
        let bearer = bearer.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let reply = if request.version != Version::HTTP_2 {
            Reply::html(505)
        } else if !state.access_tokens.iter().any(|issued| Some(issued.as_str()) == bearer) {
            Reply::access_token_expired()
        } else if request.uri.path() != format!("/v1/projects/{PROJECT}/messages:send") {
            Reply::error(403, "PERMISSION_DENIED")
        } else {
            (state.outage.clone())
                .or_else(|| state.scripts.get_mut(token)?.pop_front())
                .unwrap_or_else(|| judge(&message))
        };
        if body["validate_only"] == true {
            return reply;
        }
        if reply.status == 200 {
            let content = (token, &message["notification"], &message["data"]);
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(content);
            state.totals.checksum = state.totals.checksum.wrapping_add(hash);
            state.totals.delivered += 1;
        }
        if self.options.keep_log {
            let (at, token) = (Timestamp::now(), token.to_owned());
            state.log.push(Attempt { at, token, message, status: reply.status });
        }
        reply
    }
}

/// FCM's own checks of a message.
fn judge(message: &Value) -> Reply {
    let targets = ["token", "fid", "topic", "condition"].map(|target| message.get(target));
    let payload = || ["notification", "data"].into_iter().filter_map(|it| message[it].as_object());
    let bytes = |(key, value): (&String, &Value)| Some(key.len() + value.as_str()?.len());
    match payload().flatten().map(bytes).sum::<Option<usize>>() {
        None => Reply::error(400, "INVALID_ARGUMENT").violating("message.data[0].value"),
        Some(bytes) if bytes > MAX_PAYLOAD_BYTES || targets.iter().flatten().count() != 1 => {
            Reply::fcm_error(400, "INVALID_ARGUMENT")
        }
        Some(_) => Reply::accepted(),
    }
}
