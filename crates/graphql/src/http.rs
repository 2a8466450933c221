//! The parts of an HTTP API's event (payload format 2.0) that matter here.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{ApiError, Code};

const MAX_LANGUAGES: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub(crate) route_key: String,
    /// Their names are in lower case.
    #[serde(default)]
    headers: HashMap<String, String>,
    query_string_parameters: Option<HashMap<String, String>>,
    request_context: Value,
    #[serde(default)]
    pub(crate) body: String,
    #[serde(default)]
    pub(crate) is_base64_encoded: bool,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(crate) fn named_user(&self) -> Option<&str> {
        self.query_string_parameters.as_ref()?.get("user_id").map(String::as_str)
    }

    /// Set by API Gateway alone, and only once IAM has allowed the request.
    pub(crate) fn principal(&self) -> Option<&str> {
        self.request_context["authorizer"]["iam"]["userArn"].as_str()
    }

    /// Clients list them best first, so their weights are not read.
    pub(crate) fn languages(&self) -> Vec<String> {
        let entries = self.header("accept-language").unwrap_or_default().split(',');
        let tags = entries.filter_map(|entry| entry.split(';').next());
        tags.take(MAX_LANGUAGES).map(|tag| tag.trim().to_owned()).collect()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    status_code: u16,
    headers: Value,
    body: String,
}

impl Response {
    pub(crate) fn json(status_code: u16, body: &impl Serialize) -> Self {
        Self {
            status_code,
            headers: json!({ "content-type": "application/json", "cache-control": "no-store" }),
            body: serde_json::to_string(body).expect("plain data serialises"),
        }
    }

    /// For a request that got no further than this error.
    pub(crate) fn refusal(ApiError { code, message }: ApiError) -> Self {
        let status = match code {
            Code::Unauthenticated => 401,
            Code::Forbidden => 403,
            Code::TooLarge => 413,
            Code::Unavailable => 503,
            _ => 400,
        };
        let error = json!({ "message": message, "extensions": { "code": code } });
        Self::json(status, &json!({ "errors": [error] }))
    }
}
