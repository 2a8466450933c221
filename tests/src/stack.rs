use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use aws::sqs::{DeadLetter, Outgoing};
use aws_config::{BehaviorVersion, Region};
use aws_sdk_sqs::config::Credentials;
use mocks::{max, reports::ReportServer};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use crate::{APP, emulator::Emulator, eventually, logs, permissions, proxy::Proxy};

const REGION: &str = "us-east-1";
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x86_64" };

/// A deployed stack on an emulator of its own, which ends when this is dropped.
pub struct Stack {
    /// Clients that talk straight to the emulator.
    pub aws: aws::Stack,
    /// Stands between the functions and the emulator.
    pub proxy: Proxy,
    pub endpoint: String,
    outputs: Mutex<BTreeMap<String, String>>,
    secrets: Mutex<Vec<String>>,
    emulator: Arc<Mutex<Emulator>>,
    scratch: TempDir,
}

impl Stack {
    pub async fn deploy() -> Self {
        Self::deploy_with(&[]).await
    }

    /// Deploys with some of the template's parameters set.
    pub async fn deploy_with(parameters: &[(&str, &str)]) -> Self {
        Self::deploy_named(&format!("gohobi-{:06x}", fastrand::u32(..1 << 24)), parameters).await
    }

    pub async fn deploy_named(name: &str, parameters: &[(&str, &str)]) -> Self {
        let scratch = TempDir::new().expect("a scratch folder");
        let proxy = Proxy::start().await;
        let (stack, via, log) = (name.to_owned(), proxy.url(), scratch.path().join("emulator.log"));
        let started = spawn_blocking(move || Emulator::start(&stack, &via, &log));
        let (emulator, endpoint) = started.await.expect("the emulator starts");
        proxy.forward_to(&endpoint);
        let sdk = aws_config::defaults(BehaviorVersion::v2026_12_14())
            .endpoint_url(&endpoint)
            .region(Region::new(REGION))
            .credentials_provider(Credentials::new("test", "test", None, None, "dummy"));
        let stack = Self {
            aws: aws::Stack::with_sdk(name, sdk.load().await),
            proxy,
            endpoint,
            outputs: Mutex::default(),
            secrets: Mutex::default(),
            emulator: Arc::new(Mutex::new(emulator)),
            scratch,
        };
        stack.update(parameters).await;
        stack
    }

    /// Deploys again. Unless told otherwise, functions see a pushed configuration at once.
    pub async fn update(&self, parameters: &[(&str, &str)]) {
        let mut all = BTreeMap::from([("ConfigCacheSeconds", "0"), ("Architecture", ARCHITECTURE)]);
        all.extend(parameters.iter().copied());
        let outputs = serde_json::from_value(self.ask(json!({ "deploy": all })).await);
        *self.outputs.lock().unwrap() = outputs.expect("outputs are text");
    }

    pub fn output(&self, name: &str) -> String {
        self.outputs.lock().unwrap().get(name).expect("the template has that output").clone()
    }

