//! Who is told of an event, when, and in which words.
//!
//! An [`Event`] becomes a [`Job`]. Every minute, [`dispatch`] walks each job's audience a little
//! further and releases [`Batch`]es of people; [`send_batch`] judges them again, charges them to
//! the clock minute and pushes. Everyone a job has examined is either counted or in exactly one
//! batch, and one atomic [`Step`] moves them, so a crash can repeat a push but never lose one.

mod audience;
mod batch;
mod counts;
mod directory;
mod dispatch;
mod event;
mod fields;
mod job;
mod ports;
mod preview;
mod push;
mod record;
mod ring;
mod send;
mod settings;
mod templates;
mod updates;
mod walk;

pub use batch::{Batch, BatchKey, Recipient, Tier};
pub use counts::{Counts, Failure, LeftOut};
pub use directory::{Device, DeviceId, Fact, Link, Member, Ownership, Profile, Restriction};
pub use dispatch::{Dispatched, dispatch};
pub use event::{Closed, Event, EventId, EventMessage, EventType};
pub use job::{Job, JobReport, Status, Stop, take_event};
pub use ports::{
    Allowances, BatchQueue, Directory, Gateway, Jobs, Quota, Step, Timer, Usage, Write,
};
pub use preview::{Preview, preview};
pub use push::{Delivery, Push};
pub use record::{DirectoryRecord, Subject};
pub use ring::{Cursor, Place, Span};
pub use send::{Sent, send_batch};
pub use settings::{FcmSettings, Priority, QuietHours, Rule, Settings};
pub use templates::{Templates, Text};
pub use updates::{UserData, apply_record, erase_user, export_user};

/// What the dispatcher, the sender and the preview all work with.
pub struct Context<'a, Store, Time> {
    pub store: &'a Store,
    pub clock: &'a Time,
    pub settings: &'a Settings,
    /// Stands in for the time zone of a person who has none.
    pub calendar: &'a model::Calendar,
}
