//! AppLovin MAX: its User-Level Ad Revenue API, and its reports' text.

use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use bytes::Bytes;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

use crate::reports::{Impression, ReportServer, Shared};

/// The text of a `max` source's secret.
pub const SECRET: &str = "dummy-max-report-key";

/// A report with a row per impression.
pub fn report(impressions: &[Impression]) -> String {
    let header = "Date,Ad Unit ID,Ad Unit Name,Waterfall,Ad Format,Placement,Country,Device Type,\
                  IDFA,IDFV,User ID,Network,Revenue,Ad placement,Custom Data\n";
    let rows = impressions.iter().map(|ad| {
        let (unit, name, format) = match ad.rewarded {
            true => (Impression::REWARDED_AD_UNIT, "\"Missions, rewarded\"", "REWARD"),
            false => (Impression::BANNER_AD_UNIT, "Home", "BANNER"),
        };
        format!(
            "{},{unit},{name},Default Waterfall,{format},missions,jp,PHONE,,\
             6e1f0b52-93ad-4c7e-8a14-d2c95b07f3e8,{},APPLOVIN_NETWORK,0.012500,\"\",\"\"\n",
            ad.at.strftime("%F %T%.3f"),
            ad.user_cell(),
        )
    });
    [header.to_owned()].into_iter().chain(rows).collect()
}

/// A per-user totals report, with a row of one for each impression.
pub fn totals_report(impressions: &[Impression]) -> String {
    let header = "Ad Unit ID,Placement,IDFA,IDFV,User Id,Impressions,Revenue\n";
    let rows = impressions.iter().map(|ad| {
        let unit =
            if ad.rewarded { Impression::REWARDED_AD_UNIT } else { Impression::BANNER_AD_UNIT };
        format!("{unit},missions,,,{},1,0.012500\n", ad.user_cell())
    });
    [header.to_owned()].into_iter().chain(rows).collect()
}

impl ReportServer {
    pub fn publish_max(&self, app: &str, platform: &str, day: Date, report: impl Into<Bytes>) {
        self.publish_report(format!("max/{app}/{platform}/{day}"), vec![report.into()]);
    }
}

pub(crate) fn routes() -> Router<Shared> {
    Router::new().route("/max/userAdRevenueReport", get(links))
}

#[derive(Deserialize)]
struct Parameters {
    api_key: String,
    date: Date,
    platform: String,
    application: String,
}

/// MAX answers for this app that it is not set up.
pub const UNKNOWN_APP: &str = "com.example.unknown";

async fn links(State(shared): State<Shared>, Query(asked): Query<Parameters>) -> Response {
    let Parameters { api_key, date, platform, application } = asked;
    if api_key != SECRET {
        return (StatusCode::FORBIDDEN, format!("Invalid key {api_key}")).into_response();
    }
    if application == UNKNOWN_APP {
        return (StatusCode::NOT_FOUND, "No Mediation App Id found for platform").into_response();
    }
    match shared.links(&format!("max/{application}/{platform}/{date}")) {
        Ok(links) => {
            let without_meta = links[0].replace("/files/", "/without-meta/");
            Json(json!({ "status": 200, "url": without_meta, "ad_revenue_report_url": links[0] }))
                .into_response()
        }
        Err(StatusCode::NOT_FOUND) => {
            (StatusCode::NOT_FOUND, "Data does not exist for specified date").into_response()
        }
        Err(status) => status.into_response(),
    }
}
