//! Calls a stack's GraphQL API over HTTP, as an app or its back end would.

use mocks::issuer::Issuer;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::Stack;

/// The emulator reads the key's id, and does not check the signature.
const SIGNATURE: &str = "AWS4-HMAC-SHA256 Credential=test/20270101/us-east-1/execute-api/aws4_request, \
                         SignedHeaders=host, Signature=0";

#[derive(Clone)]
pub struct App {
    pub issuer: Issuer,
    root: String,
    client: reqwest::Client,
}

/// One caller of one route.
pub struct Client(pub RequestBuilder);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl App {
    /// Its users can sign in once `issuer.config()` has been pushed.
    pub async fn of(stack: &Stack) -> Self {
        // Tests cannot count on the emulator's host names resolving, so they name the API by path.
        let output = stack.output("ApiUrl");
        let id = output.split(['/', '.']).nth(2).expect("the address begins with the API's id");
        Self {
            issuer: Issuer::start().await,
            root: format!("{}/_aws/execute-api/{id}", stack.endpoint),
            client: reqwest::Client::builder().no_proxy().build().expect("a client"),
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.root)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url(path))
    }

    pub fn guest(&self) -> Client {
        Client(self.request(Method::POST, "/graphql"))
    }

    pub fn bearer(&self, token: &str) -> Client {
        Client(self.guest().0.bearer_auth(token))
    }

    pub fn user(&self, id: &str) -> Client {
        self.bearer(&self.issuer.token(id))
    }

    pub fn back_end_for(&self, user: &str) -> Client {
        let request = self.request(Method::POST, "/backend/graphql").query(&[("user_id", user)]);
        Client(request.header("authorization", SIGNATURE))
    }
}

impl Client {
    pub async fn ask(&self, query: &str) -> Reply {
        self.post(json!({ "query": query }).to_string()).await
    }

    pub async fn post(&self, body: String) -> Reply {
        let request = self.0.try_clone().expect("it has no body yet");
        Reply::to(request.header("content-type", "application/json").body(body)).await
    }

    /// A mission's `currentCount` and `status`, in a list.
    pub async fn standing(&self, mission: &str) -> Value {
        let listed =
            self.ask("{ missions { id ... on OwnMission { currentCount status } } }").await;
        let listed = listed.data();
        let found =
            listed["missions"].as_array().into_iter().flatten().find(|it| it["id"] == mission);
        found.map_or(Value::Null, |it| json!([it["currentCount"], it["status"]]))
    }

    pub async fn claim(&self, mission: &str) -> Reply {
        self.ask(&format!(
            r#"mutation {{ claimReward(missionId: "{mission}") {{ status period }} }}"#
        ))
        .await
    }

    pub async fn convert(&self, coins: i64, key: &str) -> Reply {
        let field = format!(r#"convertCoins(coins: {coins}, idempotencyKey: "{key}")"#);
        self.ask(&format!("mutation {{ {field} {{ id coins points }} }}")).await
    }

    pub async fn wallet(&self) -> Value {
        self.ask("{ wallet { coins pendingCoins } }").await.data()["wallet"].take()
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let reply = request.send().await.expect("the emulator answers");
        Self { status: reply.status().as_u16(), body: reply.json().await.unwrap_or_default() }
    }

    /// The data of a reply that must have no errors.
    #[track_caller]
    pub fn data(mut self) -> Value {
        assert!(self.status == 200 && self.body.get("errors").is_none(), "{self:?}");
        self.body["data"].take()
    }

    /// The code of its first error, or nothing.
    pub fn code(&self) -> &str {
        self.body["errors"][0]["extensions"]["code"].as_str().unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.body["errors"][0]["message"].as_str().unwrap_or_default()
    }
}

impl Stack {
    /// Empties a queue that no function reads, as the shop would the points queue.
    pub async fn take_messages(&self, queue: &str) -> Vec<Value> {
        let (queue, sqs) = (self.aws.queue(queue), self.aws.sqs());
        let (url, mut bodies) = (queue.url().await.expect("the queue exists"), Vec::new());
        while let Some(message) = sqs
            .receive_message()
            .queue_url(url)
            .send()
            .await
            .expect("SQS answers")
            .messages()
            .first()
        {
            bodies.push(serde_json::from_str(message.body().unwrap_or_default()).expect("JSON"));
            let delete = sqs.delete_message().queue_url(url);
            delete
                .set_receipt_handle(message.receipt_handle.clone())
                .send()
                .await
                .expect("SQS answers");
        }
        bodies
    }
}
