//! What must, and must never, be in the functions' logs.

use std::collections::BTreeSet;

use serde_json::Value;

/// Parts of what the mocks hand out and the tests send: links, tokens, JWTs, keys and push texts.
const TELLTALES: [&str; 7] = [
    mocks::reports::LINK_SIGNATURE,
    mocks::levelplay::BEARER_TOKEN,
    "token-of-",
    "eyJ",
    "PRIVATE KEY",
    "Join now",
    "イベント",
];
/// Shorter fields of a secret, such as a user name, turn up by chance.
const SHORTEST_SECRET: usize = 16;

/// The lines that hold a telltale, one of these secrets, or a key that is a field of one.
pub fn leaks<'a>(lines: &'a [String], secrets: &[String]) -> Vec<&'a String> {
    let mut forbidden: Vec<_> = TELLTALES.map(str::to_owned).into();
    for secret in secrets {
        let fields = serde_json::from_str::<serde_json::Map<_, _>>(secret).unwrap_or_default();
        let keys =
            fields.iter().filter(|(name, _)| name.ends_with("key") || name.ends_with("token"));
        let texts = keys.filter_map(|(_, value)| value.as_str()).chain([secret.as_str()]);
        forbidden.extend(texts.filter(|text| text.len() >= SHORTEST_SECRET).map(str::to_owned));
    }
    lines.iter().filter(|line| forbidden.iter().any(|text| line.contains(text))).collect()
}

/// The numbers in a metric's value, which may be a list. Empty if it holds anything else.
pub fn samples(value: &Value) -> Vec<f64> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().map(Value::as_f64).collect::<Option<_>>().unwrap_or_default()
}

/// Each metric that the lines publish, as its namespace, name and dimensions.
/// Panics on a line that CloudWatch would not take as embedded metric format.
pub fn metrics(lines: &[String]) -> BTreeSet<(String, String, Vec<String>)> {
    let mut found = BTreeSet::new();
    let text = |value: &Value| value.as_str().expect("text").to_owned();
    for line in lines.iter().filter(|line| line.contains("CloudWatchMetrics")) {
        let root: Value = serde_json::from_str(line).expect("a line of its own");
        assert!(root["_aws"]["Timestamp"].as_u64().is_some_and(|ms| ms > 1 << 40), "{line}");
        for directive in root["_aws"]["CloudWatchMetrics"].as_array().expect("directives") {
            let names = directive["Metrics"]
                .as_array()
                .expect("metrics")
                .iter()
                .map(|it| text(&it["Name"]));
            for (name, dimensions) in names.flat_map(|name| {
                let sets = directive["Dimensions"].as_array().expect("dimension sets");
                sets.iter().map(move |set| (name.clone(), set.as_array().expect("a set")))
            }) {
                let dimensions: Vec<_> = dimensions.iter().map(text).collect();
                assert!((1..=100).contains(&samples(&root[&name]).len()), "{line}");
                assert!(dimensions.iter().all(|it| root[it].is_string()), "{line}");
                found.insert((text(&directive["Namespace"]), name, dimensions));
            }
        }
    }
    found
}
