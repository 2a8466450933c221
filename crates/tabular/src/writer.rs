use std::io::{self, Write};

use crate::spreadsheet::needs_apostrophe;

/// Writes CSV in which text stays text: a cell that a spreadsheet would run as a formula gets an
/// apostrophe before it, which [`Records`](crate::Records) takes off again.
pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    pub fn new(output: W, header: &[&str]) -> io::Result<Self> {
        let mut writer = Self::without_header(output);
        writer.row(header)?;
        Ok(writer)
    }

    /// For a later part of a file.
    pub fn without_header(output: W) -> Self {
        Self(csv::WriterBuilder::new().buffer_capacity(64 << 10).from_writer(output))
    }

    /// Fails if the row is not as wide as the header.
    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            match cell.as_ref() {
                formula if needs_apostrophe(formula) => {
                    self.0.write_field(format!("'{formula}"))?
                }
                text => self.0.write_field(text)?,
            }
        }
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    /// Flushes, and gives the output back.
    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
