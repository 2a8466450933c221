//! The body of a `messages:send` request.

use jiff::Timestamp;
use model::stable_hash;
use notifications::{Push, Text};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Request<'a> {
    message: Message<'a>,
}

#[derive(Serialize)]
struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fid: Option<&'a str>,
    notification: &'a Text,
    data: Data<'a>,
    android: Android<'a>,
    apns: Apns<'a>,
}

#[derive(Serialize)]
struct Data<'a> {
    event_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<&'a str>,
}

#[derive(Serialize)]
struct Android<'a> {
    priority: &'a str,
    ttl: String,
    notification: AndroidNotification<'a>,
}

#[derive(Serialize)]
struct AndroidNotification<'a> {
    tag: &'a str,
}

#[derive(Serialize)]
struct Apns<'a> {
    headers: ApnsHeaders<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct ApnsHeaders<'a> {
    apns_expiration: String,
    apns_collapse_id: &'a str,
}

pub(super) fn encode(push: &Push, now: Timestamp) -> Vec<u8> {
    let Push { device, event, text, .. } = *push;
    let expires_at = event.expires_at();
    // With one tag per event, a repeat replaces the first. APNs allows it 64 bytes.
    let tag = &format!("event-{:016x}", stable_hash(event.event_id.as_str().as_bytes()));
    let message = Message {
        token: (!device.is_fid).then_some(&device.token),
        fid: device.is_fid.then_some(&device.token),
        notification: text,
        data: Data { event_id: event.event_id.as_str(), link: event.link.as_deref() },
        android: Android {
            priority: "HIGH",
            ttl: format!("{}s", expires_at.duration_since(now).as_secs().max(0)),
            notification: AndroidNotification { tag },
        },
        apns: Apns {
            headers: ApnsHeaders {
                apns_expiration: expires_at.as_second().to_string(),
                apns_collapse_id: tag,
            },
        },
    };
    let mut body = Vec::with_capacity(1_024);
    serde_json::to_writer(&mut body, &Request { message }).expect("plain data serialises");
    body
}

/// A topic needs no device, and `validate_only` delivers nothing.
pub(super) fn dry_run() -> Vec<u8> {
    json!({ "validate_only": true, "message": { "topic": "gohobi-check" } }).to_string().into()
}
