use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use aws::sqs::{Outgoing, Queue};
use clap::Args;
use jiff::Timestamp;
use rewards::Claim;
use serde::Serialize;
use tabular::Records;

use crate::{
    bad_lines::BadLines,
    input,
    output::{Exit, bad_input, progress, report},
    session::{Global, Session},
};

const CLAIMS_PER_SEND: usize = 2000;
/// A queue that the app is filling too never empties, so waiting ends when it stops shrinking.
const STALLED_AFTER: Duration = Duration::from_secs(30);

#[derive(Debug, Args)]
pub struct Command {
    /// JSON Lines or CSV, with user_id, mission_id and acquired_at
    #[arg(long)]
    file: PathBuf,
    /// Return as soon as the claims are on the queue
    #[arg(long)]
    no_wait: bool,
}

#[derive(Serialize)]
struct Sent {
    sent: u64,
    #[serde(flatten)]
    bad: BadLines,
    /// Messages that were still on the queue, whoever sent them.
    queued: u64,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let records =
            input::records::<Claim>(&self.file, &["user_id", "mission_id", "acquired_at"])?;
        let session = global.session().await?;
        let (queue, mut bad) = (session.stack.queue("claims"), BadLines::default());
        let count = self.send(records, &session, &queue, &mut bad).await;
        bad.warn();
        let count = count?;

        let queued = if self.no_wait { queue.depth().await? } else { drain(&queue).await? };
        let sent = Sent { sent: count, bad, queued };
        report(global.json, &sent, |it| {
            format!(
                "Sent {} claims and refused {}; {} are still queued.",
                it.sent, it.bad.refused, it.queued
            )
        })?;
        Ok(sent.bad.exit())
    }

    async fn send(
        &self,
        records: Records<'_, Claim>,
        session: &Session,
        queue: &Queue,
        bad: &mut BadLines,
    ) -> Result<u64> {
        let (sent, mut batch) = (progress("claims sent"), Vec::new());
        for record in records {
            let record = record.map_err(bad_input)?;
            let admitted = record.value.and_then(|claim| {
                let admitted =
                    session.config.admit(claim.clone(), &session.calendar, Timestamp::now());
                admitted.map(|_| claim).map_err(|refusal| refusal.to_string())
            });
            match admitted {
                Ok(claim) => batch.push(Outgoing::json(&claim)?),
                Err(cause) => bad.add(&self.file, record.line, cause),
            }
            if batch.len() == CLAIMS_PER_SEND {
                queue.send_all(std::mem::take(&mut batch)).await?;
                sent.inc(CLAIMS_PER_SEND as u64);
            }
        }
        sent.inc(batch.len() as u64);
        queue.send_all(batch).await?;
        Ok(sent.position())
    }
}

async fn drain(queue: &Queue) -> Result<u64> {
    let (left, mut least, mut shrank_at) = (progress("claims queued"), u64::MAX, Instant::now());
    loop {
        let depth = queue.depth().await?;
        left.set_position(depth);
        if depth < least {
            (least, shrank_at) = (depth, Instant::now());
        }
        if depth == 0 || shrank_at.elapsed() > STALLED_AFTER {
            return Ok(depth);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
