//! Counts the behaviour log's records from a Pub/Sub push subscription into Firestore.

mod metadata;
mod rules;
mod service;

use std::{net::IpAddr, sync::Arc};

use anyhow::Result;
use clap::Parser;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

/// Counts behaviour log records that Pub/Sub pushes to it. infra/google sets these.
#[derive(Parser)]
struct Options {
    /// The project that holds the Firestore database
    #[arg(long, env = "GOHOBI_PROJECT")]
    project: String,
    #[arg(long, env = "GOHOBI_DATABASE", default_value = "(default)")]
    database: String,
    /// The stack's CountingRulesUrl output
    #[arg(long, env = "GOHOBI_RULES_URL")]
    rules_url: String,
    /// How long the rules may be used before they are fetched again
    #[arg(long, env = "GOHOBI_RULES_CACHE_SECONDS", default_value_t = 10)]
    rules_cache_seconds: u64,
    /// The service account that the subscription pushes as
    #[arg(long, env = "GOHOBI_PUSH_ACCOUNT")]
    push_account: String,
    /// The audience of its tokens
    #[arg(long, env = "GOHOBI_PUSH_AUDIENCE")]
    push_audience: String,
    /// projects/PROJECT/topics/TOPIC
    #[arg(long, env = "GOHOBI_DEAD_LETTER_TOPIC")]
    dead_letter_topic: String,
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    #[arg(long, env = "PORT", default_value_t = 8080)]
    port: u16,
    /// Where this service gets its own tokens
    #[arg(long, env = "GOHOBI_METADATA_URL")]
    metadata_url: String,
    /// Another address for the keys that Google signs with
    #[arg(long)]
    keys_url: Option<String>,
    /// Another address for Firestore, such as an emulator's
    #[arg(long)]
    firestore_endpoint: Option<String>,
    /// Another address for Pub/Sub
    #[arg(long)]
    pubsub_endpoint: Option<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    tracing_subscriber::fmt().json().flatten_event(true).init();
    let mut terminated = signal(SignalKind::terminate())?;
    let listener = TcpListener::bind((options.host, options.port)).await?;
    let service = Arc::new(service::Service::new(options)?);
    tracing::info!(address = %listener.local_addr()?, "listening");
    let stop = async move { terminated.recv().await.unwrap_or_default() };
    Ok(axum::serve(listener, service.router()).with_graceful_shutdown(stop).await?)
}
