use std::collections::HashMap;

use serde::Serialize;

use super::Item;

/// An expression and its values. `#name` stands for the attribute `name`, reserved word or not.
#[derive(Debug, Clone)]
pub struct Expr {
    pub(super) text: String,
    values: Item,
}

impl Expr {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Item::new() }
    }

    /// Binds a `:placeholder`.
    pub fn with(mut self, placeholder: &str, value: impl Serialize) -> Self {
        let value = serde_dynamo::to_attribute_value(value).expect("plain data serialises");
        self.values.insert(placeholder.to_owned(), value);
        self
    }

    pub fn absent() -> Self {
        Self::new("attribute_not_exists(pk)")
    }

    /// The item still has the `version` that was read. Version 0 is an item that was not there.
    pub fn at_version(version: u64) -> Self {
        match version {
            0 => Self::absent(),
            _ => Self::new("#version = :version_read").with(":version_read", version),
        }
    }
}

/// The names and values of one request's expressions. DynamoDB refuses either if it is empty.
pub(super) fn bindings<'a>(
    expressions: impl IntoIterator<Item = &'a Expr>,
) -> (Option<HashMap<String, String>>, Option<Item>) {
    let (mut names, mut values) = (HashMap::new(), Item::new());
    for expression in expressions {
        for rest in expression.text.split('#').skip(1) {
            let name =
                rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(rest);
            names.insert(format!("#{name}"), name.to_owned());
        }
        values.extend(expression.values.clone());
    }
    ((!names.is_empty()).then_some(names), (!values.is_empty()).then_some(values))
}
