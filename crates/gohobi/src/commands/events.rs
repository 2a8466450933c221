use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context as _, Result};
use aws::{notifications::PushStore, sqs::MAX_MESSAGE_BYTES};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use model::SystemClock;
use notifications::{
    Closed, Context, EventId, EventMessage, JobReport, Jobs, Preview, preview, take_event,
};
use serde::Serialize;
use serde_json::json;

use crate::{
    input,
    output::{Exit, bad_input, progress, report, table},
    session::{Global, Session},
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start telling people about an event
    Send(File),
    /// Show whom an event would reach, and in which words; sends nothing
    Preview(File),
    /// Show an event's status and counts
    Show { event_id: EventId },
    /// Stop an event's pushes
    Cancel { event_id: EventId },
}

#[derive(Debug, Args)]
pub struct File {
    /// An event in JSON, as the events queue takes it
    #[arg(long)]
    file: PathBuf,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (event_id, message) = match self {
            Self::Preview(file) => return show_preview(global, file.read()?).await,
            Self::Send(file) => file.read().map(|it| (it.event_id().clone(), Some(it)))?,
            Self::Show { event_id } => (event_id, None),
            Self::Cancel { event_id } => (
                event_id.clone(),
                Some(EventMessage::Closed { event_id, closed: Closed::Cancelled }),
            ),
        };
        let store = PushStore::new(&global.stack().await?);
        let unknown = match message {
            Some(message) => {
                take_event(&store, message, Timestamp::now()).await?;
                "; if it arrives, it will not be sent"
            }
            None => "",
        };
        let job = store.job(&event_id).await?;
        let job = job.ok_or_else(|| bad_input(format!("no event {event_id} is known{unknown}")))?;
        report(global.json, &job.report(Timestamp::now()), describe_job)?;
        Ok(Exit::Done)
    }
}

impl File {
    fn read(&self) -> Result<EventMessage> {
        let text = input::text(&self.file, MAX_MESSAGE_BYTES)?;
        let read = || -> Result<_> {
            let message: EventMessage = serde_json::from_str(&text)?;
            message.check_time(Timestamp::now()).map_err(anyhow::Error::msg)?;
            Ok(message)
        };
        read().with_context(|| self.file.display().to_string()).map_err(bad_input)
    }
}

async fn show_preview(global: &Global, message: EventMessage) -> Result<Exit> {
    let EventMessage::Created(event) = message else {
        return Err(bad_input("the file closes an event, so there is nothing to preview"));
    };
    let Session { stack, calendar, config } = global.session().await?;
    let (store, settings) = (&PushStore::new(&stack), &config.notifications);
    let context = Context { store, clock: &SystemClock, settings, calendar: &calendar };
    let bar = progress("people");
    let preview = preview(&context, &event, |examined| bar.set_position(examined)).await?;
    drop(bar);
    report(global.json, &preview, describe_preview)?;
    Ok(Exit::Done)
}

fn describe_preview(preview: &Preview) -> String {
    let Preview { audience, devices, in_quiet_hours, reachable, deadline, left_out, texts } =
        preview;
    let texts =
        (texts.iter()).map(|(tag, text)| [tag.clone(), format!("{} | {}", text.title, text.body)]);
    format!(
        "Audience: {audience} people on {devices} devices, {in_quiet_hours} in quiet hours.\n\
         The limits reach {reachable} of them before {deadline:.0}.\n\
         Left out: {}\n\n{}",
        breakdown(left_out),
        table(["language", "text"], texts),
    )
}

fn describe_job(job: &JobReport) -> String {
    let because = job.stopped_because.map(|stop| format!(" ({})", word(stop))).unwrap_or_default();
    let rows = [
        ("type", word(job.kind)),
        ("status", word(job.status) + &because),
        ("examined", job.examined.to_string()),
        ("sent", job.sent.to_string()),
        ("failed", breakdown(&job.failed_by_cause)),
        ("left out", breakdown(&job.left_out_by_reason)),
        ("waiting", job.waiting.to_string()),
    ];
    table(["event", job.event_id.as_str()], rows.map(|(name, value)| [name.to_owned(), value]))
}

/// Such as `3 (blocked 1, opted_out 2)`.
fn breakdown(counts: &BTreeMap<impl Serialize, u64>) -> String {
    let parts: Vec<_> =
        counts.iter().map(|(why, count)| format!("{} {count}", word(why))).collect();
    match counts.values().sum::<u64>() {
        0 => "0".to_owned(),
        total => format!("{total} ({})", parts.join(", ")),
    }
}

/// A variant's name, as `--json` spells it.
fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
