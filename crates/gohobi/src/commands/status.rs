//! What is open, running and queued.

use std::collections::BTreeSet;

use anyhow::Result;
use aws::{
    control::{Activity, ControlTable},
    notifications::PushStore,
    rewards::{Execution, Workflow},
    sqs::QUEUES,
};
use futures::{future::try_join_all, try_join};
use jiff::{Timestamp, civil::Date};
use notifications::{JobReport, Jobs};
use rewards::{Ledger, settlement::Verdict};
use serde::Serialize;

use crate::{
    output::{Exit, report, table},
    session::{Global, Session},
};

const RUNS_SHOWN: i32 = 5;

#[derive(Serialize)]
struct Status {
    config_version: Option<u64>,
    paused: BTreeSet<Activity>,
    open_days: Vec<OpenDay>,
    runs: Vec<Execution>,
    queues: Vec<QueueDepth>,
    jobs: Vec<JobReport>,
}

#[derive(Serialize)]
struct OpenDay {
    day: Date,
    pending: u64,
    verdict: Option<Verdict>,
}

#[derive(Serialize)]
pub struct QueueDepth {
    pub name: &'static str,
    pub messages: u64,
    pub dead_letters: u64,
}

pub async fn run(global: &Global) -> Result<Exit> {
    let session = global.session().await?;
    let (controls, pushes) = (ControlTable::new(&session.stack), PushStore::new(&session.stack));
    let runs = async { Workflow::find(&session.stack).await?.recent(RUNS_SHOWN).await };
    let (controls, open_days, runs, queues, jobs) = try_join!(
        controls.read(),
        open_days(&session),
        runs,
        queues(&session),
        pushes.open_jobs()
    )?;
    let status = Status {
        config_version: controls.config.map(|config| config.number),
        paused: controls.paused,
        open_days,
        runs: runs.unwrap_or_default(),
        queues,
        jobs: jobs.iter().map(|job| job.report(Timestamp::now())).collect(),
    };
    report(global.json, &status, |status| status.in_words(&session))?;
    Ok(Exit::Done)
}

async fn open_days(session: &Session) -> Result<Vec<OpenDay>> {
    let (ledger, bucket) = (session.ledger(), session.bucket().await?);
    let settlement = &session.settlement(&ledger, &bucket);
    let days = ledger.backlog().await?.days.into_iter().map(|(day, shards)| async move {
        let verdict = settlement.day_record(day).await?.map(|record| record.verdict);
        Ok(OpenDay { day, pending: shards.values().sum(), verdict })
    });
    try_join_all(days).await
}

pub async fn queues(session: &Session) -> Result<Vec<QueueDepth>> {
    let depths = QUEUES.map(|name| async move {
        let queue = session.stack.queue(name);
        let dead = queue.dead_letter_queue();
        let (messages, dead_letters) = try_join!(queue.depth(), dead.depth())?;
        Ok(QueueDepth { name, messages, dead_letters })
    });
    try_join_all(depths).await
}

impl Status {
    fn in_words(&self, session: &Session) -> String {
        let version =
            self.config_version.map_or("the default".to_owned(), |it| format!("version {it}"));
        let paused = self.paused.iter().map(|activity| format!(" {activity:?} is PAUSED."));
        let days = self.open_days.iter().map(|it| {
            let state = match &it.verdict {
                None | Some(Verdict::Settled) => "waiting for the next run".to_owned(),
                Some(verdict) => verdict.to_string(),
            };
            [it.day.to_string(), it.pending.to_string(), state]
        });
        let runs = self
            .runs
            .iter()
            .map(|it| [it.run_id.clone(), session.local(it.started_at), it.status.clone()]);
        let queues = self
            .queues
            .iter()
            .map(|it| [it.name.to_owned(), it.messages.to_string(), it.dead_letters.to_string()]);
        let jobs = self
            .jobs
            .iter()
            .map(|it| [it.event_id.to_string(), it.sent.to_string(), it.waiting.to_string()]);
        [
            format!("The configuration is {version}.{}\n", paused.collect::<String>()),
            table(["OPEN DAY", "PENDING", "STATE"], days),
            table(["RUN", "STARTED", "STATUS"], runs),
            table(["QUEUE", "MESSAGES", "DEAD LETTERS"], queues),
            table(["PUSH JOB", "SENT", "WAITING"], jobs),
        ]
        .join("\n")
    }
}
