use std::{
    collections::VecDeque,
    io::Read,
    sync::{Condvar, Mutex},
};

use serde::de::DeserializeOwned;

use crate::{
    Error, Header, cells, json,
    text::{Block, Framing, Text, count, lines, whole_lines},
};

/// One record, or why it cannot be read. The file goes on after a bad one.
#[derive(Debug, PartialEq, Eq)]
pub struct Record<T> {
    pub line: u64,
    pub value: Result<T, String>,
}

/// The records of a file of JSON Lines, one JSON array, or CSV. An `Err` is the last item: the rest
/// of the file cannot be read.
///
/// A CSV row is a map from its columns' names, in snake case, to its cells that are not empty.
pub struct Records<'a, T> {
    text: Text<'a>,
    format: Format,
    block: Block,
    ready: VecDeque<Result<Record<T>, Error>>,
    failed: bool,
}

impl<'a, T: DeserializeOwned> Records<'a, T> {
    /// `columns` are those that a CSV file must have; they tell its header from a title.
    pub fn open(name: &str, input: impl Read + Send + 'a, columns: &[&str]) -> Result<Self, Error> {
        let mut text = Text::open(name, input)?;
        let format = Format::detect(&mut text, columns)?;
        Ok(Self { text, format, block: Block::default(), ready: VecDeque::new(), failed: false })
    }

    /// In place of iterating: parses on several threads, and visits batches in the file's order.
    pub fn read_all(
        self,
        threads: usize,
        visit: impl FnMut(&[Record<T>]) + Send,
    ) -> Result<(), Error>
    where
        T: Send,
    {
        let (name, format) = (self.text.name.clone(), self.format);
        let (turn, turn_passed) = (Mutex::new((0, visit)), Condvar::new());
        let mut workers: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        self.text.scan(&format, &mut workers, |records, block| {
            records.clear();
            let read = format.read(&name, block, |record| records.push(record));
            let mut turn = (turn.lock())
                .and_then(|turn| turn_passed.wait_while(turn, |(next, _)| *next != block.number))
                .expect("another visit panicked");
            // Before the visit, so that a panic in it still wakes the other threads.
            turn.0 += 1;
            turn_passed.notify_all();
            turn.1(records);
            read
        })
    }

    fn read_block(&mut self) -> Result<bool, Error> {
        let more = self.text.next_block(&self.format, &mut self.block)?;
        if more {
            let keep = |record| self.ready.push_back(Ok(record));
            self.format.read(&self.text.name, &self.block, keep)?;
        }
        Ok(more)
    }
}

impl<T: DeserializeOwned> Iterator for Records<'_, T> {
    type Item = Result<Record<T>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.failed {
            match self.read_block() {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    self.ready.push_back(Err(error));
                    self.failed = true;
                }
            }
        }
        self.ready.pop_front()
    }
}

enum Format {
    JsonLines,
    JsonArray,
    Csv(Header),
}

impl Format {
    fn detect(text: &mut Text, columns: &[&str]) -> Result<Self, Error> {
        let start = text.start().trim_ascii_start();
        if let [b'[', inside @ ..] = start
            && matches!(inside.trim_ascii_start(), [] | [b'{' | b']', ..])
        {
            text.skip(text.start().len() - inside.len());
            return Ok(Self::JsonArray);
        }
        if start.is_empty() || start.starts_with(b"{") {
            return Ok(Self::JsonLines);
        }
        // A bad first line must not hide the good ones after it.
        let has_objects = lines(start).any(|line| line.starts_with(b"{"));
        match Header::find(text, columns) {
            Ok(header) => {
                columns.iter().try_for_each(|name| header.column(name).map(drop))?;
                Ok(Self::Csv(header))
            }
            Err(_) if has_objects => Ok(Self::JsonLines),
            Err(error) => Err(error),
        }
    }

    fn read<T: DeserializeOwned>(
        &self,
        name: &str,
        block: &Block,
        mut visit: impl FnMut(Record<T>),
    ) -> Result<(), Error> {
        match self {
            Self::JsonLines => {
                for (line, text) in (block.first_line..).zip(lines(&block.text)) {
                    if let text @ [_, ..] = text.trim_ascii() {
                        visit(Record { line, value: json::deserialize(text) });
                    }
                }
                Ok(())
            }
            Self::JsonArray => read_elements(name, block, visit),
            Self::Csv(header) => header.dialect.each_row(block, |line, row| {
                let value = row
                    .map_err(|flaw| flaw.to_string())
                    .and_then(|row| cells::deserialize(&header.names, row));
                visit(Record { line, value });
                Ok(())
            }),
        }
    }
}

fn read_elements<T: DeserializeOwned>(
    name: &str,
    block: &Block,
    mut visit: impl FnMut(Record<T>),
) -> Result<(), Error> {
    let (mut text, mut line) = (&block.text[..], block.first_line);
    loop {
        let (gap, rest) = json::split_gap(text);
        line += count(b'\n', gap);
        let end: &[u8] = if block.is_last { b"]" } else { b"" };
        if rest.trim_ascii_end() == end {
            return Ok(());
        }
        let length = json::value_length(rest)
            .map_err(|error| Error::new(name, line, json::describe(&error)))?;
        let (element, after) = rest.split_at(length);
        visit(Record { line, value: json::deserialize(element) });
        (text, line) = (after, line + count(b'\n', element));
    }
}

impl Framing for Format {
    fn whole_rows(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::JsonLines => whole_lines(text),
            Self::JsonArray => json::whole_elements(text),
            Self::Csv(header) => header.dialect.whole_rows(text),
        }
    }
}
