//! Running a stack: its configuration, its switches and its template.

mod config;
mod doctor;
mod template;
