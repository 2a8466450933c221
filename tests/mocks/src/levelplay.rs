//! Unity LevelPlay: its sign-in and revenue APIs, and its reports' text.

use std::io::Write;

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::get,
};
use flate2::{Compression, write::GzEncoder};
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

use crate::reports::{Impression, ReportServer, Shared};

/// The text of a `levelplay` source's secret.
pub const SECRET: &str =
    r#"{"secret_key": "dummy-levelplay-key", "refresh_token": "dummy-levelplay-refresh"}"#;
pub const BEARER_TOKEN: &str = "dummy-levelplay-bearer";

const DEVICE: &str = "6e1f0b52-93ad-4c7e-8a14-d2c95b07f3e8";

/// A report with a row per impression, in today's layout (v4).
pub fn report(impressions: &[Impression]) -> String {
    let header = "event_timestamp,advertising_id,advertising_vendor_id,user_id,ad_unit,ad_network,\
                  instance_name,country,placement,segment,AB_Testing,revenue,facebook_encrypted_cpm";
    text(header, impressions, |time, user, format| {
        format!("{time},{DEVICE},,{user},{format},UnityAds,Bidding,JP,missions,,A,0.0125,")
    })
}

/// The same in the older layout (v1).
pub fn report_v1(impressions: &[Impression]) -> String {
    let header = "event_timestamp,advertising_id,advertising_id_type,user_id,ad_unit,ad_network,\
                  instance_name,country,placement,segment,AB_Testing,revenue";
    text(header, impressions, |time, user, format| {
        format!("{time},{DEVICE},IDFA,{user},{format},UnityAds,Default,JP,missions,,A,0.0")
    })
}

/// A per-user totals report, with a row of one for each impression.
pub fn totals_report(impressions: &[Impression]) -> String {
    let header = "ad_unit,advertising_id,advertising_id_type,user_id,segment,placement,ad_network,\
                  AB_Testing,impressions,revenue";
    text(header, impressions, |_, user, format| {
        format!("{format},{DEVICE},IDFA,{user},,missions,UnityAds,A,1,0.0125")
    })
}

fn text(
    header: &str,
    impressions: &[Impression],
    row: fn(String, String, &str) -> String,
) -> String {
    let rows = impressions.iter().map(|ad| {
        let format = if ad.rewarded { "rewarded_video" } else { "banner" };
        row(ad.at.strftime("%F %T").to_string(), ad.user_cell(), format)
    });
    [header.to_owned()].into_iter().chain(rows).map(|line| line + "\n").collect()
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder
        .write_all(text.as_ref())
        .and_then(|()| encoder.finish())
        .expect("a vector takes any write")
}

impl ReportServer {
    /// Publishes a day as one gzip file for each of the `reports`.
    pub fn publish_levelplay(&self, app_key: &str, day: Date, reports: &[impl AsRef<[u8]>]) {
        let files = reports.iter().map(|report| gzip(report).into()).collect();
        self.publish_report(format!("levelplay/{app_key}/{day}"), files);
    }
}

pub(crate) fn routes() -> Router<Shared> {
    Router::new()
        .route("/partners/publisher/auth", get(sign_in))
        .route("/partners/adRevenueMeasurements/v4", get(links))
        .route("/partners/userAdRevenue/v3", get(links))
}

fn refusal(status: StatusCode) -> Response {
    (status, Json(json!({ "code": status.as_u16() }))).into_response()
}

fn has(headers: &HeaderMap, name: &str, value: &str) -> bool {
    headers.get(name).is_some_and(|sent| sent == value)
}

async fn sign_in(headers: HeaderMap) -> Response {
    let is_known = has(&headers, "secretkey", "dummy-levelplay-key")
        && has(&headers, "refreshToken", "dummy-levelplay-refresh");
    if is_known { Json(BEARER_TOKEN).into_response() } else { refusal(StatusCode::UNAUTHORIZED) }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    app_key: String,
    date: Date,
}

async fn links(
    State(shared): State<Shared>,
    Query(asked): Query<Parameters>,
    headers: HeaderMap,
) -> Response {
    if !has(&headers, "authorization", &format!("Bearer {BEARER_TOKEN}")) {
        return refusal(StatusCode::UNAUTHORIZED);
    }
    match shared.links(&format!("levelplay/{}/{}", asked.app_key, asked.date)) {
        Ok(urls) => Json(json!({ "urls": urls })).into_response(),
        Err(status) => refusal(status),
    }
}
