//! Stands between the functions and the emulator. It records every AWS call, and can make one go
//! wrong in the ways that AWS does and emulators do not.

mod call;
mod fault;

use std::sync::{Arc, Mutex, OnceLock};

use axum::{
    Router,
    body::{Bytes, to_bytes},
    extract::{Request, State},
    http::{header, request::Parts},
    response::Response,
    serve::ListenerExt,
};
use tokio::net::TcpListener;

pub use call::Call;
pub use fault::Fault;

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct Proxy(Arc<Inner>);

struct Inner {
    url: String,
    upstream: OnceLock<String>,
    client: reqwest::Client,
    calls: Mutex<Option<Vec<Call>>>,
    rule: Mutex<Option<Rule>>,
}

impl Proxy {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let proxy = Self(Arc::new(Inner {
            url: format!("http://{}", listener.local_addr().expect("bound")),
            upstream: OnceLock::new(),
            client: reqwest::Client::builder().no_proxy().build().expect("a client"),
            calls: Mutex::new(Some(Vec::new())),
            rule: Mutex::default(),
        }));
        let router = Router::new().fallback(relay).with_state(proxy.clone());
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        tokio::spawn(async { axum::serve(listener, router).await });
        proxy
    }

    pub fn url(&self) -> String {
        self.0.url.clone()
    }

    pub(crate) fn forward_to(&self, endpoint: &str) {
        self.0.upstream.get_or_init(|| endpoint.to_owned());
    }

    /// Every call so far, in the order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.0.calls.lock().unwrap().clone().unwrap_or_default()
    }

    /// For a stack that stays up, whose record would grow without end.
    pub fn stop_recording(&self) {
        *self.0.calls.lock().unwrap() = None;
    }

    /// From now on `rule` decides what goes wrong with each call.
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.0.rule.lock().unwrap() = Some(Box::new(rule));
    }

    /// Fails about one call in `one_in`, in a way that AWS could fail that call.
    pub fn inject_at_random(&self, one_in: u32, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        self.inject(move |call| {
            (random.u32(..one_in) == 0).then(|| random.choice(Fault::possible_for(call)))?
        });
    }

    pub fn heal(&self) {
        *self.0.rule.lock().unwrap() = None;
    }

    async fn forward(&self, request: &Parts, body: Bytes) -> Response<Bytes> {
        let url =
            format!("{}{}", self.0.upstream.get().expect("set before deploying"), request.uri);
        let mut headers = request.headers.clone();
        for name in [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING] {
            headers.remove(name);
        }
        let reply = self.0.client.request(request.method.clone(), url).headers(headers).body(body);
        let Ok(reply) = reply.send().await else { return fault::server_error() };
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        let Ok(body) = reply.bytes().await else { return fault::server_error() };
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}

async fn relay(State(proxy): State<Proxy>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return fault::server_error().map(Into::into);
    };
    let mut call = Call::read(&request, &body);
    call.fault = proxy.0.rule.lock().unwrap().as_mut().and_then(|rule| rule(&call));
    if let Some(calls) = &mut *proxy.0.calls.lock().unwrap() {
        calls.push(call.clone());
    }
    match call.fault {
        Some(fault) => fault.play(&call, body, |body| proxy.forward(&request, body)).await,
        None => proxy.forward(&request, body).await.map(Into::into),
    }
}