    /// The variables that point `gohobi` and the AWS CLI at this stack.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let variables = [
            ("AWS_ENDPOINT_URL", self.endpoint.as_str()),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("SAM_CLI_TELEMETRY", "0"),
            ("GOHOBI_STACK", self.aws.name()),
        ];
        variables.map(|(name, value)| (name, value.to_owned())).into()
    }

    /// Writes a file that lasts as long as the stack, and gives its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder().join(name);
        std::fs::write(&path, contents).expect("the scratch folder is writable");
        path.to_string_lossy().into_owned()
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().to_owned()
    }

    pub async fn send(&self, queue: &str, bodies: impl IntoIterator<Item = impl ToString>) {
        let messages = bodies.into_iter().map(|body| Outgoing::raw(body.to_string())).collect();
        self.aws.queue(queue).send_all(messages).await.expect("the queue takes messages");
    }

    /// Waits until a queue's function has dealt with every message.
    pub async fn drained(&self, queue: &str) {
        let queue = self.aws.queue(queue);
        let empty = async || (queue.depth().await.expect("the queue exists") == 0).then_some(());
        eventually(&format!("the {} queue to drain", queue.name()), empty).await;
    }

    pub async fn dead_letters(&self, queue: &str) -> Vec<DeadLetter> {
        self.aws.queue(queue).dead_letters(1000).await.expect("the dead-letter queue exists")
    }

    /// Calls a function. `Err` is the error that the function itself gave.
    pub async fn invoke(&self, function: &str, event: &Value) -> Result<Value, Value> {
        let request = self.aws.lambda().invoke().function_name(self.aws.resource(function));
        let reply = request.payload(event.to_string().into_bytes().into()).send().await;
        let reply = reply.expect("the function exists");
        let body = reply.payload().map(|body| serde_json::from_slice(body.as_ref()));
        let body = body.and_then(Result::ok).unwrap_or_default();
        if reply.function_error.is_some() { Err(body) } else { Ok(body) }
    }

    /// Stores `{stack}/{name}`, where the functions may read it, and gives that full name.
    pub async fn put_secret(&self, name: &str, text: &str) -> String {
        let name = format!("{}/{name}", self.aws.name());
        let request = self.aws.secrets().create_secret().name(&name).secret_string(text);
        request.send().await.expect("the secret is new");
        self.secrets.lock().unwrap().push(text.to_owned());
        name
    }

    /// The settings of a source that is a mock MAX.
    pub async fn max_source(&self, platform: &str, server: &ReportServer) -> String {
        let (secret, url) =
            (self.put_secret(&format!("max-{platform}"), max::SECRET).await, server.url());
        format!(
            "[[sources]]\nname = 'max-{platform}'\nkind = 'max'\napp = '{APP}'\n\
             platform = '{platform}'\nsecret = '{secret}'\nendpoint = '{url}'\n"
        )
    }

    /// Every line that the functions have logged.
    pub async fn logs(&self) -> Vec<String> {
        lines(&self.ask(json!({ "logs": null })).await)
    }

    /// Each function's IAM statements, by its name.
    pub async fn roles(&self) -> Value {
        self.ask(json!({ "roles": null })).await
    }

    /// The deployed template, with SAM's shorthands expanded.
    pub async fn template(&self) -> Value {
        self.ask(json!({ "template": null })).await
    }

    /// Every stored item and object.
    pub async fn dump(&self) -> Value {
        self.ask(json!({ "dump": null })).await
    }

    pub async fn restore(&self, dump: Value) {
        self.ask(json!({ "restore": dump })).await;
    }

    async fn ask(&self, request: Value) -> Value {
        let emulator = self.emulator.clone();
        let reply = spawn_blocking(move || emulator.lock().unwrap().ask(&request));
        reply.await.expect("the emulator answers")
    }
}

fn lines(log_events: &Value) -> Vec<String> {
    let events = log_events.as_array().into_iter().flatten().filter_map(Value::as_str);
    events.flat_map(str::lines).map(str::to_owned).collect()
}

impl Drop for Stack {
    /// Every test also shows that the functions kept to their roles, and logged nothing private.
    /// One that has failed shows what they complained of instead.
    fn drop(&mut self) {
        let Ok(mut emulator) = self.emulator.try_lock() else { return };
        let lines = lines(&emulator.ask(&json!({ "logs": null })));
        if std::thread::panicking() {
            let complaints =
                lines.iter().filter(|it| it.contains("ERROR") || it.contains("panicked"));
            return complaints.take(20).for_each(|line| eprintln!("function log: {line}"));
        }
        let leaks = logs::leaks(&lines, &self.secrets.lock().unwrap());
        assert!(leaks.is_empty(), "{leaks:#?}");
        let forbidden =
            permissions::forbidden(&self.proxy.calls(), &emulator.ask(&json!({ "roles": null })));
        assert!(forbidden.is_empty(), "{forbidden:#?}");
    }
}
