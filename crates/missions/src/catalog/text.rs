use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Words for the app to show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a text, or one per language, such as { ja = \"…\", en = \"…\" }")]
pub enum Text {
    Same(String),
    ByLanguage(BTreeMap<String, String>),
}

impl Text {
    /// The text in the first of `languages` that has one, or else in any language.
    /// `en-GB` is served by `en`, and failing that by `en-US`.
    pub fn pick(&self, languages: &[impl AsRef<str>]) -> &str {
        let texts = match self {
            Self::Same(text) => return text,
            Self::ByLanguage(texts) => texts,
        };
        let in_language = |wanted: &str| {
            let find = |fits: &dyn Fn(&str) -> bool| texts.iter().find(|(tag, _)| fits(tag));
            find(&|tag| tag.eq_ignore_ascii_case(wanted))
                .or_else(|| find(&|tag| primary(tag).eq_ignore_ascii_case(primary(wanted))))
        };
        let best = languages.iter().find_map(|wanted| in_language(wanted.as_ref()));
        best.or(texts.first_key_value()).map_or("", |(_, text)| text)
    }

    pub(super) fn is_blank(&self) -> bool {
        match self {
            Self::Same(text) => text.is_empty(),
            Self::ByLanguage(texts) => texts.is_empty() || texts.values().any(String::is_empty),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::Same(String::new())
    }
}

fn primary(tag: &str) -> &str {
    tag.split(['-', '_']).next().unwrap_or(tag)
}
