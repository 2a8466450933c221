//! Rewards on DynamoDB, S3, SQS and Step Functions.

mod bucket;
mod callbacks;
mod items;
mod ledger;
mod workflow;

use anyhow::Result;
use rewards::{PointsMessage, PointsQueue};

pub use bucket::Bucket;
pub use callbacks::CallbacksTable;
pub use ledger::WalletsTable;
pub use workflow::{Execution, Workflow};

use crate::sqs::Queue;

impl PointsQueue for Queue {
    async fn send(&self, message: &PointsMessage) -> Result<()> {
        Queue::send(self, message).await
    }
}
