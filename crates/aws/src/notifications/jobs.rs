use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use notifications::{Batch, BatchKey, Closed, EventId, Job, Jobs, Quota, Step, Tier};
use serde_json::{Value, json};

use super::{Expiring, PushStore, days_after};
use crate::dynamo::{Expr, Key, Query, Write};

/// How long `gohobi events show` knows an event.
const KEPT_DAYS: i64 = 30;

impl Jobs for PushStore {
    async fn open_once(&self, job: &Job) -> Result<()> {
        let fields = Expr::new(
            "SET #event = :event, received_at = :received_at, #cursor = :cursor, \
             #counts = :counts, #waiting = :waiting, #open = :open, #expires = :expires",
        );
        let fields = (fields.with(":event", &job.event).with(":received_at", job.received_at))
            .with(":cursor", &job.cursor)
            .with(":counts", &job.counts)
            .with(":waiting", job.waiting)
            .with(":open", "OPEN")
            .with(":expires", days_after(job.received_at, KEPT_DAYS));
        let open = self.pushes.update(job_key(job.id()), fields);
        self.pushes.apply(open.only_if(Expr::new("attribute_not_exists(#event)"))).await.map(drop)
    }

    async fn close_once(&self, event: &EventId, closed: Closed, now: Timestamp) -> Result<()> {
        let fields =
            Expr::new("SET #closed = if_not_exists(#closed, :closed), #expires = :expires");
        let fields = fields.with(":closed", closed).with(":expires", days_after(now, KEPT_DAYS));
        self.pushes.apply(self.pushes.update(job_key(event), fields)).await.map(drop)
    }

    async fn job(&self, event: &EventId) -> Result<Option<Job>> {
        // A closing that overtook its event leaves an item that is not a job yet.
        let item: Option<Value> = self.pushes.get(job_key(event)).await?;
        let job = item.filter(|item| item.get("event").is_some());
        Ok(job.map(serde_json::from_value).transpose()?)
    }

    async fn open_jobs(&self) -> Result<Vec<Job>> {
        let query = Query::new(Expr::new("#open = :open").with(":open", "OPEN")).on_index("open");
        self.pushes.query(query).try_collect().await
    }

    async fn retire(&self, event: &EventId) -> Result<bool> {
        let idle = Expr::new("attribute_exists(#open) AND #waiting = :none").with(":none", 0);
        let retire = self.pushes.update(job_key(event), Expr::new("REMOVE #open")).only_if(idle);
        Ok(self.pushes.apply(retire).await?.applied())
    }

    async fn batches_due(
        &self,
        event: &EventId,
        tier: Tier,
        time: Timestamp,
        limit: usize,
    ) -> Result<Vec<Batch>> {
        let (first, last) = (due_prefix(tier, Timestamp::UNIX_EPOCH), due_prefix(tier, time) + "~");
        let query = Query::between(job_key(event).pk, &first, &last).page_size(limit);
        self.pushes.query(query).take(limit).try_collect().await
    }

    async fn claim_once(&self, key: &BatchKey) -> Result<Option<Batch>> {
        // An item of its own, since a write to the batch would be billed by the batch's size.
        let claim_key = Key::new(format!("CLAIM#{}#{}", key.event_id, batch_key(key).sk), "CLAIM");
        // The nonce lets us recognise our own claim when the SDK resends it.
        let nonce = fastrand::u64(..);
        let claim = Expiring { item: json!({ "nonce": nonce }), expires: days_after(key.due, 1) };
        let free = Expr::new("attribute_not_exists(pk) OR #nonce = :nonce").with(":nonce", nonce);
        let (batch, claimed) = futures::try_join!(
            self.pushes.get(batch_key(key)),
            self.pushes.apply(self.pushes.put(claim_key, &claim)?.only_if(free)),
        )?;
        Ok(batch.filter(|_| claimed.applied()))
    }

    async fn quota(&self, minute: i64) -> Result<Quota> {
        let stored = self.pushes.get(quota_key(minute)).await?;
        Ok(stored.unwrap_or(Quota { minute, ..Quota::default() }))
    }

    async fn advance(&self, step: &Step) -> Result<bool> {
        let table = &self.pushes;
        let mut writes = vec![self.job_update(step)];
        for batch in &step.remove {
            writes.push(
                table.delete(batch_key(&batch.key)).only_if(Expr::new("attribute_exists(pk)")),
            );
        }
        for batch in &step.add {
            let item = Expiring { item: batch, expires: days_after(batch.key.due, KEPT_DAYS) };
            writes.push(table.put(batch_key(&batch.key), &item)?);
        }
        if let Some((released, quota)) = &step.quota {
            let unmoved = match released {
                0 => Expr::absent(),
                _ => Expr::new("#released = :released").with(":released", released),
            };
            let expires = days_after(Timestamp::from_second(quota.minute * 60)?, 1);
            let item = Expiring { item: quota, expires };
            writes.push(table.put(quota_key(quota.minute), &item)?.only_if(unmoved));
        }
        Ok(table.transact(writes).await?.applied())
    }
}

impl PushStore {
    /// Counts are added in place, so senders never invalidate each other or the dispatcher.
    fn job_update(&self, step: &Step) -> Write {
        let name = |variant: Value| variant.as_str().unwrap_or_default().to_owned();
        let counts = &step.counts;
        let failed =
            counts.failed.iter().map(|(it, n)| (format!("failed.#{}", name(json!(it))), *n));
        let left_out =
            counts.left_out.iter().map(|(it, n)| (format!("left_out.#{}", name(json!(it))), *n));
        let totals = [("examined".to_owned(), counts.examined), ("sent".to_owned(), counts.sent)];
        let additions: Vec<_> = totals.into_iter().chain(failed).chain(left_out).collect();

        let mut text = "SET #waiting = #waiting + :waiting".to_owned();
        for (at, (path, _)) in additions.iter().enumerate() {
            text += &format!(", #counts.#{path} = if_not_exists(#counts.#{path}, :none) + :n{at}");
        }
        let (update, condition) = match &step.cursor {
            Some((from, to)) => (
                Expr::new(text + ", #cursor = :to").with(":to", to),
                Expr::new("attribute_exists(#open) AND #cursor = :from").with(":from", from),
            ),
            None => (Expr::new(text), Expr::new("attribute_exists(#open)")),
        };
        let update = (additions.iter().enumerate())
            .fold(update, |update, (at, (_, n))| update.with(&format!(":n{at}"), n))
            .with(":waiting", step.waiting_change())
            .with(":none", 0);
        self.pushes.update(job_key(&step.event_id), update).only_if(condition)
    }
}

fn job_key(event: &EventId) -> Key {
    Key::new(format!("EVENT#{event}"), "JOB")
}

fn due_prefix(tier: Tier, due: Timestamp) -> String {
    let tier = match tier {
        Tier::Main => "MAIN",
        Tier::Dormant => "DORMANT",
    };
    format!("BATCH#{tier}#{:021}#", due.as_nanosecond())
}

fn batch_key(key: &BatchKey) -> Key {
    let state = if key.released { "RELEASED" } else { "WAITING" };
    let sk = format!("{}{state}#{}", due_prefix(key.tier, key.due), key.name);
    Key::new(job_key(&key.event_id).pk, sk)
}

fn quota_key(minute: i64) -> Key {
    Key::new(format!("MINUTE#{minute}"), "RELEASED")
}
