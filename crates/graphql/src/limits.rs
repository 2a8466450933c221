//! What one request may ask for. The cheap checks come first, and protect the dearer ones.

use async_graphql::parser::types::{ExecutableDocument, Selection};

use crate::{
    Request,
    error::{Code, Result},
};

const MAX_BODY_BYTES: usize = 32 * 1024;
/// The parser recurses at each bracket, before any limit on depth is applied.
const MAX_BRACKETS: usize = 256;
/// The validator expands fragments before it counts, and a few can expand to billions.
const MAX_SELECTIONS: usize = 500;
/// Each alias is repeated for every item of a list, so a short query could ask for megabytes.
const MAX_ALIASES: usize = 30;
/// These lead from one type to others, so each level of them multiplies the answer.
const INTROSPECTION_LISTS: [&str; 4] = ["fields", "inputFields", "interfaces", "possibleTypes"];
const MAX_NESTED_INTROSPECTION_LISTS: usize = 2;
/// The introspection query of today's tools is about 15 deep.
pub const MAX_DEPTH: usize = 20;
/// A field costs 1, and one that calls a store costs [`STORE_CALL`] more.
pub const MAX_COMPLEXITY: usize = 1_000;
pub const STORE_CALL: usize = 100;

pub fn read(request: &Request) -> Result<async_graphql::Request> {
    at_most(request.body.len(), MAX_BODY_BYTES, "bytes")?;
    if request.is_base64_encoded || !request.body.trim_start().starts_with('{') {
        return Err(Code::BadRequest.because("send one object, as application/json"));
    }
    let mut operation: async_graphql::Request =
        serde_json::from_str(&request.body).map_err(|cause| Code::BadRequest.because(cause))?;
    at_most(operation.query.matches(['{', '[', '(']).count(), MAX_BRACKETS, "opening brackets")?;
    // A syntax error is left for the schema to report, in GraphQL's own way.
    if let Ok(document) = operation.parsed_query() {
        check_expansion(document)?;
    }
    Ok(operation)
}

fn check_expansion(document: &ExecutableDocument) -> Result<()> {
    let operations = document.operations.iter();
    let mut unvisited: Vec<_> = operations.map(|(_, it)| (&it.node.selection_set, 0)).collect();
    let (mut selections, mut aliases) = (0, 0);
    while let Some((set, lists)) = unvisited.pop() {
        selections += set.node.items.len();
        at_most(selections, MAX_SELECTIONS, "selections, with fragments expanded")?;
        at_most(aliases, MAX_ALIASES, "aliases")?;
        at_most(lists, MAX_NESTED_INTROSPECTION_LISTS, "nested lists of types or fields")?;
        unvisited.extend(set.node.items.iter().filter_map(|selection| match &selection.node {
            Selection::Field(field) => {
                aliases += usize::from(field.node.alias.is_some());
                let is_list = INTROSPECTION_LISTS.contains(&field.node.name.node.as_str());
                Some((&field.node.selection_set, lists + usize::from(is_list)))
            }
            Selection::InlineFragment(fragment) => Some((&fragment.node.selection_set, lists)),
            Selection::FragmentSpread(spread) => {
                let fragment = document.fragments.get(&spread.node.fragment_name.node)?;
                Some((&fragment.node.selection_set, lists))
            }
        }));
    }
    Ok(())
}

fn at_most(count: usize, most: usize, what: &str) -> Result<()> {
    let refusal = || Code::TooLarge.because(format!("a request has at most {most} {what}"));
    (count <= most).then_some(()).ok_or_else(refusal)
}
