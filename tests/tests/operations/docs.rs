//! The commands in the manual work as they are written.

use std::{fs, path::Path, process::Command};

use e2e::{Stack, binaries, pushes::Pushes, repository};
use mocks::reports::ReportServer;

/// The lines of a page's `sh` blocks.
fn commands(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks
        .flat_map(str::lines)
        .map(|line| line.trim().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}

/// Runs the README and then each page, in this order, on one stack that is set up as `make up`'s.
/// A line must exit 0, or as its `# exits N` says.
#[tokio::test]
async fn every_command_in_the_manual_runs() {
    let (stack, ads) =
        (Stack::deploy_named("gohobi", &[]).await, ReportServer::start().await.unwrap());
    let pushes = Pushes::start(&stack, Default::default()).await;
    let config = stack.max_source("android", &ads).await + &pushes.config("");
    stack.push_config(&format!("{config}\n# An earlier version.\n")).await;
    stack.push_config(&config).await;
    fs::create_dir_all(stack.folder().join("examples/files")).unwrap();
    for sample in fs::read_dir(repository().join("examples/files")).unwrap().map(Result::unwrap) {
        fs::copy(sample.path(), stack.folder().join("examples/files").join(sample.file_name()))
            .unwrap();
    }

    let mut pages: Vec<_> =
        fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path()).collect();
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    // The runbook decides on the day that the support page shows waiting.
    pages.sort_by_key(|page| (page.ends_with("runbook.md"), page.clone()));
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        binaries().display(),
        repository().join(".local/venv/bin").display()
    );
    let mut printed = String::new();
    for line in
        [repository().join("README.md")].iter().chain(&pages).flat_map(|page| commands(page))
    {
        match line.split(' ').next().unwrap() {
            // These set up what this test has, or need an AWS account. Their targets must exist.
            "make" => {
                let target = line.split(' ').nth(1).unwrap();
                let tried = Command::new("make")
                    .args(["--dry-run", target])
                    .current_dir(repository())
                    .output();
                assert!(tried.unwrap().status.success(), "{line}");
            }
            "." => {}
            _ => {
                let exit = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
                let mut shell = stack.command("/bin/sh");
                shell.env("PATH", &path).env("USER", "support").env("HOME", stack.folder());
                let ran = shell.args(["-c", &line]).output().await.unwrap();
                assert_eq!(
                    ran.status.code(),
                    Some(exit),
                    "{line}\n{}",
                    String::from_utf8_lossy(&ran.stderr)
                );
                printed += &String::from_utf8_lossy(&ran.stdout);
            }
        }
    }

    let support = fs::read_to_string(repository().join("docs/support.md")).unwrap();
    for shown in support.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
        let rewards = shown.split_once("\n\n").unwrap().1;
        assert!(
            printed.contains(rewards),
            "the support page shows\n{shown}\nbut this was printed:\n{printed}"
        );
    }
}
