//! The rows of a block of CSV.
//!
//! `simd-csv` reads the usual row: one line, as wide as the header. It takes every quote for the
//! start of a quoted field, though, so from the first unusual row to the end of the block the
//! `csv` crate takes over, for which a quote inside a field is only text.

use std::{borrow::Cow, io::Read};

use memchr::{memchr_iter, memrchr_iter};
use simd_csv::{ZeroCopyByteRecord, ZeroCopyReaderBuilder};

use crate::{
    MAX_ROW_BYTES,
    text::{Block, Framing, count, lines, whole_lines},
};

/// Both readers drop a byte-order mark from the start of their input, where a block has only data.
const LEAD_IN: &[u8] = b"\n";

/// One row, as wide as the header.
pub struct Row<'a>(Cells<'a>);

enum Cells<'a> {
    Quoted(ZeroCopyByteRecord<'a>),
    Unquoted(&'a csv::ByteRecord),
}

impl Row<'_> {
    /// A cell's text, without its quotes and the spaces around it.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> Cow<'_, [u8]> {
        match &self.0 {
            Cells::Quoted(record) => unquote(&record[column]),
            Cells::Unquoted(record) => Cow::Borrowed(record[column].trim_ascii()),
        }
    }
}

#[inline(always)]
pub fn unquote(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => simd_csv::unescape(inner.trim_ascii(), b'"'),
        bare => Cow::Borrowed(bare),
    }
}

/// Why some lines are not a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("the row has {found} field(s) and the header has {expected}")]
    Width { found: usize, expected: usize },
    #[error("the row has {found} field(s) and the header has {expected}: the file is cut short")]
    CutShort { found: usize, expected: usize },
    #[error("the row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20)]
    TooLong,
    #[error("a quote opens here and never closes")]
    OpenQuote,
    #[error("a stray quote here takes in the next {0} line(s)")]
    StrayQuote(u64),
    /// Valid CSV, but also just what two stray quotes in one column make of the rows between them.
    #[error("a quote here takes in the next {0} line(s), which look like rows of their own")]
    QuotedRows(u64),
}

#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub width: usize,
}

impl Framing for Dialect {
    /// Rows end at a line end with an even number of quotes before it. If no row can be that long,
    /// a quote was stray, and the block's reader will know what to make of it.
    fn whole_rows(&self, text: &[u8]) -> Option<usize> {
        let (mut quotes, mut counted_to) = (count(b'"', text), text.len());
        let balanced = memrchr_iter(b'\n', text).find(|&end| {
            quotes -= count(b'"', &text[end..counted_to]);
            counted_to = end;
            quotes % 2 == 0
        });
        balanced.map(|end| end + 1).or(whole_lines(text).filter(|_| text.len() > MAX_ROW_BYTES))
    }
}

impl Dialect {
    pub fn fast_reader(self, text: &[u8]) -> simd_csv::ZeroCopyReader<impl Read> {
        ZeroCopyReaderBuilder::with_capacity(text.len().clamp(1, 16 << 10))
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(LEAD_IN.chain(text))
    }

    /// Visits each row that is not blank with its line number, until `visit` fails.
    pub fn each_row<E>(
        self,
        block: &Block,
        mut visit: impl FnMut(u64, Result<&Row, Flaw>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut reader = self.fast_reader(&block.text);
        let mut rest = &block.text[..];
        for (number, line) in (block.first_line..).zip(lines(rest)) {
            let content = line.strip_suffix(b"\n").unwrap_or(line);
            let content = content.strip_suffix(b"\r").unwrap_or(content);
            if !content.is_empty() {
                let is_last_line = rest[line.len()..].trim_ascii_start().is_empty();
                let record = reader.read_byte_record().ok().flatten().filter(|record| {
                    record.len() == self.width
                        && record.as_slice().len() == content.len()
                        && content.len() <= MAX_ROW_BYTES
                        // The block's last line has no next line to show that a quote stayed open.
                        && (!is_last_line || count(b'"', line).is_multiple_of(2))
                });
                let Some(record) = record else {
                    return self.each_unusual_row(rest, number, visit);
                };
                if !self.is_blank(content) {
                    visit(number, Ok(&Row(Cells::Quoted(record))))?;
                }
            }
            rest = &rest[line.len()..];
        }
        Ok(())
    }

    #[cold]
    fn each_unusual_row<E>(
        self,
        text: &[u8],
        mut line: u64,
        mut visit: impl FnMut(u64, Result<&Row, Flaw>) -> Result<(), E>,
    ) -> Result<(), E> {
        // Only a row whose quote never closes reads on to the second of these line ends.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .terminator(csv::Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(LEAD_IN.chain(text).chain(&b"\n\n"[..]));
        let mut record = csv::ByteRecord::new();
        let mut start = 0;
        while reader.read_byte_record(&mut record).expect("any bytes are flexible CSV") {
            let end = reader.position().byte() as usize - LEAD_IN.len();
            let mut source = &text[start.min(text.len())..end.min(text.len())];
            while let [b'\n', rest @ ..] = source {
                (source, line) = (rest, line + 1);
            }
            if end == text.len() + 2 {
                visit(line, Err(Flaw::OpenQuote))?;
            } else if !self.is_blank(source) {
                let row = Row(Cells::Unquoted(&record));
                visit(line, self.check(source, record.len()).map(|()| &row))?;
            }
            (start, line) = (end, line + count(b'\n', source));
        }
        Ok(())
    }

    fn check(self, source: &[u8], found: usize) -> Result<(), Flaw> {
        let (row, expected) = (source.trim_ascii_end(), self.width);
        if let taken @ 1.. = count(b'\n', row) {
            if found != expected || !self.is_quoted_properly(row) {
                return Err(Flaw::StrayQuote(taken));
            }
            let is_row = |line: &[u8]| count(self.separator, line) + 1 >= expected as u64;
            if lines(row).next().is_some_and(is_row) && lines(row).last().is_some_and(is_row) {
                return Err(Flaw::QuotedRows(taken));
            }
        }
        match found {
            _ if row.len() > MAX_ROW_BYTES => Err(Flaw::TooLong),
            _ if found == expected => Ok(()),
            _ if found < expected && !source.ends_with(b"\n") => {
                Err(Flaw::CutShort { found, expected })
            }
            _ => Err(Flaw::Width { found, expected }),
        }
    }

    /// Whether every quoted stretch starts and ends at the edge of a field, or at a doubled quote.
    fn is_quoted_properly(self, row: &[u8]) -> bool {
        let is_edge =
            |byte: Option<&u8>| byte.is_none_or(|&byte| byte == self.separator || byte == b'"');
        memchr_iter(b'"', row)
            .enumerate()
            .all(|(nth, at)| is_edge(if nth % 2 == 0 { row[..at].last() } else { row.get(at + 1) }))
    }

    #[inline]
    fn is_blank(self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte == self.separator || byte == b'"' || byte.is_ascii_whitespace())
    }
}
