//! Tries a deployed stack, and its credentials, without changing anything.

use ad_networks::{Client, Kind, Source};
use anyhow::{Context, Result, ensure};
use aws::{
    control::ControlTable,
    rewards::{Bucket, Workflow},
};
use google::fcm::Fcm;
use jiff::ToSpan;
use rewards::{Ledger, settlement::Archive};
use serde::Serialize;

use super::status;
use crate::{
    output::{Exit, report, table},
    session::{Global, Session},
};

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    detail: String,
}

pub async fn run(global: &Global) -> Result<Exit> {
    let session = &global.session().await?;
    let mut checks = Vec::new();
    let mut note = |name: &str, outcome: Result<String>| {
        let (ok, detail) = (outcome.is_ok(), outcome.unwrap_or_else(|error| format!("{error:#}")));
        checks.push(Check { name: name.to_owned(), ok, detail });
    };
    note("controls", controls(session).await);
    note("storage", storage(session).await);
    note("queues", queues(session).await);
    note("settlement", settlement(session).await);
    for it in session.config.sources.iter() {
        note(&format!("source {}", it.name), source(session, it).await);
    }
    note("FCM", fcm(session).await);

    report(global.json, &checks, |checks| {
        let row = |it: &Check| {
            [it.name.clone(), if it.ok { "ok" } else { "FAILED" }.to_owned(), it.detail.clone()]
        };
        table(["CHECK", "RESULT", "DETAIL"], checks.iter().map(row))
    })?;
    Ok(if checks.iter().all(|check| check.ok) { Exit::Done } else { Exit::Failed })
}

async fn controls(session: &Session) -> Result<String> {
    let paused = ControlTable::new(&session.stack).read().await?.paused;
    ensure!(paused.is_empty(), "paused: {paused:?}");
    Ok(format!("nothing is paused; days follow {}", session.calendar.name()))
}

async fn storage(session: &Session) -> Result<String> {
    session.ledger().pending_horizon().await?;
    session.bucket().await?.get("doctor").await?;
    Ok("the wallets table and the bucket answer".to_owned())
}

async fn queues(session: &Session) -> Result<String> {
    let queues = status::queues(session).await?;
    let dead: u64 = queues.iter().map(|queue| queue.dead_letters).sum();
    ensure!(dead == 0, "{dead} dead letters; see `gohobi dead-letters list`");
    Ok(format!("{} queues, and no dead letters", queues.len()))
}

async fn settlement(session: &Session) -> Result<String> {
    let Some(runs) = Workflow::find(&session.stack).await?.recent(1).await? else {
        return Ok("rewards are switched off".to_owned());
    };
    ensure!(
        !session.config.sources.is_empty(),
        "no ad source is configured, so nightly runs pay nothing"
    );
    let Some(last) = runs.first() else { return Ok("it has not run yet".to_owned()) };
    ensure!(
        last.is_running() || last.status == "SUCCEEDED",
        "run {} ended {}",
        last.run_id,
        last.status
    );
    Ok(format!("it last ran at {}", session.local(last.started_at)))
}

async fn source(session: &Session, source: &Source) -> Result<String> {
    let today = session.today();
    let is_published = match source.s3_object(today.saturating_sub(2.days())) {
        _ if source.until.is_some_and(|until| until < today) => return Ok("ended".to_owned()),
        _ if matches!(source.kind, Kind::AdMob { .. }) => {
            return Ok("it needs no credentials".to_owned());
        }
        Some(object) => {
            Bucket::named(&session.stack, &object.bucket).download(&object.key).await?.is_some()
        }
        None => {
            source.secret.as_deref().map(|name| check_name(session, name)).transpose()?;
            let secret = session.stack.secret_if_named(source.secret.as_deref()).await?;
            Client::new()?.check(source, today, secret.as_deref()).await?
        }
    };
    let report = if is_published { "has a report" } else { "has no report" };
    Ok(format!("it answers, and {report} for two days ago"))
}

async fn fcm(session: &Session) -> Result<String> {
    let Some(settings) = &session.config.notifications.fcm else {
        return Ok("not configured".to_owned());
    };
    check_name(session, &settings.secret)?;
    Fcm::new(settings, session.stack.secret(&settings.secret).await?)?.check().await?;
    Ok("it validated a message".to_owned())
}

/// You may be able to read a secret that the functions cannot.
fn check_name(session: &Session, secret: &str) -> Result<()> {
    let prefix = format!("{}/", session.stack.name());
    let name = secret.rsplit(':').next().filter(|name| name.starts_with(&prefix));
    name.map(drop).with_context(|| format!("functions can only read secrets named {prefix}…"))
}
