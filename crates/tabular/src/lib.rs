//! The one reader and writer of CSV, JSON Lines and gzip.
//!
//! Files are streamed, and taken as people save them: compressed or not, with a byte-order mark,
//! any line ending, any usual separator, a title above the header and empty rows below it.
//!
//! - [`Records`] reads JSON Lines, a JSON array or CSV into a serde type.
//! - [`Table`] scans a big CSV file on several threads without copying its cells.
//! - [`Writer`] writes CSV that is safe to open in a spreadsheet.

mod cells;
mod error;
mod input;
mod json;
mod records;
mod rows;
mod spreadsheet;
mod table;
mod text;
mod writer;

pub use error::{Error, excerpt};
pub use records::{Record, Records};
pub use rows::{Flaw, Row};
pub use spreadsheet::{check_id, whole_number};
pub use table::{Header, Table};
pub use writer::Writer;

/// The longest row or JSON record, and so the longest field.
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// The most that a gzip file may hold.
pub const MAX_DECOMPRESSED_BYTES: u64 = 64 << 30;
/// How many times its own size a gzip file may hold. Only a file of one repeated row comes near it.
pub const MAX_COMPRESSION_RATIO: u64 = 500;
/// The header is one of this many first lines.
pub const MAX_HEADER_LINE: usize = 50;
/// The most columns that a header may have.
pub const MAX_COLUMNS: usize = 1000;
