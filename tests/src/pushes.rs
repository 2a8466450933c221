//! Event notifications on the local stack, for the tests, the demo and the benchmarks.

use jiff::Timestamp;
use mocks::fcm::{MockFcm, Options};
use serde_json::{Value, json};

use crate::{Stack, eventually, sample_event};

/// A mock FCM, and the stack that has its key.
pub struct Pushes<'a> {
    pub fcm: MockFcm,
    stack: &'a Stack,
    secret: String,
}

impl<'a> Pushes<'a> {
    pub async fn start(stack: &'a Stack, options: Options) -> Self {
        let fcm = MockFcm::start(options).await;
        Self { secret: stack.put_secret("fcm", &fcm.key_file()).await, fcm, stack }
    }

    /// The `[notifications]` table with `settings` in it, pointed at the mock.
    pub fn config(&self, settings: &str) -> String {
        format!("[notifications]\n{settings}\n{}", self.fcm_config())
    }

    pub fn fcm_config(&self) -> String {
        self.fcm.config(&self.secret)
    }

    pub async fn configure(&self, settings: &str) {
        self.stack.push_config(&self.config(settings)).await;
    }

    pub async fn import(&self, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        let file = self.stack.file("directory.jsonl", lines);
        self.stack.gohobi(&["directory", "import", &file]).await.exits(0);
    }

    pub async fn send(&self, event: &Value) {
        let file = self.stack.file("event.json", event.to_string());
        self.stack.gohobi(&["events", "send", "--file", &file]).await.exits(0);
    }

    /// Runs the dispatcher now, and says how many people it released.
    pub async fn dispatch(&self) -> Option<u64> {
        let run = self.stack.invoke("dispatch-pushes", &sample_event("dispatch-pushes")).await;
        run.ok()?["released"].as_u64()
    }

    pub async fn show(&self, event_id: &str) -> Value {
        self.stack.gohobi(&["events", "show", event_id, "--json"]).await.exits(0).json()
    }

    /// Runs the dispatcher until a job is as `wanted`.
    pub async fn dispatch_until(&self, event_id: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the job of {event_id}"), async || {
            self.dispatch().await;
            Some(self.show(event_id).await).filter(&wanted)
        })
        .await
    }

    pub async fn finish(&self, event_id: &str) -> Value {
        let open = |job: &Value| job["status"] == "pending" || job["status"] == "processing";
        self.dispatch_until(event_id, |job| !open(job) && job["waiting"] == 0).await
    }
}

/// A directory record made now, with `fields` laid over it.
pub fn record(kind: &str, user: &str, fields: Value) -> Value {
    with(json!({ "kind": kind, "user_id": user, "updated_at": Timestamp::now() }), fields)
}

/// Someone who has just logged in, and their device `token-of-{user}`.
pub fn person(user: &str, fields: Value) -> [Value; 2] {
    let profile = record("user", user, with(json!({ "last_login_at": Timestamp::now() }), fields));
    [profile, record("device", user, json!({ "token": format!("token-of-{user}") }))]
}

/// An event that the user `aoi` has just created.
pub fn event(event_id: &str, kind: &str, title: &str) -> Value {
    json!({
        "event_id": event_id,
        "type": kind,
        "creator_id": "aoi",
        "creator_name": "Aoi",
        "title": title,
        "created_at": Timestamp::now(),
        "link": format!("app://events/{event_id}"),
    })
}

pub fn with(mut object: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    object
}
