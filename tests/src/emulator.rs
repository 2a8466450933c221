use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::Value;

use crate::{binaries, repository};

/// `local/stack.py`, which stops its emulator when its stdin closes, however this process ends.
pub(crate) struct Emulator {
    script: Child,
    replies: BufReader<ChildStdout>,
}

impl Emulator {
    /// Also gives the emulator's address.
    pub fn start(stack: &str, function_endpoint: &str, log: &Path) -> (Self, String) {
        let mut script = Command::new(repository().join(".local/venv/bin/python"))
            .arg(repository().join("tests/local/stack.py"))
            .args(["--name", stack, "--function-endpoint", function_endpoint])
            .args([Path::new("--template"), &repository().join("infra/template.yaml")])
            .args([Path::new("--binaries"), &binaries(), Path::new("--log"), log])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the emulator is installed: `make tools` does that");
        let replies = BufReader::new(script.stdout.take().expect("piped"));
        let mut emulator = Self { script, replies };
        let endpoint = emulator.reply()["endpoint"].as_str().expect("an address").to_owned();
        (emulator, endpoint)
    }

    pub fn ask(&mut self, request: &Value) -> Value {
        writeln!(self.script.stdin.as_ref().expect("piped"), "{request}").expect("it is running");
        self.reply()
    }

    fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).expect("it is running");
        serde_json::from_str(&line).expect("the emulator failed, and said why above")
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // `wait` closes stdin first.
        let _ = self.script.wait();
    }
}
