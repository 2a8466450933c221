//! The directory queue: users, devices, friendships and blocks.

use anyhow::Result;
use aws::{
    notifications::{DIRECTORY_QUEUE, PushStore},
    sqs::Handled,
};
use functions::{Function, serve};
use jiff::Timestamp;
use notifications::{DirectoryRecord, apply_record};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Function { stack, .. } = Function::start(env!("CARGO_BIN_NAME")).await?;
    let (queue, store) = (stack.queue(DIRECTORY_QUEUE), PushStore::new(&stack));
    let apply = async |record: DirectoryRecord| {
        if let Err(cause) = record.check_time(Timestamp::now()) {
            return Ok(Handled::Refused(cause.into()));
        }
        apply_record(&store, &record).await.map(|()| Handled::Done)
    };
    serve(async |event, _| queue.consume(event, &apply).await).await
}
