//! `make demo`: deploys the stack on the emulator, plays a day and prints what happened.

mod events;

use e2e::Stack;

#[tokio::main]
async fn main() {
    let stack = Stack::deploy_named("gohobi-demo", &[]).await;
    println!("Deployed infra/template.yaml on the emulator as {}.", stack.aws.name());
    events::play(&stack).await;
}
