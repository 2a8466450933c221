use std::fmt;

/// What is wrong with a file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}, line {line}: {cause}")]
pub struct Error {
    pub file: String,
    /// Counted from 1, as an editor shows it.
    pub line: u64,
    pub cause: String,
}

impl Error {
    pub fn new(file: &str, line: u64, cause: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line, cause: cause.to_string() }
    }
}

/// A value as a message may quote it: short, and with no control characters.
pub fn excerpt(value: impl AsRef<[u8]>) -> String {
    format!("`{}`", shorten(&String::from_utf8_lossy(value.as_ref()), 60))
}

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c });
    let start: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
