//! A fast stand-in for AWS. It stores, checks conditions, pages, and counts what would be billed.
//! It prints its address, and serves until its standard input closes.

mod dynamo;
mod expression;
mod s3;
mod sqs;
mod table;
mod workflow;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{any, post},
    serve::ListenerExt,
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::sleep};

#[derive(Default)]
struct Aws {
    services: Mutex<Services>,
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Services {
    dynamo: dynamo::Dynamo,
    s3: s3::S3,
    sqs: sqs::Sqs,
    bill: Bill,
    /// Added to each call to DynamoDB or SQS.
    latency: Duration,
    one_call_at_a_time: bool,
}

/// Requests and capacity units, by name.
#[derive(Default)]
struct Bill(BTreeMap<String, f64>);

impl Bill {
    fn add(&mut self, name: &str, amount: f64) {
        *self.0.entry(name.to_owned()).or_default() += amount;
    }
}

impl Aws {
    fn services(&self) -> MutexGuard<'_, Services> {
        self.services.lock().expect("no request panics")
    }

    async fn travel(&self) {
        let (latency, in_turn) = {
            let services = self.services();
            (services.latency, services.one_call_at_a_time)
        };
        let _turn = if in_turn { Some(self.turn.lock().await) } else { None };
        if !latency.is_zero() {
            sleep(latency).await;
        }
    }

    async fn answer(&self, headers: &HeaderMap, body: &[u8]) -> Result<Response> {
        let target = headers.get("x-amz-target").context("no target")?.to_str()?;
        let (service, operation) = target.split_once('.').context("no operation")?;
        if service.starts_with("DynamoDB") || service == "AmazonSQS" {
            self.travel().await;
        }
        let request: Value = serde_json::from_slice(body)?;
        let services = &mut *self.services();
        let Services { dynamo, sqs, bill, .. } = services;
        match (service, operation) {
            ("Bench", "TakeBill") => Ok(Json(std::mem::take(&mut bill.0)).into_response()),
            ("Bench", "SetLatency") => {
                services.latency = Duration::from_millis(request["ms"].as_u64().context("no ms")?);
                services.one_call_at_a_time = request["one_call_at_a_time"] == true;
                Ok("{}".into_response())
            }
            ("AmazonSQS", _) => {
                bill.add("SQS requests", 1.0);
                Ok(Json(sqs.answer(operation, &request)?).into_response())
            }
            ("AWSStepFunctions", _) => {
                Ok(Json(workflow::answer(operation, &request, sqs)?).into_response())
            }
            _ => {
                bill.add("DynamoDB calls", 1.0);
                dynamo.answer(operation, &request, bill)
            }
        }
    }
}

async fn json_call(State(aws): State<Arc<Aws>>, headers: HeaderMap, body: Bytes) -> Response {
    aws.answer(&headers, &body).await.unwrap_or_else(unsupported)
}

async fn s3_call(
    State(aws): State<Arc<Aws>>,
    method: Method,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let Services { s3, bill, .. } = &mut *aws.services();
    s3.answer(&method, &path, &query, body, bill).unwrap_or_else(unsupported)
}

/// Plays the functions that cumulative missions ask for a user's count.
async fn count_call(State(aws): State<Arc<Aws>>) -> Json<Value> {
    aws.services().bill.add("count invocations", 1.0);
    Json(json!({ "count": 3 }))
}

fn unsupported(error: anyhow::Error) -> Response {
    eprintln!("the stand-in refused a request: {error:#}");
    refusal(json!({ "__type": "ValidationException", "message": error.to_string() }))
}

fn refusal(error: Value) -> Response {
    (StatusCode::BAD_REQUEST, Json(error)).into_response()
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let router = Router::new()
        .route("/", post(json_call))
        .route("/{*path}", any(s3_call))
        .route("/2015-03-31/functions/{name}/invocations", post(count_call))
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::default());
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    std::thread::spawn(|| {
        io::stdin().lines().for_each(drop);
        std::process::exit(0);
    });
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    Ok(axum::serve(listener, router).await?)
}
