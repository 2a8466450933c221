use anyhow::Result;
use aws::sqs::{DeadLetter, QUEUES};
use clap::{Args, Subcommand, builder::PossibleValuesParser};
use futures::future::try_join_all;
use serde::Serialize;
use serde_json::json;

use crate::{
    output::{Exit, report},
    session::Global,
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show refused messages, and why each was refused
    List(Selection),
    /// Send refused messages back to their queue, once the cause is mended
    Redrive(Selection),
}

#[derive(Debug, Args)]
pub struct Selection {
    /// Only this queue's
    #[arg(long, value_parser = PossibleValuesParser::new(QUEUES))]
    queue: Option<String>,
    /// Only the message with this id
    #[arg(long)]
    id: Option<String>,
    /// Look at no more than this many for each queue
    #[arg(long, default_value_t = 1000)]
    limit: usize,
}

#[derive(Serialize)]
struct Listed {
    queue: &'static str,
    #[serde(flatten)]
    letter: DeadLetter,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (Self::List(selection) | Self::Redrive(selection)) = &self;
        let stack = &global.stack().await?;
        let queues =
            QUEUES.into_iter().filter(|name| selection.queue.as_ref().is_none_or(|it| it == name));
        let is_wanted =
            |letter: &DeadLetter| selection.id.as_ref().is_none_or(|id| *id == letter.id);
        if let Self::Redrive(_) = self {
            let moves = queues.map(|name| async move {
                stack.queue(name).redrive(selection.limit, is_wanted).await
            });
            let count: usize = try_join_all(moves).await?.into_iter().sum();
            report(global.json, &json!({ "redriven": count }), |_| {
                format!("Sent {count} messages back.")
            })?;
            return Ok(Exit::Done);
        }
        let lists = queues.map(|queue| async move {
            let letters = stack.queue(queue).dead_letters(selection.limit).await?;
            anyhow::Ok(
                letters.into_iter().filter(is_wanted).map(move |letter| Listed { queue, letter }),
            )
        });
        let listed: Vec<_> = try_join_all(lists).await?.into_iter().flatten().collect();
        report(global.json, &listed, |listed| {
            let describe = |Listed { queue, letter }: &Listed| {
                let body = letter.body.replace(char::is_control, " ");
                format!("{queue} {}\n  cause: {}\n  {body}\n", letter.id, letter.cause)
            };
            listed.iter().map(describe).collect::<String>()
                + &format!("{} dead letters.", listed.len())
        })?;
        Ok(Exit::Done)
    }
}
