//! The batches queue: pushes each batch that the dispatcher released.

use std::{rc::Rc, time::Duration};

use anyhow::Result;
use aws::{
    Stack,
    control::Activity,
    metrics,
    notifications::{BATCHES_QUEUE, PushStore, SystemTimer},
    sqs::Handled,
};
use functions::{Function, serve};
use google::fcm::Fcm;
use notifications::{BatchKey, Context, Failure, FcmSettings, Sent, Settings, send_batch};
use serde_json::json;
use tokio::sync::Mutex;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let Function { stack, calendar, .. } = &function;
    let (queue, store) = (stack.queue(BATCHES_QUEUE), &PushStore::new(stack));
    let connection = Mutex::new(Connection::default());
    serve(async |event, _| {
        let live = function.live().await?;
        let settings = &live.config.notifications;
        let context = Context { store, clock: &SystemTimer, settings, calendar };
        let fcm = connection.lock().await.renewed(stack, settings).await;
        let send = async |key: BatchKey| {
            // A batch that is left alone falls due, and is released again after the pause.
            if !live.paused.contains(&Activity::Push) {
                report(stack, &send_batch(&context, &*fcm, &key).await?);
            }
            Ok(Handled::Done)
        };
        queue.consume(event, send).await
    })
    .await
}

/// The FCM client, kept between invocations for its connections and its access token.
#[derive(Default)]
struct Connection {
    made_for: Option<FcmSettings>,
    fcm: Rc<Option<Fcm>>,
}

impl Connection {
    /// Starts afresh when the settings change, or a while after a refusal: the key may be new.
    async fn renewed(&mut self, stack: &Stack, settings: &Settings) -> Rc<Option<Fcm>> {
        let hold = Duration::from_secs(settings.retry_seconds.into());
        let usable = |fcm: &Fcm| fcm.refused_for().is_none_or(|since| since < hold);
        if self.made_for != settings.fcm || !Option::as_ref(&self.fcm).is_some_and(usable) {
            let fcm = connect(stack, settings.fcm.as_ref()).await;
            let fcm = fcm.inspect_err(|it| tracing::error!(error = format!("{it:#}"), "no FCM"));
            *self = Self { made_for: settings.fcm.clone(), fcm: Rc::new(fcm.ok()) };
        }
        Rc::clone(&self.fcm)
    }
}

async fn connect(stack: &Stack, settings: Option<&FcmSettings>) -> Result<Fcm> {
    let settings = settings.ok_or_else(|| anyhow::anyhow!("[notifications.fcm] is not set"))?;
    Fcm::new(settings, stack.secret(&settings.secret).await?)
}

fn report(stack: &Stack, sent: &Sent) {
    let failures = |wanted: fn(Failure) -> bool| -> u64 {
        sent.failures.iter().filter(|(cause, _)| wanted(**cause)).map(|(_, count)| count).sum()
    };
    // An uninstalled app is nobody's failure.
    let failed = failures(|cause| cause != Failure::DeadToken);
    let setup_faults = failures(Failure::is_setup_fault) + u64::from(sent.removals_withheld);
    let values = [
        ("PushesAccepted", sent.accepted as f64),
        ("PushesFailed", failed as f64),
        ("PushSetupFaults", setup_faults as f64),
    ];
    metrics::emit(stack, &[], &values);
    if let tried @ 1.. = sent.accepted + failed {
        // A sample for every ten messages, or one person's retry would weigh as much as a full batch.
        let samples = metrics::MAX_SAMPLES.min(tried.div_ceil(10) as usize);
        let percent = 100.0 * sent.accepted as f64 / tried as f64;
        metrics::emit(stack, &[], &[("PushSuccessPercent", vec![percent; samples])]);
    }
    for (cause, count) in &sent.failures {
        let cause = json!(cause);
        let cause = [("Cause", cause.as_str().unwrap_or_default())];
        metrics::emit(stack, &cause, &[("PushFailures", *count as f64)]);
    }
}
