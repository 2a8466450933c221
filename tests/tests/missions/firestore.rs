//! The suite for daily progress on Pub/Sub, the Cloud Run service and Firestore.

use std::{
    collections::HashSet,
    process::Stdio,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use e2e::{app::Reply, binaries, eventually, servers::Server};
use jiff::ToSpan;
use mocks::issuer::Issuer;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    process::Child,
};

use crate::{
    World,
    progress::{LogPath, suite},
};

const PUSHER: &str = "push@example.invalid";
const AUDIENCE: &str = "example/progress";
const TOPIC: &str = "projects/example/topics/behaviour";
const DEAD_TOPIC: &str = "projects/example/topics/dead";
const DEAD_SUBSCRIPTION: &str = "projects/example/subscriptions/dead";

struct Google {
    world: World,
    firestore: Server,
    pubsub: Server,
    service_url: String,
    acknowledged: Arc<Mutex<HashSet<String>>>,
    _service: Child,
}

#[tokio::test]
async fn on_pubsub_and_firestore() {
    let Some(google) = Google::start().await else { return };
    suite(&google).await;

    let day = (google.world.today() - 2.days()).strftime("%Y%m%d");
    let path =
        format!("projects/example/databases/(default)/documents/missions/42/dailyProgress/{day}");
    let document =
        call(Method::GET, format!("{}/v1/{path}", google.firestore.url), json!({})).await;
    assert_eq!(document["fields"]["marks"]["arrayValue"]["values"].as_array().unwrap().len(), 13);
    let is_progress = |call: &e2e::proxy::Call| call.body.to_string().contains("-progress");
    assert!(!google.world.stack.proxy.calls().iter().any(is_progress), "DynamoDB was read");

    let (app, stranger) = (&google.world.app, Issuer::start().await);
    let wrong_tokens = |account, audience| {
        [
            String::new(),
            app.issuer.token("42"),
            app.issuer.account_token("other@example.invalid", audience),
            app.issuer.account_token(account, "another-audience"),
            stranger.account_token(account, audience),
        ]
    };
    for token in wrong_tokens(PUSHER, AUDIENCE) {
        let push = json!({ "message": { "messageId": "1", "data": "e30=" } });
        let request = http().post(&google.service_url).bearer_auth(token).json(&push);
        assert_eq!(Reply::to(request).await.status, 401);
    }
    for token in wrong_tokens(Issuer::SERVICE_ACCOUNT, "gohobi-counting-rules") {
        let request = app.request(Method::GET, "/counting-rules").bearer_auth(token);
        assert_eq!(Reply::to(request).await.status, 401);
    }
}

impl Google {
    async fn start() -> Option<Self> {
        let (firestore, pubsub) =
            tokio::join!(Server::google("firestore"), Server::google("pubsub"));
        let (firestore, pubsub) = (firestore?, pubsub?);
        let world = World::deploy_in("Asia/Tokyo", &[]).await;
        let issuer = &world.app.issuer;
        world.stack.put_secret("firestore", &issuer.key_file()).await;

        let mut service = (world.stack.command(binaries().join("progress-service")))
            .args(["--port", "0", "--project", "example", "--dead-letter-topic", DEAD_TOPIC])
            .args(["--rules-url", &world.app.url("/counting-rules"), "--rules-cache-seconds", "1"])
            .args(["--push-account", PUSHER, "--push-audience", AUDIENCE])
            .args(["--metadata-url", &issuer.url, "--keys-url", &issuer.keys_url()])
            .args(["--firestore-endpoint", &firestore.url, "--pubsub-endpoint", &pubsub.url])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(service.stdout.take().unwrap()).lines();
        let listening: Value =
            serde_json::from_str(&log.next_line().await.unwrap().unwrap()).unwrap();
        let service_url = format!("http://{}", listening["address"].as_str().unwrap());
        tokio::spawn(async move {
            while let Ok(Some(line)) = log.next_line().await {
                eprintln!("service log: {line}");
            }
        });

        let acknowledged = Arc::default();
        let google =
            Self { world, firestore, pubsub, service_url, acknowledged, _service: service };
        let push =
            json!({ "topic": TOPIC, "pushConfig": { "pushEndpoint": google.relay().await } });
        for (resource, settings) in [
            (TOPIC, json!({})),
            (DEAD_TOPIC, json!({})),
            (DEAD_SUBSCRIPTION, json!({ "topic": DEAD_TOPIC })),
            ("projects/example/subscriptions/progress", push),
        ] {
            google.pubsub(Method::PUT, resource, settings).await;
        }
        Some(google)
    }

    /// The emulator does not sign its pushes. This adds the token, and notes what is acknowledged.
    async fn relay(&self) -> String {
        let token = self.world.app.issuer.account_token(PUSHER, AUDIENCE);
        let request = Arc::new(http().post(&self.service_url).bearer_auth(token));
        let acknowledged = self.acknowledged.clone();
        let forward = move |Json(push): Json<Value>| async move {
            let status = request.try_clone().unwrap().json(&push).send().await.unwrap().status();
            if status == StatusCode::NO_CONTENT {
                acknowledged.lock().unwrap().insert(push["message"]["messageId"].to_string());
            }
            status
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(async {
            axum::serve(listener, Router::new().route("/", post(forward))).await
        });
        url
    }

    async fn pubsub(&self, method: Method, resource: &str, body: Value) -> Value {
        call(method, format!("{}/v1/{resource}", self.pubsub.url), body).await
    }
}

impl LogPath for Google {
    fn world(&self) -> &World {
        &self.world
    }

    async fn configure(&self, missions: &str) {
        let (endpoint, keys) = (&self.firestore.url, self.world.app.issuer.keys_url());
        let account = Issuer::SERVICE_ACCOUNT;
        let store = format!(
            "[progress.firestore]\nproject = 'example'\nservice_account = '{account}'\n\
             endpoint = '{endpoint}'\nkeys_url = '{keys}'\n"
        );
        self.world.configure(&(store + missions)).await;
        // Rules that were fetched before the push are out of date by the end of this.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }

    async fn deliver(&self, messages: Vec<String>) {
        let messages: Vec<_> =
            messages.iter().map(|it| json!({ "data": BASE64_STANDARD.encode(it) })).collect();
        let published = self
            .pubsub(Method::POST, &format!("{TOPIC}:publish"), json!({ "messages": messages }))
            .await;
        let ids: HashSet<_> =
            published["messageIds"].as_array().unwrap().iter().map(Value::to_string).collect();
        let all_done = async || self.acknowledged.lock().unwrap().is_superset(&ids).then_some(());
        eventually("every push to be acknowledged", all_done).await;
    }

    async fn dead_letters(&self) -> Vec<(String, String)> {
        let pull = format!("{DEAD_SUBSCRIPTION}:pull");
        let pulled = self.pubsub(Method::POST, &pull, json!({ "maxMessages": 100 })).await;
        let read = |received: &Value| {
            let message = &received["message"];
            let body = BASE64_STANDARD.decode(message["data"].as_str().unwrap()).unwrap();
            (String::from_utf8(body).unwrap(), message["attributes"]["cause"].to_string())
        };
        pulled["receivedMessages"].as_array().unwrap().iter().map(read).collect()
    }
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn call(method: Method, url: String, body: Value) -> Value {
    let request = http().request(method.clone(), url).bearer_auth("owner");
    let reply = Reply::to(if method == Method::GET { request } else { request.json(&body) }).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.body
}
