use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result};
use aws_config::{AppName, BehaviorVersion, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use futures::{FutureExt, future::OptionFuture};
use model::Calendar;
use tokio::sync::OnceCell;

use crate::{dynamo::Table, sqs::Queue};

/// One deployed stack. Every resource is named `{stack}-{name}`, so its name is all it takes.
/// Clients are built on first use: a function pays to start, and links, only those it calls.
#[derive(Clone)]
pub struct Stack(Arc<Inner>);

struct Inner {
    name: String,
    sdk: SdkConfig,
    home: OnceCell<Home>,
    dynamodb: OnceLock<aws_sdk_dynamodb::Client>,
    lambda: OnceLock<aws_sdk_lambda::Client>,
    s3: OnceLock<aws_sdk_s3::Client>,
    secrets: OnceLock<aws_sdk_secretsmanager::Client>,
    sfn: OnceLock<aws_sdk_sfn::Client>,
    sqs: OnceLock<aws_sdk_sqs::Client>,
}

/// Where a stack lives, as its control table's ARN tells.
struct Home {
    table_arn: String,
    partition: String,
    region: String,
    account: String,
}

impl Stack {
    /// Uses the usual AWS settings. `caller` shows in each request's user agent, and in CloudTrail.
    pub async fn connect(name: &str, caller: &'static str) -> Result<Self> {
        let retries = RetryConfig::standard()
            .with_max_attempts(6)
            .with_initial_backoff(Duration::from_millis(50))
            .with_max_backoff(Duration::from_secs(2));
        let timeouts = TimeoutConfig::builder()
            .operation_attempt_timeout(Duration::from_secs(10))
            .operation_timeout(Duration::from_secs(25));
        let sdk = aws_config::defaults(BehaviorVersion::v2026_12_14())
            .app_name(AppName::new(caller)?)
            .retry_config(retries)
            .timeout_config(timeouts.build());
        Ok(Self::with_sdk(name, sdk.load().await))
    }

    pub fn with_sdk(name: &str, sdk: SdkConfig) -> Self {
        Self(Arc::new(Inner {
            name: name.to_owned(),
            sdk,
            home: OnceCell::new(),
            dynamodb: OnceLock::new(),
            lambda: OnceLock::new(),
            s3: OnceLock::new(),
            secrets: OnceLock::new(),
            sfn: OnceLock::new(),
            sqs: OnceLock::new(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The full name of the stack's table, queue or function called `name`.
    pub fn resource(&self, name: &str) -> String {
        format!("{}-{name}", self.name())
    }

    pub fn table(&self, name: &str) -> Table {
        Table::new(self.dynamodb().clone(), self.resource(name))
    }

    pub fn queue(&self, name: &str) -> Queue {
        Queue::new(self.clone(), name)
    }

    /// The text of a secret in Secrets Manager, by its full name or ARN.
    pub async fn secret(&self, id: &str) -> Result<String> {
        let reply = self.secrets().get_secret_value().secret_id(id).send().boxed().await;
        let reply = reply.with_context(|| format!("reading the secret {id}"))?;
        reply.secret_string.with_context(|| format!("the secret {id} holds no text"))
    }

    pub async fn secret_if_named(&self, id: Option<&str>) -> Result<Option<String>> {
        OptionFuture::from(id.map(|id| self.secret(id))).await.transpose()
    }

    /// The calendar that the stack was deployed with.
    pub async fn calendar(&self) -> Result<Calendar> {
        let request = self.dynamodb().list_tags_of_resource();
        let reply = request.resource_arn(&self.home().await?.table_arn).send().boxed().await?;
        let tag = reply.tags().iter().find(|tag| tag.key == "gohobi:time-zone");
        Ok(Calendar::named(&tag.context("the control table has no time zone tag")?.value)?)
    }

    pub async fn bucket(&self) -> Result<String> {
        let Home { account, region, .. } = self.home().await?;
        Ok(self.resource(&format!("{account}-{region}")))
    }

    pub async fn state_machine_arn(&self, name: &str) -> Result<String> {
        let Home { partition, region, account, .. } = self.home().await?;
        let name = self.resource(name);
        Ok(format!("arn:{partition}:states:{region}:{account}:stateMachine:{name}"))
    }

    async fn home(&self) -> Result<&Home> {
        let find = async {
            let reply = self
                .dynamodb()
                .describe_table()
                .table_name(self.resource("control"))
                .send()
                .boxed();
            let reply = reply.await.with_context(|| format!("finding stack {}", self.name()))?;
            let table_arn = reply.table.and_then(|table| table.table_arn).unwrap_or_default();
            let parts: Vec<_> = table_arn.split(':').map(str::to_owned).collect();
            let [_, partition, _, region, account, _] =
                parts.try_into().ok().context("the control table has no ARN")?;
            Ok(Home { table_arn, partition, region, account })
        };
        self.0.home.get_or_try_init(|| find).await
    }

    pub fn dynamodb(&self) -> &aws_sdk_dynamodb::Client {
        self.0.dynamodb.get_or_init(|| aws_sdk_dynamodb::Client::new(&self.0.sdk))
    }

    pub fn lambda(&self) -> &aws_sdk_lambda::Client {
        self.0.lambda.get_or_init(|| aws_sdk_lambda::Client::new(&self.0.sdk))
    }

    pub fn s3(&self) -> &aws_sdk_s3::Client {
        // An upload of many megabytes needs longer than any other call.
        let timeouts = TimeoutConfig::builder()
            .operation_attempt_timeout(Duration::from_secs(120))
            .operation_timeout(Duration::from_secs(300));
        self.0.s3.get_or_init(|| {
            let config = aws_sdk_s3::config::Builder::from(&self.0.sdk);
            aws_sdk_s3::Client::from_conf(config.timeout_config(timeouts.build()).build())
        })
    }

    pub fn secrets(&self) -> &aws_sdk_secretsmanager::Client {
        self.0.secrets.get_or_init(|| aws_sdk_secretsmanager::Client::new(&self.0.sdk))
    }

    pub fn sfn(&self) -> &aws_sdk_sfn::Client {
        self.0.sfn.get_or_init(|| aws_sdk_sfn::Client::new(&self.0.sdk))
    }

    pub fn sqs(&self) -> &aws_sdk_sqs::Client {
        self.0.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.0.sdk))
    }
}
