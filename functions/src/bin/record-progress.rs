//! Counts the behaviour log's records from SQS into DynamoDB.

use anyhow::Result;
use aws::{
    missions::{LOG_QUEUE, ProgressTable},
    sqs::Handled,
};
use functions::{Function, serve};
use jiff::Timestamp;
use missions::{CountingRules, LogRecord};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (queue, store) = (function.stack.queue(LOG_QUEUE), ProgressTable::new(&function.stack));
    serve(async |event, _| {
        let config = &function.live().await?.config;
        let rules =
            CountingRules::new(&config.missions, &config.progress.fields, &function.calendar);
        let count = async |records: Vec<LogRecord>| {
            let outcomes = missions::record(&store, &rules, &records, Timestamp::now()).await;
            Ok(outcomes.into_iter().map(|outcome| outcome.map(Handled::from)).collect())
        };
        queue.consume_together(event, count).await
    })
    .await
}
