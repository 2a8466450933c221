//! CloudWatch metrics, as log lines in embedded metric format: no call, no permission, no wait.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// A value may be a list of up to this many numbers.
pub const MAX_SAMPLES: usize = 100;

/// Publishes `values` in the `Gohobi` namespace, under the dimension `Stack` and any others given.
/// Each distinct dimension value is a billed metric, so none may come from users.
pub fn emit(stack: &crate::Stack, dimensions: &[(&str, &str)], values: &[(&str, impl Serialize)]) {
    let dimensions = [&[("Stack", stack.name())], dimensions].concat();
    let mut line = Map::new();
    line.extend(dimensions.iter().map(|(name, value)| (name.to_string(), json!(value))));
    line.extend(values.iter().map(|(name, value)| (name.to_string(), json!(value))));
    let directive = json!({
        "Namespace": "Gohobi",
        "Dimensions": [dimensions.iter().map(|(name, _)| name).collect::<Vec<_>>()],
        "Metrics": values.iter().map(|(name, _)| json!({ "Name": name })).collect::<Vec<_>>(),
    });
    let timestamp_ms = Timestamp::now().as_millisecond();
    line.insert(
        "_aws".into(),
        json!({ "Timestamp": timestamp_ms, "CloudWatchMetrics": [directive] }),
    );
    // Straight to stdout: nested inside a logger's line, CloudWatch would not see it.
    println!("{}", Value::Object(line));
}
