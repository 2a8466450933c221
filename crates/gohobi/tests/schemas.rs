//! What the command line says of itself.

use std::{fs, path::Path, process::Command};

fn gohobi(arguments: &[&str]) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_gohobi")).env_clear().args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_committed_schemas_are_the_codes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    for name in aws::sqs::QUEUES.into_iter().chain(["config"]) {
        let committed = fs::read_to_string(folder.join(format!("{name}.json"))).unwrap_or_default();
        assert!(
            committed == gohobi(&["schema", name]),
            "run: gohobi schema {name} > schemas/{name}.json"
        );
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(gohobi(&["completions", shell]).contains("dead-letters"));
    }
}
