//! Unity LevelPlay's impression-level and user-level revenue APIs.

use anyhow::{Context, Result};
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::{Report, read_json, send};

#[derive(Deserialize)]
struct Secret {
    #[serde(alias = "secretKey", alias = "secretkey")]
    secret_key: String,
    #[serde(alias = "refreshToken")]
    refresh_token: String,
}

#[derive(Deserialize)]
struct Reply {
    urls: Vec<String>,
}

pub async fn links(report: &Report, endpoint: &Url, totals: bool) -> Result<Vec<String>> {
    let secret: Secret = serde_json::from_str(report.secret()?)
        .ok()
        .context("its secret must be JSON with `secret_key` and `refresh_token`")?;
    let sign_in = report
        .get(endpoint, "partners/publisher/auth")
        .header("secretkey", secret.secret_key)
        .header("refreshToken", secret.refresh_token);
    let token: String = read_json(send(sign_in).await?).await?;

    let path = match totals {
        true => "partners/userAdRevenue/v3?reportType=1",
        false => "partners/adRevenueMeasurements/v4",
    };
    let request = report
        .get(endpoint, path)
        .query(&[("appKey", &report.source.app)])
        .query(&[("date", report.day)])
        .bearer_auth(token);
    let response = send(request).await?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(Vec::new());
    }
    Ok(read_json::<Reply>(response).await?.urls)
}
