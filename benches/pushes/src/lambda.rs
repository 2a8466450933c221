//! Runs one function's binary behind a stand-in for the Lambda Runtime API.

use std::{env, fs, process::Stdio, sync::Arc};

use anyhow::{Context, Result, ensure};
use axum::{
    Router,
    extract::Path,
    http::StatusCode,
    routing::{get, post},
    serve::ListenerExt,
};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    process::{Child, Command},
    sync::{Mutex, mpsc},
};

pub const STACK: &str = "bench";

pub struct Function {
    process: Child,
    events: mpsc::Sender<String>,
    replies: mpsc::Receiver<(String, String)>,
}

/// Serves on a loopback port, and gives its address.
pub async fn serve(router: Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    tokio::spawn(async { axum::serve(listener, router).await });
    Ok(address)
}

impl Function {
    pub async fn start(name: &str, aws: &str) -> Result<Self> {
        let ((events, next), (answer, replies)) = (mpsc::channel(1), mpsc::channel(1));
        let next = Arc::new(Mutex::new(next));
        let hand_over = move || async move {
            let headers = [
                ("lambda-runtime-aws-request-id", "1"),
                ("lambda-runtime-deadline-ms", "4102444800000"),
            ];
            (headers, next.lock().await.recv().await.unwrap_or_default())
        };
        let take_back = move |Path(outcome): Path<String>, body: String| async move {
            let _ = answer.send((outcome, body)).await;
            StatusCode::ACCEPTED
        };
        let api = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(hand_over))
            .route("/2018-06-01/runtime/invocation/1/{outcome}", post(take_back));

        let process = Command::new(env::current_exe()?.with_file_name(name))
            .env_clear()
            .env("AWS_LAMBDA_RUNTIME_API", serve(api).await?)
            .env("AWS_ENDPOINT_URL", format!("http://{aws}"))
            .envs([
                ("AWS_ACCESS_KEY_ID", "test"),
                ("AWS_SECRET_ACCESS_KEY", "test"),
                ("AWS_REGION", "us-east-1"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("AWS_LAMBDA_FUNCTION_NAME", name),
                ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1024"),
                ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
                ("GOHOBI_STACK", STACK),
                ("GOHOBI_TIME_ZONE", "Asia/Tokyo"),
                ("GOHOBI_CONFIG_CACHE_SECONDS", "20"),
            ])
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self { process, events, replies })
    }

    pub async fn invoke(&mut self, event: &Value) -> Result<Value> {
        self.events.send(event.to_string()).await?;
        let (outcome, body) = tokio::select! {
            reply = self.replies.recv() => reply.context("the runtime API ended")?,
            status = self.process.wait() => anyhow::bail!("the function ended: {}", status?),
        };
        ensure!(outcome == "response", "the function failed: {body}");
        Ok(serde_json::from_str(&body)?)
    }

    pub async fn consume(&mut self, bodies: &[String]) -> Result<()> {
        let records: Vec<_> =
            bodies.iter().map(|it| json!({ "messageId": "1", "body": it })).collect();
        let reply = self.invoke(&json!({ "Records": records })).await?;
        ensure!(reply["batchItemFailures"] == json!([]), "a message failed");
        Ok(())
    }

    /// Its peak memory and its CPU time so far, as Linux counts them.
    pub fn usage(&self) -> Result<Value> {
        let id = self.process.id().context("the function ended")?;
        let number_after = |file: &str, label: &str| -> Result<f64> {
            let text = fs::read_to_string(format!("/proc/{id}/{file}"))?;
            let rest = text.split_once(label).context("no such figure")?.1;
            Ok(rest.split_whitespace().next().unwrap_or_default().parse()?)
        };
        let (peak_kb, cpu_ns) = (number_after("status", "VmHWM:")?, number_after("schedstat", "")?);
        Ok(json!({ "peak_mb": peak_kb / 1024.0, "cpu_seconds": cpu_ns / 1e9 }))
    }
}
