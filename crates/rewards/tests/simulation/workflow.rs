//! The state machine, step for step, with its retries and its catches.

use anyhow::Result;
use futures::future::{join_all, try_join_all};
use jiff::{SignedDuration, Timestamp};
use model::Clock;
use rewards::settlement::{Archive, DayTask, FileId, Request, Run, Settlement, ShardTask, Summary};

use crate::{app::App, store::Store, world::World};

pub type Simulated<'a> = Settlement<'a, Store<'a>, Store<'a>, World>;

async fn retried<T>(mut step: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    for _ in 0..3 {
        if let Ok(output) = step().await {
            return Ok(output);
        }
    }
    step().await
}

pub async fn execute(it: &Simulated<'_>, app: &App, request: Request) -> Result<()> {
    let world = it.clock;
    let id = format!("run-{}", world.below(i64::MAX));
    let mut run = Run { id, started_at: world.now(), request, round: 0, days: vec![] };
    loop {
        let plan = retried(async || it.plan(run.clone(), false).await).await?;
        run = plan.run;
        join_all(plan.files.iter().map(|file| retried(async || fetch(it, app, &run, file).await)))
            .await;
        for task in plan.days {
            let _ = settle_day(it, &run, task).await;
        }
        let (summary, next) = retried(async || it.summarise(&run, false).await).await?;
        retried(async || it.archive.save(&Summary::key(&run.id), &summary).await).await?;
        let Some(seconds) = next.wait_seconds else { return Ok(()) };
        world.wait_until(summary.written_at + SignedDuration::from_secs(seconds));
        run = next.run;
    }
}

async fn fetch(it: &Simulated<'_>, app: &App, run: &Run, file: &FileId) -> Result<()> {
    let FileId::Source { utc_day, .. } = file else { unreachable!("nothing is uploaded") };
    let (now, report) = (it.clock.now(), app.report(it.clock, *utc_day, it.settings.shards));
    it.file_report(run, file, now, report).await
}

async fn settle_day(it: &Simulated<'_>, run: &Run, task: DayTask) -> Result<()> {
    let task = retried(async || it.gather(run, task.clone()).await).await?;
    if task.unchanged {
        return Ok(());
    }
    let shards = || {
        task.shards.iter().map(|&shard| ShardTask {
            run: run.clone(),
            day: task.day,
            shard,
            progress: None,
        })
    };
    let reconcile = async |task| it.reconcile(task, Timestamp::MIN).await;
    try_join_all(shards().map(|task| to_the_end(task, &reconcile))).await?;
    retried(async || it.judge(run, &task).await).await?;
    let confirm =
        async |task| it.confirm(task, Timestamp::MIN, async || Ok(false), |_| Ok(vec![])).await;
    join_all(shards().map(|task| to_the_end(task, &confirm))).await;
    Ok(())
}

async fn to_the_end(
    mut task: ShardTask,
    step: impl AsyncFn(ShardTask) -> Result<ShardTask>,
) -> Result<()> {
    loop {
        task = retried(async || step(task.clone()).await).await?;
        if task.progress.is_none() {
            return Ok(());
        }
    }
}
