//! Records in JSON Lines, or in one JSON array.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Flaw, MAX_ROW_BYTES, error::shorten, excerpt};

pub fn deserialize<T: DeserializeOwned>(record: &[u8]) -> Result<T, String> {
    if record.len() > MAX_ROW_BYTES {
        return Err(Flaw::TooLong.to_string());
    }
    let text =
        str::from_utf8(record).map_err(|_| "the text is not UTF-8; save the file as UTF-8")?;
    if !text.starts_with('{') {
        return Err(format!("{} is not a JSON object", excerpt(text)));
    }
    serde_json::from_str(text).map_err(|error| {
        // Tracking the field slows every record, so only a bad one is read again with it.
        let mut again = serde_json::Deserializer::from_str(text);
        match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(at) if error.is_data() && at.path().iter().len() > 0 => {
                format!("{}: {}", shorten(&at.path().to_string(), 60), describe(&error))
            }
            _ => describe(&error),
        }
    })
}

/// The cause without serde's own line number, which counts from the start of the record.
pub fn describe(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "the JSON is cut short".into();
    }
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let prefix = if error.is_syntax() { "this is not valid JSON: " } else { "" };
    format!("{prefix}{}", shorten(cause, 300))
}

/// Splits the inside of an array into what comes before its next element, and the rest.
pub fn split_gap(text: &[u8]) -> (&[u8], &[u8]) {
    let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b',';
    text.split_at(text.iter().take_while(is_gap).count())
}

/// The length of the value that `text` starts with.
pub fn value_length(text: &[u8]) -> serde_json::Result<usize> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok(values.byte_offset())
}

/// The length of the whole elements that the inside of an array starts with. Broken JSON is passed
/// on whole, for its reader to report.
pub fn whole_elements(text: &[u8]) -> Option<usize> {
    let mut end = 0;
    loop {
        let (gap, rest) = split_gap(&text[end..]);
        match value_length(rest) {
            Ok(length) => end += gap.len() + length,
            Err(error) if error.is_eof() || rest.starts_with(b"]") => {
                return Some(end).filter(|&end| end > 0);
            }
            Err(_) => return Some(text.len()),
        }
    }
}
