//! The GraphQL API, behind the HTTP API's routes.

use anyhow::Result;
use aws::control::Activity;
use functions::{Function, serve, setting};
use graphql::{Api, Live};
use jiff::Timestamp;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (bucket, rewards_are_on) = (setting("GOHOBI_BUCKET")?, setting("GOHOBI_REWARDS")? == "on");
    let api = Api::new(&function.stack, &function.calendar, &bucket, rewards_are_on);
    serve(async |request, _| {
        let live = function.live().await.map(|live| Live {
            config: live.config.clone(),
            conversion_is_paused: live.paused.contains(&Activity::Conversion),
        });
        Ok(api.answer(request, live, Timestamp::now()).await)
    })
    .await
}
