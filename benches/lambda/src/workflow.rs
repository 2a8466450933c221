//! Step Functions' operations. An execution is handed to the benchmark through a queue.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::sqs::Sqs;

pub fn answer(operation: &str, request: &Value, sqs: &mut Sqs) -> Result<Value> {
    Ok(match operation {
        "StartExecution" => {
            sqs.send("bench-executions", &request.to_string().into());
            json!({})
        }
        // A command learns of the end from the run's summary.
        "DescribeExecution" => json!({ "status": "RUNNING", "startDate": 0 }),
        "ListExecutions" => json!({ "executions": [] }),
        _ => bail!("{operation} is not supported"),
    })
}
