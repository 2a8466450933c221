//! The Rust half of `run.py`. Each command prints one line of JSON.
//!
//! - `mock`: serves the mock FCM, at 100 ms a request, until stdin closes.
//! - `send ENDPOINT KEY_FILE COUNT`: sends through the FCM client alone.
//! - `broadcast USERS`: a whole broadcast through the real functions.
//! - `minute USERS`: its first minute, at the default limit.

mod aws;
mod broadcast;
mod lambda;

use std::{env, fs, io, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, stream};
use google::fcm::Fcm;
use jiff::Timestamp;
use mocks::fcm::{MockFcm, Options, PROJECT};
use notifications::{Delivery, Device, Event, FcmSettings, Gateway, Push, Text};
use serde_json::{Value, json};
use tokio::time::Instant;

/// Ten batches of 500: what one invocation of the sender has in hand.
const SENDS_AT_ONCE: usize = 5_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["mock"] => {
            let mock = slow_fcm().await;
            println!("{}", json!({ "url": mock.url(), "key_file": mock.key_file() }));
            tokio::task::spawn_blocking(|| io::read_to_string(io::stdin())).await??;
            json!(mock.totals())
        }
        ["send", endpoint, key_file, count] => send(endpoint, key_file, count.parse()?).await?,
        ["broadcast", users] => broadcast::whole(users.parse()?).await?,
        ["minute", users] => broadcast::first_minute(users.parse()?).await?,
        _ => bail!("run benches/pushes/run.py"),
    };
    println!("{result}");
    Ok(())
}

async fn slow_fcm() -> MockFcm {
    let latency = Duration::from_millis(100);
    MockFcm::start(Options { latency, keep_log: false, ..Options::default() }).await
}

fn event() -> Value {
    json!({
        "event_id": "market", "type": "PUBLIC", "creator_id": "aoi", "creator_name": "Aoi",
        "title": "Night market", "created_at": Timestamp::now(), "link": "app://events/market",
    })
}

/// As long as a real one.
fn token(user: &str) -> String {
    format!("{user:x>163}")
}

async fn send(endpoint: &str, key_file: &str, count: usize) -> Result<Value> {
    let settings = FcmSettings {
        endpoint: endpoint.into(),
        project_id: PROJECT.into(),
        secret: String::new(),
    };
    let fcm = Fcm::new(&settings, fs::read_to_string(key_file)?)?;
    let event: &Event = &serde_json::from_value(event())?;
    let body = r#"Aoi created "Night market". Join now!"#.into();
    let text = &Text { title: "New Event Available!".into(), body };
    let send_one = async |number: usize| {
        let token = token(&number.to_string());
        let device = &Device { token, is_fid: false, updated_at: event.created_at };
        fcm.send(Push { device, event, text, leave_by: Timestamp::MAX }).await
    };
    let started = Instant::now();
    let sends = stream::iter(0..count).map(send_one).buffer_unordered(SENDS_AT_ONCE);
    ensure!(sends.all(async |delivery| delivery == Delivery::Accepted).await, "a send failed");
    Ok(json!({ "seconds": started.elapsed().as_secs_f64() }))
}
