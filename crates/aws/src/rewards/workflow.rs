use anyhow::{Context, Result};
use aws_sdk_sfn::{Client, error::ProvideErrorMetadata, types::ExecutionStatus};
use jiff::Timestamp;
use rewards::settlement::Request;
use serde::Serialize;

use crate::Stack;

/// The settlement state machine. A run's id is its execution's name.
pub struct Workflow {
    client: Client,
    arn: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Execution {
    pub run_id: String,
    pub status: String,
    pub started_at: Timestamp,
    pub cause: Option<String>,
}

impl Execution {
    pub fn is_running(&self) -> bool {
        self.status == ExecutionStatus::Running.as_str()
    }
}

impl Workflow {
    pub async fn find(stack: &Stack) -> Result<Self> {
        Ok(Self { client: stack.sfn().clone(), arn: stack.state_machine_arn("settlement").await? })
    }

    pub async fn start(&self, run_id: &str, request: &Request) -> Result<()> {
        let start = self.client.start_execution().state_machine_arn(&self.arn).name(run_id);
        let started = start.input(serde_json::to_string(request)?).send().await;
        started.context("starting the settlement workflow").map(drop)
    }

    pub async fn execution(&self, run_id: &str) -> Result<Execution> {
        let arn = format!("{}:{run_id}", self.arn.replacen(":stateMachine:", ":execution:", 1));
        let found = self.client.describe_execution().execution_arn(arn).send().await?;
        Ok(Execution {
            run_id: run_id.to_owned(),
            status: found.status.to_string(),
            started_at: Timestamp::from_second(found.start_date.secs())?,
            cause: found.cause.or(found.error),
        })
    }

    /// The latest executions, latest first. `None` if rewards are switched off.
    pub async fn recent(&self, most: i32) -> Result<Option<Vec<Execution>>> {
        let list = self.client.list_executions().state_machine_arn(&self.arn).max_results(most);
        let page = match list.send().await {
            Err(error) if error.code() == Some("StateMachineDoesNotExist") => return Ok(None),
            page => page?,
        };
        let found = page.executions.into_iter().map(|found| {
            let started_at = Timestamp::from_second(found.start_date.secs())?;
            Ok(Execution {
                run_id: found.name,
                status: found.status.to_string(),
                started_at,
                cause: None,
            })
        });
        found.collect::<Result<_>>().map(Some)
    }
}
