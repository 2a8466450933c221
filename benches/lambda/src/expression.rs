//! As much of DynamoDB's expression language as the measured paths use. The rest is refused.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::{list, text};

/// A request, or one write of a transaction, with its names and values.
pub struct Expressions<'a>(pub &'a Value);

impl<'a> Expressions<'a> {
    /// `item` is null if there is none.
    pub fn condition_holds(&self, item: &Value) -> Result<bool> {
        let Some(condition) = self.0["ConditionExpression"].as_str() else { return Ok(true) };
        let mut any = false;
        for alternative in condition.split(" OR ") {
            let mut all = true;
            for test in alternative.split(" AND ") {
                all &= match words(test)[..] {
                    ["attribute_exists", name] => !item[self.name(name)].is_null(),
                    ["attribute_not_exists", name] => item[self.name(name)].is_null(),
                    [name, "=", value] => item[self.name(name)] == *self.value(value)?,
                    _ => bail!("the test `{test}` is not supported"),
                };
            }
            any |= all;
        }
        Ok(any)
    }

    pub fn update(&self, item: &mut Value) -> Result<()> {
        let words = words(text(&self.0["UpdateExpression"])?);
        let (mut verb, mut rest) = ("", &words[..]);
        while !rest.is_empty() {
            rest = match (verb, rest) {
                (_, [next @ ("SET" | "ADD" | "REMOVE"), rest @ ..]) => {
                    verb = next;
                    rest
                }
                ("SET", [name, "=", "if_not_exists", same, value, rest @ ..]) if name == same => {
                    if item[self.name(name)].is_null() {
                        item[self.name(name)] = self.value(value)?.clone();
                    }
                    rest
                }
                ("SET", [name, "=", value, rest @ ..]) => {
                    item[self.name(name)] = self.value(value)?.clone();
                    rest
                }
                ("ADD", [name, value, rest @ ..]) => {
                    let set = &mut item[self.name(name)];
                    let added = self.value(value)?.get("SS").context("only sets are added to")?;
                    let mut members: Vec<_> = list(&set["SS"]).collect();
                    members
                        .extend(list(added).filter(|new| !list(&set["SS"]).any(|it| it == *new)));
                    *set = json!({ "SS": members });
                    rest
                }
                ("REMOVE", [name, rest @ ..]) => {
                    item.as_object_mut().context("no item")?.remove(self.name(name));
                    rest
                }
                _ => bail!("the update `{verb} {}` is not supported", rest.join(" ")),
            };
        }
        Ok(())
    }

    /// A query's partition, and its first and last sort key.
    pub fn key_range(&self) -> Result<(String, String, String)> {
        let condition = text(&self.0["KeyConditionExpression"])?;
        let key = |placeholder| sortable(self.value(placeholder)?);
        let words = words(condition);
        let [_, "=", partition, sort @ ..] = &words[..] else { bail!("no partition is named") };
        let (first, last) = match sort {
            [] => (String::new(), char::MAX.into()),
            ["AND", _, "BETWEEN", first, "AND", last] => (key(first)?, key(last)?),
            ["AND", _, "<=", last] => (String::new(), key(last)?),
            ["AND", "begins_with", _, start] => {
                (key(start)?, format!("{}{}", key(start)?, char::MAX))
            }
            _ => bail!("the key condition `{condition}` is not supported"),
        };
        Ok((key(partition)?, first, last))
    }

    fn name(&self, word: &'a str) -> &'a str {
        self.0["ExpressionAttributeNames"][word].as_str().unwrap_or(word)
    }

    fn value(&self, placeholder: &str) -> Result<&'a Value> {
        let value = self.0["ExpressionAttributeValues"].get(placeholder);
        value.with_context(|| format!("`{placeholder}` has no value"))
    }
}

/// A key attribute as text that sorts as it does. Numbers in keys are whole and not negative.
pub fn sortable(attribute: &Value) -> Result<String> {
    Ok(match attribute["N"].as_str() {
        Some(digits) => format!("{digits:0>20}"),
        None => text(&attribute["S"])?.to_owned(),
    })
}

fn words(expression: &str) -> Vec<&str> {
    expression.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect()
}
