use std::sync::Arc;

use axum::http::request::Parts;
use serde_json::Value;

use super::Fault;

/// One request that a function made to AWS.
#[derive(Debug, Clone)]
pub struct Call {
    /// The function's name, such as `record-claim`.
    pub caller: String,
    /// As IAM names it: `dynamodb`, `sqs`, `s3`, `lambda`, `states`, `secretsmanager`.
    pub service: String,
    /// As the API names it, such as `TransactWriteItems`.
    pub operation: String,
    pub path: String,
    /// Null unless the protocol is JSON.
    pub body: Arc<Value>,
    pub fault: Option<Fault>,
}

impl Call {
    pub(super) fn read(request: &Parts, body: &[u8]) -> Self {
        let header = |name| request.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or("");
        let caller = header("x-amz-user-agent").split(' ').find_map(|it| it.strip_prefix("app/"));
        // Credential=KEY/DATE/REGION/SERVICE/aws4_request
        let service = header("authorization").split('/').nth(3).unwrap_or_default();
        let operation = match (service, header("x-amz-target").split_once('.')) {
            (_, Some((_, operation))) => operation,
            ("lambda", _) => "Invoke",
            _ => s3_operation(request),
        };
        let body = if service == "s3" { None } else { serde_json::from_slice(body).ok() };
        Self {
            caller: caller.unwrap_or_default().to_owned(),
            service: service.to_owned(),
            operation: operation.to_owned(),
            path: request.uri.path().to_owned(),
            body: Arc::new(body.unwrap_or_default()),
            fault: None,
        }
    }

    pub fn is(&self, caller: &str, operation: &str) -> bool {
        self.caller == caller && self.operation == operation
    }
}

fn s3_operation(request: &Parts) -> &'static str {
    let query = request.uri.query().unwrap_or_default();
    match (request.method.as_str(), query.contains("uploadId=")) {
        ("GET", _) if query.contains("list-type=") => "ListObjectsV2",
        ("GET", _) => "GetObject",
        ("HEAD", _) => "HeadObject",
        ("PUT", true) => "UploadPart",
        ("PUT", false) => "PutObject",
        ("POST", true) => "CompleteMultipartUpload",
        ("POST", false) => "CreateMultipartUpload",
        (_, true) => "AbortMultipartUpload",
        (_, false) => "DeleteObject",
    }
}
