use axum::{http::header, response::Response};
use serde_json::{Value, json};

/// An answer in one of the shapes that FCM gives.
#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    /// HTML, if it is not JSON.
    body: Option<Value>,
    retry_after: Option<String>,
}

impl Reply {
    pub(super) fn json(status: u16, body: &Value) -> Self {
        Self { body: Some(body.clone()), ..Self::html(status) }
    }

    pub fn accepted() -> Self {
        Self::json(200, &json!({ "name": format!("projects/{}/messages/1", super::PROJECT) }))
    }

    /// A load balancer's error page.
    pub fn html(status: u16) -> Self {
        Self { status, body: None, retry_after: None }
    }

    /// An error from the layers in front of FCM, which has no `details`.
    pub fn error(status: u16, name: &str) -> Self {
        let error = json!({ "code": status, "message": "Scripted.", "status": name });
        Self::json(status, &json!({ "error": error }))
    }

    /// An error of FCM's own, such as `UNREGISTERED`.
    pub fn fcm_error(status: u16, code: &str) -> Self {
        let name = match status {
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            _ => "INTERNAL",
        };
        Self::error(status, name).detail("firebase.fcm.v1.FcmError", "errorCode", json!(code))
    }

    pub fn access_token_expired() -> Self {
        let reason = json!("ACCESS_TOKEN_EXPIRED");
        Self::error(401, "UNAUTHENTICATED").detail("rpc.ErrorInfo", "reason", reason)
    }

    pub fn violating(self, field: &str) -> Self {
        self.detail("rpc.BadRequest", "fieldViolations", json!([{ "field": field }]))
    }

    pub fn from_apns(self, reason: &str) -> Self {
        self.detail("firebase.fcm.v1.ApnsError", "reason", json!(reason))
    }

    pub fn retry_after(self, value: impl ToString) -> Self {
        Self { retry_after: Some(value.to_string()), ..self }
    }

    /// Goes first: FCM keeps its details in no fixed order.
    fn detail(mut self, kind: &str, key: &str, value: Value) -> Self {
        let details = &mut self.body.get_or_insert_default()["error"]["details"];
        let new = json!({ "@type": format!("type.googleapis.com/google.{kind}"), key: value });
        *details =
            [new].into_iter().chain(details.as_array().cloned().unwrap_or_default()).collect();
        self
    }

    pub(super) fn into_response(self) -> Response {
        let (kind, body) = match self.body {
            Some(json) => ("application/json; charset=UTF-8", json.to_string()),
            None => ("text/html", format!("<!DOCTYPE html><title>Error {}</title>", self.status)),
        };
        let mut response =
            Response::builder().status(self.status).header(header::CONTENT_TYPE, kind);
        if let Some(value) = self.retry_after {
            response = response.header(header::RETRY_AFTER, value);
        }
        response.body(body.into()).expect("a valid reply")
    }
}
