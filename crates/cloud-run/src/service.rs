use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{
    Json, RequestExt, Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{StatusCode, header::AUTHORIZATION},
    routing::post,
};
use google::{
    firestore::Firestore,
    pubsub::{DeadLetterTopic, Message, Push},
};
use jiff::Timestamp;
use missions::LogRecord;
use oidc::{Issuer, Verifier};

use crate::{Options, metadata::Metadata, rules::LiveRules};

/// As on the SQS path.
const MAX_RECORD_BYTES: usize = 64 * 1024;
/// Anything larger is refused unread, until the subscription itself gives up on it.
const MAX_PUSH_BYTES: usize = 1024 * 1024;

pub struct Service {
    verifier: Verifier,
    google: Issuer,
    push_account: String,
    rules: LiveRules,
    store: Firestore<Metadata>,
    dead_letters: DeadLetterTopic<Metadata>,
}

impl Service {
    pub fn new(options: Options) -> Result<Self> {
        let account = Metadata::new(&options.metadata_url)?;
        let rules_max_age = Duration::from_secs(options.rules_cache_seconds);
        let (firestore, pubsub) =
            (options.firestore_endpoint.as_deref(), options.pubsub_endpoint.as_deref());
        Ok(Self {
            verifier: Verifier::default(),
            google: Issuer::google(&options.push_audience, options.keys_url.as_deref()),
            push_account: options.push_account,
            rules: LiveRules::new(options.rules_url, rules_max_age, account.clone())?,
            store: Firestore::new(firestore, &options.project, &options.database, account.clone())?,
            dead_letters: DeadLetterTopic::new(pubsub, &options.dead_letter_topic, account)?,
        })
    }

    pub fn router(self: Arc<Self>) -> Router {
        let answer = async |State(service): State<Arc<Self>>, request: Request| {
            service.answer(request).await.unwrap_or_else(|error| {
                tracing::error!(error = format!("{error:#}"), "will be retried");
                StatusCode::SERVICE_UNAVAILABLE
            })
        };
        let limit = DefaultBodyLimit::max(MAX_PUSH_BYTES);
        Router::new().route("/", post(answer)).layer(limit).with_state(self)
    }

    /// 204 acknowledges the message. Any other status brings it again.
    async fn answer(&self, request: Request) -> Result<StatusCode> {
        let token = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let (google, account) = (&self.google, &self.push_account);
        if let Err(cause) =
            self.verifier.service_account(google, account, token.unwrap_or("")).await?
        {
            tracing::warn!(%cause, "refused a push");
            return Ok(StatusCode::UNAUTHORIZED);
        }
        let message = match request.extract::<Json<Push>, _>().await {
            Ok(Json(push)) => push.message,
            Err(rejection) => return Ok(rejection.status()),
        };
        // Pub/Sub slows the whole subscription for each error, so a bad record is not given one.
        if let Err(cause) = self.count(&message).await? {
            tracing::warn!(message_id = message.id, cause, "dead-lettered");
            self.dead_letters.set_aside(&message, &cause).await?;
        }
        Ok(StatusCode::NO_CONTENT)
    }

    async fn count(&self, message: &Message) -> Result<Result<(), String>> {
        let data = message.data()?;
        if data.len() > MAX_RECORD_BYTES {
            return Ok(Err(format!("a message is at most {MAX_RECORD_BYTES} bytes long")));
        }
        let Ok(record) = serde_json::from_slice::<LogRecord>(&data) else {
            return Ok(Err("a record is one JSON object".to_owned()));
        };
        let rules = self.rules.current().await?;
        let mut outcomes = missions::record(&self.store, &rules, &[record], Timestamp::now()).await;
        Ok(outcomes.remove(0)?.map_err(|cause| cause.to_string()))
    }
}
