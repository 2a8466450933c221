//! The words of a push: choosing a language, filling in the variables, and making it fit.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::{Event, EventType};

// With an event's id and link, these stay under the 4,096 bytes that FCM and APNs allow.
const TITLE_BYTES: usize = 512;
pub(crate) const BODY_BYTES: usize = 2_048;

const CREATOR_NAME: &str = "creatorName";
const EVENT_TITLE: &str = "eventTitle";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    pub title: String,
    pub body: String,
}

type ByLanguage = BTreeMap<String, Text>;

/// The built-in texts, with the configuration's laid over them.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "TemplateChanges")]
pub struct Templates {
    fallback: String,
    public: ByLanguage,
    friend_only: ByLanguage,
    private_mode: ByLanguage,
}

/// Texts by language tag. They may use `{{creatorName}}` and `{{eventTitle}}`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct TemplateChanges {
    /// The language of people whose own has no text. The default is `ja`.
    fallback: Option<String>,
    public: ByLanguage,
    friend_only: ByLanguage,
    /// Used for every event while `private_mode` is on. No variables.
    private_mode: ByLanguage,
}

impl Default for Templates {
    fn default() -> Self {
        TemplateChanges::default().try_into().expect("the built-in texts are valid")
    }
}

impl TryFrom<TemplateChanges> for Templates {
    type Error = String;

    fn try_from(changes: TemplateChanges) -> Result<Self, String> {
        let built_in: TemplateChanges = serde_json::from_str(include_str!("templates.json"))
            .map_err(|error| error.to_string())?;
        let fallback = changes.fallback.unwrap_or_else(|| "ja".into());
        let merge = |name: &str, mut texts: ByLanguage, changes: ByLanguage, variables| {
            for (language, text) in changes {
                check(&text.title, TITLE_BYTES, variables)
                    .and_then(|()| check(&text.body, BODY_BYTES, variables))
                    .map_err(|problem| format!("{name}.{language}: {problem}"))?;
                texts.retain(|known, _| !same_tag(known, &language));
                texts.insert(language, text);
            }
            match find(&texts, &fallback) {
                Some(_) => Ok(texts),
                None => Err(format!("{name} has no text in the fallback language, {fallback}")),
            }
        };
        let both: &[&str] = &[CREATOR_NAME, EVENT_TITLE];
        Ok(Self {
            public: merge("public", built_in.public, changes.public, both)?,
            friend_only: merge("friend_only", built_in.friend_only, changes.friend_only, both)?,
            private_mode: merge("private_mode", built_in.private_mode, changes.private_mode, &[])?,
            fallback,
        })
    }
}

impl Templates {
    /// An event's text in every language.
    pub(crate) fn render(&self, event: &Event, private_mode: bool) -> Rendered {
        let templates = match event.kind {
            _ if private_mode => &self.private_mode,
            EventType::FriendOnly => &self.friend_only,
            EventType::Public | EventType::Private => &self.public,
        };
        let texts = templates.iter().map(|(language, Text { title, body })| {
            let (title, body) = (fill(title, event, TITLE_BYTES), fill(body, event, BODY_BYTES));
            (language.clone(), Text { title, body })
        });
        Rendered { texts: texts.collect(), fallback: self.fallback.clone() }
    }
}

pub(crate) struct Rendered {
    pub texts: ByLanguage,
    fallback: String,
}

impl Rendered {
    pub fn for_language(&self, tag: Option<&str>) -> &Text {
        tag.and_then(|tag| find(&self.texts, tag))
            .or_else(|| find(&self.texts, &self.fallback))
            .expect("the fallback language was checked with the configuration")
    }
}

fn subtags(tag: &str) -> impl Iterator<Item = &str> {
    tag.split(['-', '_'])
}

fn same_tag(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    a.bytes().map(fold).eq(b.bytes().map(fold))
}

/// Drops subtags from the end until a text matches. Chinese then goes by its script.
fn find<'a>(texts: &'a ByLanguage, tag: &str) -> Option<&'a Text> {
    let exactly = |tag| texts.iter().find(|(known, _)| same_tag(known, tag)).map(|(_, text)| text);
    let has = |subtag: &str| subtags(tag).any(|part| part.eq_ignore_ascii_case(subtag));
    let mut prefix = tag;
    loop {
        match (exactly(prefix), prefix.rsplit_once(['-', '_'])) {
            (Some(text), _) => return Some(text),
            (None, Some((shorter, _))) => prefix = shorter,
            (None, None) if same_tag(prefix, "zh") => {
                let traditional = !has("Hans") && ["Hant", "TW", "HK", "MO"].into_iter().any(has);
                return exactly(if traditional { "zh-TW" } else { "zh-CN" });
            }
            (None, None) => return None,
        }
    }
}

/// A template as runs of literal text, each with the variable that follows it.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive("}}").map(|piece| {
        match piece.strip_suffix("}}").and_then(|piece| piece.rsplit_once("{{")) {
            Some((literal, variable)) => (literal, Some(variable.trim())),
            None => (piece, None),
        }
    })
}

