//! AdMob's signed callback: a genuine one is a view.

use ad_networks::admob::{Callback, Verifier};
use anyhow::Result;
use aws::rewards::CallbacksTable;
use aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use functions::{Function, serve};
use jiff::Timestamp;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let verifier = Verifier::new(ad_networks::Client::new()?);
    let callbacks = CallbacksTable::new(&function.stack);
    serve(async |request: ApiGatewayV2httpRequest, _| {
        let (live, query) = (function.live().await?, request.raw_query_string.unwrap_or_default());
        let (status, outcome) =
            match verifier.verify(&live.config.sources, &query, Timestamp::now()).await? {
                Callback::Genuine { source, user, time, transaction_id } => {
                    callbacks.record(&source, user, time, &transaction_id).await?;
                    (200, "recorded")
                }
                // Google sends again on anything but 200.
                Callback::Anonymous => (200, "no user id"),
                Callback::ConsoleTest => (200, "console test"),
                Callback::Foreign => (200, "foreign ad unit"),
                Callback::Forged => (403, "bad signature"),
            };
        tracing::info!(outcome, "callback");
        Ok(json!({ "statusCode": status, "body": outcome }))
    })
    .await
}
