//! The events queue: opens a job for each new event, and stops the job of one that closes.

use anyhow::Result;
use aws::{
    notifications::{EVENTS_QUEUE, PushStore},
    sqs::Handled,
};
use functions::{Function, serve};
use jiff::Timestamp;
use notifications::{EventMessage, take_event};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Function { stack, .. } = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (queue, store) = (stack.queue(EVENTS_QUEUE), PushStore::new(&stack));
    let take = async |message: EventMessage| {
        let now = Timestamp::now();
        if let Err(cause) = message.check_time(now) {
            return Ok(Handled::Refused(cause.into()));
        }
        take_event(&store, message, now).await.map(|()| Handled::Done)
    };
    serve(async |event, _| queue.consume(event, &take).await).await
}
