//! Holds the calls that functions really made against the roles that the template gave them.
//! The emulator enforces no IAM, so without this a missing permission would first show on AWS.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::proxy::Call;

/// Describes each call that its caller's statements do not allow. `roles` maps a function's name to
/// its statements. Conditions are not evaluated.
pub fn forbidden(calls: &[Call], roles: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for call in calls {
        let Some(statements) = roles[&call.caller].as_array() else { continue };
        for (action, resource) in needs(call) {
            let allows = |statement: &Value| {
                statement["Effect"] == "Allow"
                    && texts(&statement["Action"]).any(|pattern| matches(pattern, &action))
                    && texts(&statement["Resource"]).any(|arn| matches(name_in(arn), &resource))
            };
            if !statements.iter().any(allows) {
                found.insert(format!("{} may not {action} on {resource}", call.caller));
            }
        }
    }
    found
}

/// The actions that IAM checks for a call, each with the last field of its resource's ARN.
fn needs(call: &Call) -> Vec<(String, String)> {
    let (body, operation) = (&*call.body, call.operation.as_str());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let entries = |value: &Value| value.as_object().cloned().into_iter().flatten();
    let needs: Vec<(&str, String)> = match (call.service.as_str(), operation) {
        ("dynamodb", "TransactWriteItems") => {
            let writes = body["TransactItems"].as_array().into_iter().flatten().flat_map(entries);
            let need = |(kind, write): (String, Value)| {
                (format!("dynamodb:{kind}Item"), format!("table/{}", text(&write["TableName"])))
            };
            return writes.map(need).collect();
        }
        ("dynamodb", "BatchGetItem" | "BatchWriteItem") => entries(&body["RequestItems"])
            .map(|(table, _)| (operation, format!("table/{table}")))
            .collect(),
        ("dynamodb", "BatchExecuteStatement") => {
            let statement = text(&body["Statements"][0]["Statement"]);
            let table = statement.strip_prefix("INSERT INTO \"").and_then(|it| it.split_once('"'));
            vec![("PartiQLInsert", format!("table/{}", table.unwrap_or_default().0))]
        }
        ("dynamodb", _) => {
            let index = body["IndexName"].as_str().map(|index| format!("/index/{index}"));
            vec![(
                operation,
                format!("table/{}{}", text(&body["TableName"]), index.unwrap_or_default()),
            )]
        }
        ("sqs", _) => {
            let queue = text(body.get("QueueName").unwrap_or(&body["QueueUrl"]));
            vec![(
                operation.trim_end_matches("Batch"),
                queue.rsplit('/').next().unwrap_or_default().to_owned(),
            )]
        }
        ("s3", _) => {
            let action = match operation {
                "ListObjectsV2" => "ListBucket",
                "HeadObject" => "GetObject",
                "CreateMultipartUpload" | "UploadPart" | "CompleteMultipartUpload" => "PutObject",
                other => other,
            };
            vec![(action, call.path.trim_matches('/').to_owned())]
        }
        // A secret's ARN ends in six random characters.
        ("secretsmanager", _) => {
            vec![(operation, format!("secret:{}-??????", text(&body["SecretId"])))]
        }
        ("lambda", _) => {
            let function = call.path.split('/').nth(3).unwrap_or_default().rsplit("%3A").next();
            vec![("InvokeFunction", format!("function:{}", function.unwrap_or_default()))]
        }
        _ => vec![(operation, call.path.clone())],
    };
    needs
        .into_iter()
        .map(|(action, resource)| (format!("{}:{action}", call.service), resource))
        .collect()
}

fn name_in(arn: &str) -> &str {
    arn.splitn(6, ':').last().unwrap_or(arn)
}

fn texts(one_or_many: &Value) -> impl Iterator<Item = &str> {
    let many = one_or_many.as_array().into_iter().flatten().filter_map(Value::as_str);
    one_or_many.as_str().into_iter().chain(many)
}

fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == text,
        Some((start, rest)) => text.strip_prefix(start).is_some_and(|text| {
            (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|it| matches(rest, it)))
        }),
    }
}
