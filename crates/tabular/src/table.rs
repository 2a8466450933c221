use std::{cmp::Reverse, collections::BTreeSet, io::Read};

use crate::{
    Error, Flaw, MAX_COLUMNS, MAX_HEADER_LINE, Row, excerpt,
    rows::{Dialect, unquote},
    text::{Text, lines},
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A line with this many known columns is the header, so no text in a later row can outbid it.
const ENOUGH_KNOWN: usize = 3;

/// A CSV file whose header has been found.
pub struct Table<'a> {
    text: Text<'a>,
    header: Header,
}

impl<'a> Table<'a> {
    /// Takes for the header the first line that has the `expected` columns, or else most of them.
    /// Returns `None` for an empty file.
    pub fn open(
        name: &str,
        input: impl Read + Send + 'a,
        expected: &[&str],
    ) -> Result<Option<Self>, Error> {
        let mut text = Text::open(name, input)?;
        if text.is_blank() {
            return Ok(None);
        }
        let header = Header::find(&mut text, expected)?;
        Ok(Some(Self { text, header }))
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Visits every row once, in no order, on one thread per worker. It stops when `visit` refuses a
    /// row, and reports the first such row in the file.
    pub fn scan<W: Send>(
        self,
        workers: &mut [W],
        visit: impl Fn(&mut W, Result<&Row, Flaw>) -> Result<(), String> + Sync,
    ) -> Result<(), Error> {
        let Header { dialect, file, .. } = &self.header;
        self.text.scan(dialect, workers, |worker, block| {
            dialect.each_row(block, |line, row| {
                visit(worker, row).map_err(|cause| Error::new(file, line, cause))
            })
        })
    }
}

/// A file's columns. `User ID`, `user_id` and `userId` all name the same one.
pub struct Header {
    file: String,
    line: u64,
    /// In snake case.
    pub(crate) names: Vec<String>,
    pub(crate) dialect: Dialect,
}

impl Header {
    /// Consumes `text` to the end of its header.
    pub(crate) fn find(text: &mut Text, expected: &[&str]) -> Result<Self, Error> {
        let file = text.name.as_str();
        let mut end = 0;
        let candidates = (1..).zip(lines(text.start())).take(MAX_HEADER_LINE).flat_map(|line| {
            end += line.1.len();
            SEPARATORS.map(|separator| (Self::split(file, line, separator), end))
        });
        let wanted: BTreeSet<_> = expected.iter().map(|name| snake_case(name)).collect();
        let known = |header: &Self| {
            wanted.iter().filter(|name| header.names.contains(name)).take(ENOUGH_KNOWN).count()
        };
        let best = candidates.filter(|(header, _)| known(header) > 0).min_by_key(|(header, _)| {
            (Reverse(known(header)), header.line, Reverse(header.names.len()))
        });
        let Some((header, end)) = best else {
            let first = lines(text.start().trim_ascii_start()).next().unwrap_or_default();
            let cause = format!(
                "there is no header with a column such as `{}`: the file starts with {}",
                expected.first().unwrap_or(&""),
                excerpt(first.trim_ascii()),
            );
            return Err(Error::new(file, 1, cause));
        };
        if header.names.len() > MAX_COLUMNS {
            return Err(
                header.error(format!("there are more columns than the limit of {MAX_COLUMNS}"))
            );
        }
        text.skip(end);
        Ok(header)
    }

    fn split(file: &str, (line, text): (u64, &[u8]), separator: u8) -> Self {
        let mut reader = Dialect { separator, width: 0 }.fast_reader(text);
        let record = reader.read_byte_record().ok().flatten();
        let names: Vec<_> = (record.iter().flat_map(|record| record.iter()))
            .take(MAX_COLUMNS + 1)
            .map(|name| snake_case(&String::from_utf8_lossy(&unquote(name))))
            .collect();
        Self { file: file.into(), line, dialect: Dialect { separator, width: names.len() }, names }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&snake_case(name))
    }

    /// The place of the one column with this name.
    pub fn column(&self, name: &str) -> Result<usize, Error> {
        let wanted = snake_case(name);
        let mut places = (0..self.names.len()).filter(|&place| self.names[place] == wanted);
        match (places.next(), places.next()) {
            (Some(place), None) => Ok(place),
            (None, _) => Err(self.error(format!("the column `{name}` is missing"))),
            (Some(_), Some(_)) => Err(self.error(format!("two columns are named `{name}`"))),
        }
    }

    /// An error on the header's line.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(&self.file, self.line, cause)
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len());
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_alphanumeric() {
            let starts_word =
                !previous.is_alphanumeric() || previous.is_lowercase() && letter.is_uppercase();
            if starts_word && !snake.is_empty() {
                snake.push('_');
            }
            snake.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    snake
}
