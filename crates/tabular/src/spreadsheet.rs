//! What spreadsheets do to text.

use std::str::FromStr;

use crate::excerpt;

/// Refuses an id that was rewritten as a number: `1.23E+11`, `42.0` or `1,234`.
/// Ids that only resemble one, such as `12e45`, pass.
#[inline]
pub fn check_id(id: &[u8]) -> Result<(), String> {
    let is_rewritten = match id.iter().position(|byte| !byte.is_ascii_digit()) {
        Some(digits @ 1..) if matches!(id[digits], b'.' | b',' | b' ' | b'E' | b'e') => {
            is_number_format(digits, &id[digits..])
        }
        _ => false,
    };
    if !is_rewritten {
        return Ok(());
    }
    Err(format!(
        "the id {} was turned into a number, as a spreadsheet does; use the original file, or \
         import the column as text",
        excerpt(id)
    ))
}

/// Whether `tail`, after so many digits, makes a formatted number of them.
fn is_number_format(digits: usize, tail: &[u8]) -> bool {
    let all_digits = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    let scientific = match tail {
        [b'E' | b'e', b'+', _, _] => all_digits(&tail[2..]),
        [b'.' | b',', fraction @ .., b'E' | b'e', b'+', tens, ones] => {
            all_digits(fraction) && all_digits(&[*tens, *ones])
        }
        _ => false,
    };
    let grouped = !tail[0].is_ascii_alphabetic()
        && tail.chunks(4).all(|group| matches!(group, [mark, rest @ ..] if *mark == tail[0] && rest.len() == 3 && all_digits(rest)));
    digits == 1 && scientific || digits <= 3 && grouped || matches!(tail, b".0" | b".00" | b",00")
}

/// Reads `250`, `250.00` or `2.50E+02`. It refuses `2.5E+02`, which may have been rounded, and
/// `2.500` or `2,500`, which are thousands in some countries only.
pub fn whole_number<T: FromStr>(cell: &str) -> Result<T, String> {
    let number = match cell.split_once('.') {
        None => cell.parse().ok(),
        Some((whole, "0" | "00")) => whole.parse().ok(),
        Some((whole, rest)) => (rest.split_once(['E', 'e']))
            .filter(|(fraction, exponent)| exponent.parse() == Ok(fraction.len()))
            .and_then(|(fraction, _)| format!("{whole}{fraction}").parse().ok()),
    };
    number
        .ok_or_else(|| format!("{} is not a whole number in range, in plain digits", excerpt(cell)))
}

/// Whether a spreadsheet would run `cell` as a formula, or would but for the apostrophes before it.
/// Writing adds one apostrophe to such a cell and reading takes one away, so nothing is lost.
#[inline]
pub(crate) fn needs_apostrophe(cell: &str) -> bool {
    if cell.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric()) {
        return false;
    }
    match cell.trim_start_matches(['\'', ' ']).as_bytes() {
        [b'-', number @ ..] => !number.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.'),
        [b'=' | b'+' | b'@' | b'\t' | b'\r' | b'\n', ..] => true,
        _ => false,
    }
}

pub(crate) fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(cell)
}
