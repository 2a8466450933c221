//! AppLovin MAX's User-Level Ad Revenue API. The secret is the Report Key.

use anyhow::{Context, Result, ensure};
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::{Report, expect_success, read_json, read_small, send};

#[derive(Deserialize)]
struct Reply {
    status: Option<u16>,
    /// Unlike `url`, it includes Meta's ads.
    ad_revenue_report_url: Option<String>,
}

pub async fn links(report: &Report, endpoint: &Url, totals: bool) -> Result<Vec<String>> {
    let request = report
        .get(endpoint, "max/userAdRevenueReport")
        .query(&[("api_key", report.secret()?), ("date", &report.day.to_string())])
        .query(&[("platform", &report.source.platform), ("application", &report.source.app)])
        .query(&[("aggregated", totals)]);
    let response = send(request).await?;
    if response.status() == StatusCode::NOT_FOUND {
        // An app that MAX does not know must not pass for a quiet one.
        let body = read_small(response).await?;
        let is_unknown = String::from_utf8_lossy(&body).contains("No Mediation App Id");
        ensure!(!is_unknown, "MAX has no such app on this platform");
        return Ok(Vec::new());
    }
    let reply: Reply = read_json(response).await?;
    match reply.status.map_or(Ok(StatusCode::OK), StatusCode::from_u16)? {
        StatusCode::NOT_FOUND => return Ok(Vec::new()),
        status => expect_success(status)?,
    }
    Ok(vec![reply.ad_revenue_report_url.context("the reply has no `ad_revenue_report_url`")?])
}
