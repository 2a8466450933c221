//! Real database servers, and Google's emulators, each for as long as a test holds it.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    thread,
};

use tokio::task::spawn_blocking;

use crate::repository;

const NOT_INSTALLED: i32 = 3;

/// `local/servers.py`, which stops its server when its stdin closes, however this process ends.
pub struct Server {
    pub url: String,
    script: Child,
}

impl Server {
    /// `postgres` or `mysql`. It is installed if need be.
    pub async fn database(name: &'static str) -> Self {
        Self::start(name).await.expect("databases are never left out")
    }

    /// `firestore` or `pubsub`. Without it, says that the running test is left out.
    pub async fn google(name: &'static str) -> Option<Self> {
        let server = Self::start(name).await;
        if server.is_none() {
            left_out(&format!("Google's {name} emulator"));
        }
        server
    }

    async fn start(name: &'static str) -> Option<Self> {
        let start = move || {
            let mut script = Command::new(repository().join(".local/venv/bin/python"))
                .arg(repository().join("tests/local/servers.py"))
                .arg(name)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .expect("`make tools` has been run");
            match BufReader::new(script.stdout.take().expect("piped")).lines().next() {
                Some(url) => Some(Self { url: url.expect("an address"), script }),
                None => {
                    let code = script.wait().expect("it was started").code();
                    assert_eq!(code, Some(NOT_INSTALLED), "{name} failed, and said why above");
                    None
                }
            }
        };
        spawn_blocking(start).await.expect("the server starts")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // `wait` closes stdin first.
        let _ = self.script.wait();
    }
}

/// Says that the running test lacks a tool. With `GOHOBI_REQUIRE_EMULATORS=1`, fails it instead.
pub fn left_out(tool: &str) {
    assert!(env::var("GOHOBI_REQUIRE_EMULATORS").as_deref() != Ok("1"), "{tool} was not found");
    let test = thread::current().name().unwrap_or("a test").to_owned();
    // Not `eprintln!`, which a passing test's harness would swallow.
    writeln!(io::stderr(), "LEFT OUT: {test}: {tool} was not found").expect("stderr is open");
}
