//! A file cut into blocks of whole rows, which threads can then read apart.

use std::{
    io::{ErrorKind, Read},
    mem,
    sync::Mutex,
    thread,
};

use memchr::{memchr, memchr_iter, memrchr};

use crate::{
    Error, Flaw, MAX_ROW_BYTES,
    input::{self, Input},
};

/// Small enough to stay in a core's cache between being read and being parsed.
const BLOCK_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    /// Its place in the file, from 0.
    pub number: u64,
    pub first_line: u64,
    pub is_last: bool,
}

/// How a format's rows end.
pub trait Framing {
    /// The length of the whole rows at the start of `text`, if it holds any.
    fn whole_rows(&self, text: &[u8]) -> Option<usize>;
}

pub struct Text<'a> {
    pub name: String,
    /// `None` once it has ended.
    input: Option<Input<'a>>,
    /// Read but not yet handed out. It starts on `line`.
    ahead: Vec<u8>,
    line: u64,
    blocks: u64,
    lines_end_in_cr: bool,
    finished: bool,
}

impl<'a> Text<'a> {
    pub fn open(name: &str, input: impl Read + Send + 'a) -> Result<Self, Error> {
        let input = input::decode(input).map_err(|error| Error::new(name, 1, error))?;
        let mut text = Self {
            name: name.to_owned(),
            input: Some(input),
            ahead: Vec::new(),
            line: 1,
            blocks: 0,
            lines_end_in_cr: false,
            finished: false,
        };
        let mut start = Vec::new();
        text.read_more(&mut start, 0)?;
        let first_line = lines(&start).next().unwrap_or_default();
        text.lines_end_in_cr = first_line.trim_ascii_end().contains(&b'\r');
        text.mend_line_ends(&mut start);
        text.ahead = start;
        Ok(text)
    }

    /// The start of the file, for telling its format.
    pub fn start(&self) -> &[u8] {
        &self.ahead
    }

    pub fn is_blank(&self) -> bool {
        self.input.is_none() && self.ahead.trim_ascii().is_empty()
    }

    /// Drops the first `length` bytes of [`Self::start`].
    pub fn skip(&mut self, length: usize) {
        self.line += count(b'\n', &self.ahead[..length]);
        self.ahead.drain(..length);
    }

    /// Refills `block`, or returns false after the last block or an error.
    pub fn next_block(&mut self, framing: &impl Framing, block: &mut Block) -> Result<bool, Error> {
        if mem::replace(&mut self.finished, true) {
            return Ok(false);
        }
        let text = &mut block.text;
        let mut length = self.ahead.len();
        text.resize(text.len().max(length), 0);
        text[..length].copy_from_slice(&self.ahead);
        let end = loop {
            self.read_more(text, length)?;
            length = text.len();
            if self.input.is_none() {
                break length;
            }
            match framing.whole_rows(text) {
                Some(end) => break end,
                None if length > MAX_ROW_BYTES => {
                    return Err(Error::new(&self.name, self.line, Flaw::TooLong));
                }
                None => {}
            }
        };
        self.ahead.clear();
        self.ahead.extend_from_slice(&text[end..]);
        text.truncate(end);
        (block.number, block.first_line) = (self.blocks, self.line);
        block.is_last = self.input.is_none();
        self.blocks += 1;
        self.line += count(b'\n', text);
        self.finished = block.is_last;
        Ok(true)
    }

    /// Shares the blocks out between one thread per worker. Of several errors, the file's first wins.
    pub fn scan<W: Send>(
        self,
        framing: &(impl Framing + Sync),
        workers: &mut [W],
        read: impl Fn(&mut W, &Block) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        assert!(!workers.is_empty(), "a scan needs a worker");
        let shared = Mutex::new(self);
        let text = || shared.lock().expect("reading does not panic");
        let work = &|worker: &mut W| {
            let mut block = Block::default();
            while text().next_block(framing, &mut block)? {
                read(worker, &block).inspect_err(|_| text().finished = true)?;
            }
            Ok::<(), Error>(())
        };
        let first_error = thread::scope(|scope| {
            let threads: Vec<_> =
                workers.iter_mut().map(|worker| scope.spawn(move || work(worker))).collect();
            threads
                .into_iter()
                .filter_map(|thread| thread.join().expect("a worker panicked").err())
                .min_by_key(|error| error.line)
        });
        first_error.map_or(Ok(()), Err)
    }

    /// Replaces what follows the first `kept` bytes of `text` with up to a block of new ones.
    fn read_more(&mut self, text: &mut Vec<u8>, kept: usize) -> Result<(), Error> {
        let mut length = kept;
        text.resize(kept + BLOCK_BYTES, 0);
        while let Some(input) = self.input.as_mut().filter(|_| length < text.len()) {
            match input.read(&mut text[length..]) {
                Ok(0) => self.input = None,
                Ok(read) => length += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    let line = self.line + count(b'\n', &text[..length]);
                    return Err(Error::new(&self.name, line, error));
                }
            }
        }
        text.truncate(length);
        self.mend_line_ends(&mut text[kept..]);
        Ok(())
    }

    fn mend_line_ends(&self, text: &mut [u8]) {
        if self.lines_end_in_cr {
            text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
    }
}

pub fn count(byte: u8, text: &[u8]) -> u64 {
    memchr_iter(byte, text).count() as u64
}

/// The length of the whole lines at the start of `text`, if it holds any.
pub fn whole_lines(text: &[u8]) -> Option<usize> {
    memrchr(b'\n', text).map(|end| end + 1)
}

/// Each line with its line ending, if it has one.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr(b'\n', text).map_or(text.len(), |end| end + 1);
        text.split_off(..length).filter(|line| !line.is_empty())
    })
}
