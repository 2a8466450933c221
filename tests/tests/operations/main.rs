//! Running a stack: its configuration, its switches and its template.

mod config;
mod docs;
mod doctor;
mod snapshot;
mod template;
