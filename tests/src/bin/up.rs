//! `make up`: keeps a local stack running until it is told to stop, and writes `.local/env`.

use anyhow::Result;
use e2e::{Stack, binaries, repository};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> Result<()> {
    let mut terminated = signal(SignalKind::terminate())?;
    let stack = Stack::deploy_named("gohobi", &[]).await;
    stack.proxy.stop_recording();
    let variables = stack.environment();

    let mut script = String::from("unset AWS_PROFILE AWS_SESSION_TOKEN\n");
    script.extend(variables.iter().map(|(name, value)| format!("export {name}='{value}'\n")));
    script += &format!("export PATH='{}':\"$PATH\"\n", binaries().display());
    // `make up` waits for this file, so it must appear whole.
    let (draft, env) = (repository().join(".local/env.new"), repository().join(".local/env"));
    std::fs::write(&draft, script)?;
    std::fs::rename(draft, &env)?;

    terminated.recv().await;
    drop(stack);
    Ok(std::fs::remove_file(env)?)
}
