//! The rows of a block of CSV.
//!
//! `simd-csv` reads the usual row: one line, as wide as the header. It takes every quote for the
//! start of a quoted field, though, so from the first unusual row to the end of the block the
//! `csv` crate takes over, for which a quote inside a field is only text.

use std::{borrow::Cow, io::Read};

use memchr::{memchr, memrchr_iter};
use simd_csv::{ZeroCopyByteRecord, ZeroCopyReaderBuilder};

use crate::{
    MAX_ROW_BYTES,
    error::row_too_long,
    text::{Block, Framing, count, lines, whole_lines},
};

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
    pub fn fast_reader(self, text: &[u8]) -> simd_csv::ZeroCopyReader<&[u8]> {
        ZeroCopyReaderBuilder::with_capacity(text.len().clamp(1, 16 << 10))
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text)
    }

    /// Visits each row that is not blank with its line number, until `visit` fails.
    pub fn each_row<E>(
        self,
        block: &Block,
        mut visit: impl FnMut(u64, Result<&Row, String>) -> Result<(), E>,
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
        mut visit: impl FnMut(u64, Result<&Row, String>) -> Result<(), E>,
    ) -> Result<(), E> {
        // Only a row whose quote never closes reads on to the second of these line ends.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .terminator(csv::Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(text.chain(&b"\n\n"[..]));
        let mut record = csv::ByteRecord::new();
        let mut start = 0;
        while reader.read_byte_record(&mut record).expect("any bytes are flexible CSV") {
            let end = reader.position().byte() as usize;
            let mut source = &text[start.min(text.len())..end.min(text.len())];
            while let [b'\n', rest @ ..] = source {
                (source, line) = (rest, line + 1);
            }
            if end == text.len() + 2 {
                visit(line, Err("a quote opens here and never closes".into()))?;
            } else if !self.is_blank(source) {
                let row = Row(Cells::Unquoted(&record));
                visit(line, self.check(source, record.len()).map(|()| &row))?;
            }
            (start, line) = (end, line + count(b'\n', source));
        }
        Ok(())
    }

    fn check(self, source: &[u8], width: usize) -> Result<(), String> {
        let row = source.trim_ascii_end();
        if memchr(b'\n', row).is_some() {
            // Two stray quotes in one column make valid CSV of all the rows between them.
            let is_row = |line: &[u8]| count(self.separator, line) + 1 >= self.width as u64;
            let (first, last) = (lines(row).next(), lines(row).last());
            if width != self.width || first.is_some_and(is_row) && last.is_some_and(is_row) {
                let taken = count(b'\n', row);
                return Err(format!("a stray quote here takes in the next {taken} line(s)"));
            }
        }
        if row.len() > MAX_ROW_BYTES {
            return Err(row_too_long());
        }
        if width == self.width {
            return Ok(());
        }
        let cut = width < self.width && !source.ends_with(b"\n");
        let hint = if cut { ": the file is cut short" } else { "" };
        Err(format!("the row has {width} field(s) and the header has {}{hint}", self.width))
    }

    #[inline]
    fn is_blank(self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte == self.separator || byte == b'"' || byte.is_ascii_whitespace())
    }
}
