//! A fast stand-in for the AWS calls of one undisturbed broadcast, behind the real SDK.
//! It makes up the directory, and checks no conditions: the tests do that on the emulator.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{Router, extract::DefaultBodyLimit, http::HeaderMap, routing::post};
use jiff::Timestamp;
use notifications::{Device, Member, Place, Profile, Restriction};
use serde_json::{Value, json};

const SOMEONE: &str = "@@@@@@@@";

#[derive(Default)]
pub struct Aws {
    pub config: String,
    pub secret: String,
    pub queue: Vec<String>,
    /// An item read counts once, and so does a read that finds nothing.
    pub reads: usize,
    /// The one job.
    pub job: Value,
    ring: Vec<Place>,
    member: String,
    /// By their keys, as text: a million people's batches are held at once.
    items: BTreeMap<String, String>,
}

impl Aws {
    pub fn new(users: usize) -> Self {
        let place = |number| Place::of(&format!("{number:08}").parse().expect("an id"));
        let mut ring: Vec<_> = (0..users).map(place).collect();
        ring.sort();
        let now = Timestamp::now();
        let member = Member {
            profile: Some(Profile {
                last_login_at: Some(now),
                language: Some("en-US".into()),
                time_zone: Some("Asia/Tokyo".into()),
                active: true,
                restriction: Restriction::None,
                push_event_notifications: true,
                push_friend_notifications: true,
            }),
            updated_at: Some(now),
            devices: vec![Device { token: crate::token(SOMEONE), is_fid: false, updated_at: now }],
            ..Member::unknown(SOMEONE.parse().expect("an id"))
        };
        let mut member = json!(member);
        let keys = [
            ("pk", "USER#@@@@@@@@"),
            ("sk", "PROFILE"),
            ("arc", "0"),
            ("place", "0123456789abcdef#@@@@@@@@"),
        ];
        keys.into_iter().for_each(|(name, value)| member[name] = value.into());
        Self { ring, member: item(member).to_string(), ..Self::default() }
    }

    pub fn router(shared: Arc<Mutex<Self>>) -> Router {
        let answer = move |headers: HeaderMap, body: String| async move {
            let target = headers["x-amz-target"].to_str().expect("text");
            let operation = target.rsplit('.').next().expect("a name");
            let request = serde_json::from_str(&body).expect("JSON");
            shared.lock().expect("no panic").answer(operation, &request)
        };
        Router::new().route("/", post(answer)).layer(DefaultBodyLimit::disable())
    }

    fn answer(&mut self, operation: &str, request: &Value) -> String {
        let values = &request["ExpressionAttributeValues"];
        let reply = match (operation, request["IndexName"].as_str()) {
            ("Query", Some("ring")) => return self.ring_page(request, values),
            ("BatchGetItem", _) => return self.members(request),
            ("Query", Some(_)) => json!({ "Items": [self.job] }),
            ("Query", None) => {
                let key = |name| format!("{}{}", values[":pk"], text(&values[name]));
                let found = self.items.range(key(":first")..=key(":last")).take(limit(request));
                let items: Vec<_> = found.map(|(_, item)| item.as_str()).collect();
                self.reads += items.len().max(1);
                return format!(r#"{{"Items":[{}]}}"#, items.join(","));
            }
            ("GetItem", _) => return self.get(text(&request["Key"]["sk"]), &request["Key"]["pk"]),
            ("UpdateItem", _) if values.get(":event").is_some() => {
                let fields = values.as_object().into_iter().flatten();
                self.job =
                    fields.map(|(name, value)| (name[1..].to_owned(), value.clone())).collect();
                json!({})
            }
            ("UpdateItem", _) if values.get(":people").is_some() => {
                json!({ "Attributes": { "people": values[":people"], "messages": values[":messages"] } })
            }
            ("PutItem" | "UpdateItem", _) => json!({}),
            ("TransactWriteItems", _) => {
                list(&request["TransactItems"]).for_each(|write| self.apply(write));
                json!({})
            }
            ("GetQueueUrl", _) => json!({ "QueueUrl": "http://127.0.0.1/queue" }),
            ("SendMessageBatch", _) => {
                let body = |entry: &Value| Some(entry["MessageBody"].as_str()?.to_owned());
                self.queue.extend(list(&request["Entries"]).filter_map(body));
                json!({ "Successful": [], "Failed": [] })
            }
            ("GetSecretValue", _) => json!({ "SecretString": self.secret }),
            _ => panic!("{operation} is not part of a broadcast"),
        };
        self.reads += usize::from(operation == "Query");
        reply.to_string()
    }

    fn get(&mut self, sk: &str, pk: &Value) -> String {
        self.reads += 1;
        let found = match sk {
            "JOB" => Some(self.job.to_string()),
            "LIVE" => {
                let config =
                    json!({ "number": 1, "text": self.config, "pushed_at": Timestamp::now() });
                Some(item(json!({ "config": config, "paused": [], "version": 1 })).to_string())
            }
            _ => self.items.get(&format!("{pk}{sk}")).cloned(),
        };
        found.map_or("{}".to_owned(), |item| format!(r#"{{"Item":{item}}}"#))
    }

    fn apply(&mut self, write: &Value) {
        let key = |item: &Value| format!("{}{}", item["pk"], text(&item["sk"]));
        if let Some(put) = write.get("Put") {
            self.items.insert(key(&put["Item"]), put["Item"].to_string());
        } else if let Some(delete) = write.get("Delete") {
            self.items.remove(&key(&delete["Key"]));
        } else {
            let values = &write["Update"]["ExpressionAttributeValues"];
            let add = |total: &mut Value, name| {
                *total = json!({ "N": (number(total) + number(&values[name])).to_string() })
            };
            add(&mut self.job["waiting"], ":waiting");
            add(&mut self.job["counts"]["M"]["examined"], ":n0");
            add(&mut self.job["counts"]["M"]["sent"], ":n1");
            if let Some(cursor) = values.get(":to") {
                self.job["cursor"] = cursor.clone();
            }
        }
    }

    fn ring_page(&mut self, request: &Value, values: &Value) -> String {
        let (arc, from, to) = (text(&values[":arc"]), text(&values[":from"]), text(&values[":to"]));
        let first = self.ring.partition_point(|place| place.as_str() < from.max(arc));
        let places = self.ring[first..].iter().map(Place::as_str).take(limit(request));
        let users = places.take_while(|it| it.starts_with(arc) && *it <= to).map(|it| &it[17..]);
        let items: Vec<_> = users.map(|user| self.member.replace(SOMEONE, user)).collect();
        self.reads += items.len().max(1);
        format!(r#"{{"Items":[{}]}}"#, items.join(","))
    }

    fn members(&mut self, request: &Value) -> String {
        let table = format!("{}-directory", crate::lambda::STACK);
        let users =
            list(&request["RequestItems"][&table]["Keys"]).map(|key| &text(&key["pk"])[5..]);
        let items: Vec<_> = users.map(|user| self.member.replace(SOMEONE, user)).collect();
        self.reads += items.len();
        format!(r#"{{"Responses":{{"{table}":[{}]}}}}"#, items.join(","))
    }
}

fn item(value: Value) -> Value {
    json!(serde_dynamo::to_item::<_, serde_dynamo::Item>(value).expect("an object"))
}

fn limit(query: &Value) -> usize {
    query["Limit"].as_u64().expect("a limit") as usize
}

fn text(attribute: &Value) -> &str {
    attribute["S"].as_str().expect("a string attribute")
}

pub fn number(attribute: &Value) -> i64 {
    attribute["N"].as_str().and_then(|digits| digits.parse().ok()).expect("a number attribute")
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
