use serde_json::Value;
use tokio::process::Command;

use crate::{Stack, binaries};

/// How a run of `gohobi` ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl Stack {
    /// A program that sees this stack and no other AWS settings, in the stack's scratch folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment()).current_dir(self.folder()).kill_on_drop(true);
        command
    }

    pub async fn gohobi(&self, arguments: &[&str]) -> Output {
        let output = self.command(binaries().join("gohobi")).args(arguments).output().await;
        let output = output.expect("`cargo build --workspace` has built gohobi");
        Output {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub async fn push_config(&self, toml: &str) {
        self.gohobi(&["config", "push", &self.file("gohobi.toml", toml)]).await.exits(0);
    }
}