fn check(template: &str, max_bytes: usize, variables: &[&str]) -> Result<(), String> {
    if template.trim().is_empty() || json_bytes(template) > max_bytes / 2 {
        return Err(format!("a text holds from 1 to {} bytes", max_bytes / 2));
    }
    pieces(template).try_for_each(|piece| match piece {
        (literal, _) if literal.contains("{{") => Err("`{{` is never closed".into()),
        (_, Some(name)) if variables.is_empty() => Err(format!("`{name}`: it takes no variables")),
        (_, Some(name)) if !variables.contains(&name) => {
            Err(format!("`{name}` is not one of {}", variables.join(", ")))
        }
        _ => Ok(()),
    })
}

/// Only the variables are shortened, so the sentence around them survives.
fn fill(template: &str, event: &Event, max_bytes: usize) -> String {
    let value = |name| if name == CREATOR_NAME { &event.creator_name } else { &event.title };
    let mut room = max_bytes - pieces(template).map(|(text, _)| json_bytes(text)).sum::<usize>();
    let mut lengths: Vec<_> =
        pieces(template).filter_map(|(_, name)| name.map(|name| json_bytes(value(name)))).collect();
    // A short value leaves the rest of its share to the longer ones.
    lengths.sort_unstable();
    let mut share = room;
    for (index, &length) in lengths.iter().enumerate() {
        share = room / (lengths.len() - index);
        if length > share {
            break;
        }
        room -= length;
    }
    pieces(template)
        .map(|(text, name)| text.to_owned() + &shorten(name.map_or("", |name| value(name)), share))
        .collect()
}

/// The length of `text` inside a JSON string, which is what APNs measures.
pub(crate) fn json_bytes(text: &str) -> usize {
    serde_json::Value::from(text).to_string().len() - 2
}

/// Cuts between whole characters as a reader sees them, so no flag or family is split.
pub(crate) fn shorten(text: &str, max_bytes: usize) -> String {
    const ELLIPSIS: &str = "…";
    if json_bytes(text) <= max_bytes {
        return text.to_owned();
    }
    let mut used = ELLIPSIS.len();
    let fitting = text.graphemes(true).take_while(|character| {
        used += json_bytes(character);
        used <= max_bytes
    });
    fitting.chain([ELLIPSIS]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn render(creator_name: &str, title: &str) -> Rendered {
        let event = Event {
            event_id: "e".parse().unwrap(),
            kind: EventType::Public,
            creator_id: "1".parse().unwrap(),
            creator_name: creator_name.into(),
            title: title.into(),
            created_at: jiff::Timestamp::UNIX_EPOCH,
            starts_at: None,
            link: None,
        };
        Templates::default().render(&event, false)
    }

    fn english(creator_name: &str, title: &str) -> String {
        render(creator_name, title).for_language(Some("en")).body.clone()
    }

    #[test]
    fn a_tag_finds_its_nearest_language() {
        let rendered = render("A", "B");
        for (expected, tags) in [
            ("en", &["en", "en-US", "EN_gb"][..]),
            ("ko", &["ko-KR"]),
            ("zh-TW", &["zh-TW", "zh-Hant", "zh-Hant-HK", "zh_HK", "zh-Hant-CN"]),
            ("zh-CN", &["zh", "zh-SG", "zh-Hans-HK"]),
            ("ja", &["ja-JP", "fr", "eng", ""]),
        ] {
            for tag in tags {
                assert_eq!(rendered.for_language(Some(tag)), &rendered.texts[expected], "{tag}");
            }
        }
        assert_eq!(rendered.for_language(None), &rendered.texts["ja"]);
    }

    #[test]
    fn values_arrive_as_typed() {
        assert_eq!(
            english("{{eventTitle}}", r#"{{creatorName}} $& "x" & <b>"#),
            r#"{{eventTitle}} created "{{creatorName}} $& "x" & <b>". Join now!"#
        );
    }

    #[test]
    fn an_overlong_title_loses_whole_characters_and_keeps_the_sentence() {
        let family = "👨‍👩‍👧";
        let expected = format!("Aoi created \"{}…\". Join now!", family.repeat(112));
        assert_eq!(english("Aoi", &family.repeat(1_500)), expected);
    }

    #[test]
    fn a_mistaken_template_is_refused() {
        let text = |body: &str| json!({"en": {"title": "t", "body": body}});
        for (changes, cause) in [
            (json!({"public": text("{{creator}}")}), "public.en: `creator` is not one of"),
            (json!({"public": text("{{eventTitle}")}), "never closed"),
            (json!({"public": text(&"x".repeat(1_025))}), "1 to 1024 bytes"),
            (json!({"private_mode": text("{{eventTitle}}")}), "takes no variables"),
            (json!({"fallback": "fr"}), "no text in the fallback language"),
        ] {
            let error = serde_json::from_value::<Templates>(changes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
        })]

        #[test]
        fn every_text_fits(name in "[a\"\\x01あ🎉]{0,900}", title in "[a\"\\x01あ🎉]{0,900}") {
            for text in render(&name, &title).texts.values() {
                prop_assert!(json_bytes(&text.body) <= BODY_BYTES);
            }
        }
    }
}
