//! A whole Gohobi on this machine: the real template and binaries, on an AWS emulator.

pub mod app;
mod cli;
mod emulator;
pub mod graphiql;
pub mod logs;
pub mod permissions;
pub mod proxy;
pub mod pushes;
pub mod servers;
mod stack;

use std::{
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use cli::Output;
pub use stack::Stack;

/// The app that the mock ad networks report on.
pub const APP: &str = "com.example.app";

/// Generous, because a loaded machine must not fail a test. A passing test never waits it out.
const PATIENCE: Duration = Duration::from_secs(240);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in the workspace")
}

/// Where `cargo build --workspace` left `gohobi` and the functions.
pub fn binaries() -> PathBuf {
    let program = env::current_exe().expect("a program knows its path");
    let folder = program.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
    folder.expect("a program is in a folder").to_owned()
}

/// The sample event of a function, from `events/`.
pub fn sample_event(function: &str) -> serde_json::Value {
    let path = repository().join(format!("events/{function}.json"));
    serde_json::from_slice(&std::fs::read(path).expect("a sample event")).expect("JSON")
}

/// The size of a test that can be run larger: `GOHOBI_SCALE`, or `usual`.
pub fn scale(usual: usize) -> usize {
    env::var("GOHOBI_SCALE").map_or(usual, |size| size.parse().expect("GOHOBI_SCALE is a number"))
}

/// Polls until `look` finds what the test is waiting for.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(pause).await;
        pause = (pause * 3 / 2).min(Duration::from_secs(1));
    }
}
