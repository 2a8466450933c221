//! Ad networks' evidence that a person saw an ad: where it comes from, and how it is read.
//!
//! - [`Source`] is one entry of `[[sources]]` in `gohobi.toml`.
//! - [`Client`] fetches a source's files for a UTC day.
//! - [`read_report`] turns a file into views.
//! - [`admob`] checks the signed callbacks that stand in for a report.

pub mod admob;
mod fetch;
mod report;
mod source;

pub use fetch::{Client, Download};
pub use report::{Columns, Reading, RowCounts, Sink, read_report};
pub use source::{Address, Kind, S3Object, Source, Sources};
