//! `make demo`: deploys the stack on the emulator, plays a day and prints what happened.

mod events;
mod missions;
mod rewards;

use e2e::{Stack, app::App};

#[tokio::main]
async fn main() {
    let stack = Stack::deploy_named("gohobi-demo", &[]).await;
    println!("Deployed infra/template.yaml on the emulator as {}.", stack.aws.name());
    rewards::play(&stack).await;
    let app = App::of(&stack).await;
    stack.push_config(&app.issuer.config()).await;
    missions::play(&stack, &app).await;
    events::play(&stack).await;
}
