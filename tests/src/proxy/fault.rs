use std::{io, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::{StatusCode, header},
    response::Response,
};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::Call;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Nothing goes wrong, but slowly.
    Delay(Duration),
    Throttled,
    ServerError,
    /// An error that the SDK does not retry, so the function sees it at once.
    Denied,
    /// The call takes effect, and its reply never arrives.
    ReplyLost,
    /// A DynamoDB write collides with a transaction.
    Conflict,
    /// A DynamoDB or SQS batch succeeds with its last entry left undone.
    PartlyDone,
    /// A query gives a page with nothing on it, and a cursor.
    EmptyPage,
    /// A download stops half way.
    CutShort,
}

impl Fault {
    pub(super) fn possible_for(call: &Call) -> Vec<Self> {
        let particular = match call.operation.as_str() {
            "PutItem" | "UpdateItem" | "DeleteItem" | "TransactWriteItems" => Some(Self::Conflict),
            "BatchGetItem" | "BatchWriteItem" | "SendMessageBatch" => Some(Self::PartlyDone),
            "Query" | "Scan" => Some(Self::EmptyPage),
            "GetObject" => Some(Self::CutShort),
            _ => None,
        };
        [Self::Throttled, Self::ServerError, Self::ReplyLost]
            .into_iter()
            .chain(particular)
            .collect()
    }

    pub(super) async fn play<F: Future<Output = Response<Bytes>>>(
        self,
        call: &Call,
        body: Bytes,
        forward: impl Fn(Bytes) -> F,
    ) -> Response {
        let reply = match self {
            Self::Delay(delay) => {
                tokio::time::sleep(delay).await;
                forward(body).await
            }
            Self::Throttled if call.service == "s3" => error(call, 503, "SlowDown", json!({})),
            Self::Throttled => error(call, 400, "ThrottlingException", json!({})),
            Self::ServerError => server_error(),
            Self::Denied => error(call, 403, "AccessDeniedException", json!({})),
            Self::ReplyLost => {
                forward(body).await;
                server_error()
            }
            Self::Conflict => conflict(call),
            Self::PartlyDone => partly_done(call, forward).await,
            Self::EmptyPage => match call.body.get("ExclusiveStartKey") {
                Some(cursor) => {
                    json_reply(200, &json!({ "Items": [], "LastEvaluatedKey": cursor }))
                }
                // No key comes before the first, so the first page is only made short.
                None => forward(edited(call, |request| request["Limit"] = json!(1))).await,
            },
            Self::CutShort => return cut_short(forward(body).await),
        };
        reply.map(Into::into)
    }
}

pub(super) fn server_error() -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    response
}

fn conflict(call: &Call) -> Response<Bytes> {
    let Some(writes) = call.body["TransactItems"].as_array() else {
        return error(call, 400, "TransactionConflictException", json!({}));
    };
    let reason = |at| json!({ "Code": if at == 0 { "TransactionConflict" } else { "None" } });
    let reasons: Vec<_> = (0..writes.len()).map(reason).collect();
    error(call, 400, "TransactionCanceledException", json!({ "CancellationReasons": reasons }))
}

async fn partly_done<F: Future<Output = Response<Bytes>>>(
    call: &Call,
    forward: impl Fn(Bytes) -> F,
) -> Response<Bytes> {
    let table = call.body["RequestItems"].as_object().and_then(|tables| tables.keys().next());
    let table = table.map_or("", String::as_str);
    let list = match call.operation.as_str() {
        "BatchGetItem" => format!("/RequestItems/{table}/Keys"),
        "BatchWriteItem" => format!("/RequestItems/{table}"),
        _ => "/Entries".to_owned(),
    };
    let mut request = Value::clone(&call.body);
    let entries = request.pointer_mut(&list).and_then(Value::as_array_mut).expect("a batch");
    let undone = entries.pop().expect("a batch is never empty");
    let mut reply = json!({ "Successful": [] });
    if !entries.is_empty() {
        let real = forward(request.to_string().into()).await;
        if !real.status().is_success() {
            return real;
        }
        reply = serde_json::from_slice(real.body()).expect("JSON");
    }
    match call.operation.as_str() {
        "BatchGetItem" => reply["UnprocessedKeys"] = json!({ table: { "Keys": [undone] } }),
        "BatchWriteItem" => reply["UnprocessedItems"] = json!({ table: [undone] }),
        _ => {
            let failure =
                json!({ "Id": undone["Id"], "SenderFault": false, "Code": "InternalError" });
            reply["Failed"] = json!([failure]);
        }
    }
    json_reply(200, &reply)
}

fn cut_short(reply: Response<Bytes>) -> Response {
    reply.map(|whole| {
        let half = stream::iter([Ok(whole.slice(..whole.len() / 2))]);
        let reset = stream::once(async {
            // Lets the first half leave before the connection is dropped.
            tokio::time::sleep(Duration::from_millis(20)).await;
            Err(io::Error::from(io::ErrorKind::ConnectionReset))
        });
        Body::from_stream(half.chain(reset))
    })
}

fn edited(call: &Call, edit: impl FnOnce(&mut Value)) -> Bytes {
    let mut request = Value::clone(&call.body);
    edit(&mut request);
    request.to_string().into()
}

fn error(call: &Call, status: u16, code: &str, mut details: Value) -> Response<Bytes> {
    details["__type"] = json!(code);
    details["message"] = json!("injected");
    let reply = json_reply(status, &details);
    match call.service.as_str() {
        "s3" => reply.map(|_| format!("<Error><Code>{code}</Code></Error>").into()),
        _ => reply,
    }
}

fn json_reply(status: u16, body: &Value) -> Response<Bytes> {
    let reply = Response::builder().status(status);
    let reply = reply.header(header::CONTENT_TYPE, "application/x-amz-json-1.0");
    reply.body(body.to_string().into()).expect("a valid reply")
}
