//! What every function starts with: logging, the stack, the live configuration and the event loop.

pub mod reports;
pub mod settlement;
mod spill;

use std::{
    collections::BTreeSet,
    env,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use aws::{
    Stack,
    control::{Activity, ControlTable},
};
use config::Config;
use jiff::Timestamp;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use model::Calendar;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Mutex;

pub struct Function {
    pub stack: Stack,
    pub calendar: Calendar,
    refresh_after: Duration,
    live: Mutex<Option<(Instant, Arc<Live>)>>,
}

/// The configuration and the pause switches, as they stood a few seconds ago at most.
pub struct Live {
    pub config: Arc<Config>,
    pub paused: BTreeSet<Activity>,
}

impl Function {
    /// Pass `env!("CARGO_BIN_NAME")`.
    pub async fn start(name: &'static str) -> Result<Self> {
        log_as_json();
        Ok(Self {
            stack: Stack::connect(&setting("GOHOBI_STACK")?, name).await?,
            calendar: Calendar::named(&setting("GOHOBI_TIME_ZONE")?)?,
            refresh_after: Duration::from_secs(setting("GOHOBI_CONFIG_CACHE_SECONDS")?.parse()?),
            live: Mutex::new(None),
        })
    }

    pub async fn live(&self) -> Result<Arc<Live>> {
        self.live_within(self.refresh_after).await
    }

    /// For a decision too weighty to take on a cached copy.
    pub async fn live_now(&self) -> Result<Arc<Live>> {
        self.live_within(Duration::ZERO).await
    }

    async fn live_within(&self, max_age: Duration) -> Result<Arc<Live>> {
        let asked_at = Instant::now();
        let mut cached = self.live.lock().await;
        if let Some((read_at, live)) = &*cached
            && asked_at <= *read_at + max_age
        {
            return Ok(live.clone());
        }
        let read_at = Instant::now();
        let controls = ControlTable::new(&self.stack).read().await?;
        let config = match &controls.config {
            Some(pushed) => pushed.text.parse().context("reading the live configuration")?,
            None => Config::default(),
        };
        let live = Arc::new(Live { config: Arc::new(config), paused: controls.paused });
        *cached = Some((read_at, live.clone()));
        Ok(live)
    }
}

/// Answers events until Lambda ends the process. `handle` also gets the invocation's deadline.
pub async fn serve<In, Out>(handle: impl AsyncFn(In, Timestamp) -> Result<Out>) -> Result<()>
where
    In: DeserializeOwned,
    Out: Serialize,
{
    let handle = &handle;
    let answer = move |event: LambdaEvent<In>| async move {
        let deadline = Timestamp::try_from(event.context.deadline()).unwrap_or(Timestamp::MAX);
        handle(event.payload, deadline).await.map_err(|error| Diagnostic {
            // The state machine retries by this name.
            error_type: "Gohobi.Failed".to_owned(),
            error_message: format!("{error:#}"),
        })
    };
    lambda_runtime::run(service_fn(answer)).await.map_err(|error| anyhow!(error))
}

/// An environment variable that the template sets.
pub fn setting(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("{name} is not set"))
}

/// Libraries log requests and credentials at their finer levels, so they get warnings only.
fn log_as_json() {
    use tracing::Level;
    use tracing_subscriber::{filter::filter_fn, fmt, prelude::*};

    let wanted = filter_fn(|line| {
        let is_library =
            ["aws_", "h2", "hyper", "sqlx"].iter().any(|it| line.target().starts_with(it));
        *line.level() <= if is_library { Level::WARN } else { Level::INFO }
    });
    let lines = fmt::layer().json().flatten_event(true).with_span_list(false);
    tracing_subscriber::registry().with(wanted.with_max_level_hint(Level::INFO)).with(lines).init();
}
