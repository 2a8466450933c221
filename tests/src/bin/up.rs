//! `make up`: keeps a local stack running until it is told to stop, and writes `.local/env`.

use anyhow::Result;
use config::Config;
use e2e::{Stack, app::App, binaries, graphiql, pushes::Pushes, repository};
use mocks::reports::ReportServer;
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> Result<()> {
    let mut terminated = signal(SignalKind::terminate())?;
    let stack = Stack::deploy_named("gohobi", &[]).await;
    stack.proxy.stop_recording();
    let app = App::of(&stack).await;
    let (ads, pushes) =
        (ReportServer::start().await?, Pushes::start(&stack, Default::default()).await);
    let mocks = [app.issuer.config(), stack.max_source("android", &ads).await, pushes.fcm_config()];
    let config =
        format!("{}\n# ---- The local stack ----\n\n{}", Config::DEFAULT_TEXT, mocks.join("\n"));
    stack.push_config(&config).await;
    std::fs::write(repository().join(".local/gohobi.toml"), config)?;

    let (api, token) = (app.url("/graphql"), app.issuer.token("42"));
    println!("API:            {api}");
    println!("User 42's JWT:  {token}");
    println!("GraphiQL:       {}", graphiql::serve(&api, &token).await);
    println!("Pushes:         {}/deliveries", pushes.fcm.url());
    println!("Configuration:  .local/gohobi.toml");
    let mut variables = stack.environment();
    variables.extend([
        ("GOHOBI_API_URL", api),
        ("GOHOBI_TOKEN", token),
        ("GOHOBI_BACK_END_API_URL", app.url("/backend/graphql")),
        ("GOHOBI_CLAIMS_QUEUE_URL", stack.output("ClaimsQueueUrl")),
        ("GOHOBI_BEHAVIOUR_QUEUE_URL", stack.output("BehaviourQueueUrl")),
    ]);

    let mut script = String::from("unset AWS_PROFILE AWS_SESSION_TOKEN\n");
    script.extend(variables.iter().map(|(name, value)| format!("export {name}='{value}'\n")));
    script += &format!("export PATH='{}':\"$PATH\"\n", binaries().display());
    // `make up` waits for this file, so it must appear whole.
    let (draft, env) = (repository().join(".local/env.new"), repository().join(".local/env"));
    std::fs::write(&draft, script)?;
    std::fs::rename(draft, &env)?;

    terminated.recv().await;
    drop((app, pushes));
    drop(stack);
    Ok(std::fs::remove_file(env)?)
}
