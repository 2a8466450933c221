//! GraphiQL for the local stack.

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, header},
    response::Html,
    routing::get,
};
use tokio::net::TcpListener;

/// Serves a page that is signed in with `token`, and gives its address.
pub async fn serve(api_url: &str, token: &str) -> String {
    let page = Html(include_str!("graphiql.html").replace("USER_TOKEN", token));
    let (api_url, client) = (api_url.to_owned(), reqwest::Client::builder().no_proxy().build());
    let client = client.expect("a client");
    // The emulator leaves out the CORS headers that API Gateway adds, so queries come this way.
    let relay = move |mut headers: HeaderMap, body: Bytes| async move {
        headers.remove(header::HOST);
        headers.remove(header::ACCEPT_ENCODING);
        let reply = client.post(api_url).headers(headers).body(body).send().await;
        let reply = reply.expect("the emulator answers");
        (reply.status(), reply.bytes().await.unwrap_or_default())
    };
    let router = Router::new().route("/", get(page).post(relay));
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let address = format!("http://{}", listener.local_addr().expect("bound"));
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}
