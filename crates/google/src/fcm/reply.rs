//! What FCM's errors mean for a message, a token and the run.

use std::fmt;

use jiff::{SignedDuration, Timestamp, fmt::rfc2822};
use notifications::{Delivery, Failure};
use reqwest::{Response, header};
use serde_json::Value;

/// What Google asks for after a 429 that names no time.
const THROTTLED_WAIT: SignedDuration = SignedDuration::from_secs(60);

/// The parts of an error that are safe to log: its prose may quote the request.
pub(super) struct ErrorReply {
    http_status: u16,
    /// Set only by FCM itself, as opposed to the layers in front of it.
    fcm_code: Option<String>,
    reason: Option<String>,
    violated_fields: Vec<String>,
    retry_after: Option<SignedDuration>,
}

impl ErrorReply {
    pub async fn read(response: Response) -> Self {
        let http_status = response.status().as_u16();
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let retry_after = retry_after.and_then(|value| wait_asked(value.to_str().ok()?));
        // A load balancer's error is HTML, and has only its status to tell.
        let body: Value = response.json().await.unwrap_or_default();
        let details = || list(&body["error"]["details"]);
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let violations = details().flat_map(|detail| list(&detail["fieldViolations"]));
        Self {
            http_status,
            fcm_code: details().find_map(|detail| text(&detail["errorCode"])),
            reason: details().find_map(|detail| text(&detail["reason"])),
            violated_fields: violations.filter_map(|it| text(&it["field"])).collect(),
            retry_after,
        }
    }

    pub fn blames_access_token(&self) -> bool {
        self.http_status == 401 && self.delivery() == Delivery::Refused
    }

    pub fn delivery(&self) -> Delivery {
        let failed = |cause, usual| Delivery::Failed {
            cause,
            retry_after: self.retry_after.unwrap_or(usual),
        };
        // An oversized message is INVALID_ARGUMENT too. Only the field tells it from a bad token.
        let blames_token =
            self.violated_fields.iter().any(|it| it == "message.token" || it == "message.fid");
        match (self.http_status, self.fcm_code.as_deref()) {
            (404, Some("UNREGISTERED")) => Delivery::Rejected(Failure::DeadToken),
            (400, Some("INVALID_ARGUMENT")) if blames_token => {
                Delivery::Rejected(Failure::DeadToken)
            }
            (403, Some("SENDER_ID_MISMATCH")) => Delivery::Rejected(Failure::WrongProject),
            (401, Some("THIRD_PARTY_AUTH_ERROR" | "APNS_AUTH_ERROR")) => {
                Delivery::Rejected(Failure::ApnsCredentials)
            }
            (429, _) => failed(Failure::Throttled, THROTTLED_WAIT),
            (408 | 500.., _) => failed(Failure::Unavailable, SignedDuration::ZERO),
            // With a code, FCM got as far as this message, and one message must not hold up the rest.
            (..400 | 401 | 403..=405, None) => Delivery::Refused,
            _ => Delivery::Rejected(Failure::BadMessage),
        }
    }
}

impl fmt::Display for ErrorReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.http_status)?;
        for mark in self.fcm_code.iter().chain(&self.reason).chain(&self.violated_fields) {
            write!(f, " {mark}")?;
        }
        if self.delivery() == Delivery::Refused {
            f.write_str(
                ": check the endpoint, the project id, the key and its permission to send",
            )?;
        }
        Ok(())
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// `Retry-After` is seconds, or a date.
fn wait_asked(header: &str) -> Option<SignedDuration> {
    let until = || rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let seconds = header.parse().ok().map(SignedDuration::from_secs);
    seconds.or_else(|| Some(until()?.duration_since(Timestamp::now())))
}
