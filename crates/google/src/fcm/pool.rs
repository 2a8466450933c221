use std::{sync::OnceLock, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Client, redirect};
use tokio::sync::{Semaphore, SemaphorePermit};

/// What FCM allows on one connection.
const STREAMS: usize = 100;
/// Enough for the 5,000 people that one invocation can have in hand.
const CONNECTIONS: usize = 50;
/// Google's own SDKs wait this long, since giving up sooner caused duplicates.
const TIMEOUT: Duration = Duration::from_secs(15);

/// HTTP/2 connections, each opened only when those before it are full.
pub(super) struct Pool {
    free: Semaphore,
    connections: Vec<(Semaphore, OnceLock<Client>)>,
}

/// The right to one request at a time on one connection.
pub(super) struct Stream<'a> {
    pub client: &'a Client,
    // Dropped in this order, so whoever is let into the pool finds a connection with room.
    _on_connection: SemaphorePermit<'a>,
    _in_pool: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new() -> Self {
        let connections = (0..CONNECTIONS).map(|_| (Semaphore::new(STREAMS), OnceLock::new()));
        Self { free: Semaphore::new(CONNECTIONS * STREAMS), connections: connections.collect() }
    }

    pub async fn stream(&self) -> Result<Stream<'_>> {
        let in_pool = self.free.acquire().await?;
        let with_room = (self.connections.iter().cycle())
            .find_map(|(streams, client)| Some((streams.try_acquire().ok()?, client)));
        let (on_connection, client) = with_room.context("the pool has no connections")?;
        let client = match client.get() {
            Some(client) => client,
            None => {
                let new = connection()?;
                client.get_or_init(|| new)
            }
        };
        Ok(Stream { client, _on_connection: on_connection, _in_pool: in_pool })
    }
}

/// A client keeps one HTTP/2 connection to a host, and replaces it when it closes.
fn connection() -> reqwest::Result<Client> {
    Client::builder()
        .http2_prior_knowledge()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .timeout(TIMEOUT)
        // Lambda freezes a function between batches, and its connections die unnoticed.
        .pool_idle_timeout(Duration::from_secs(30))
        .build()
}
