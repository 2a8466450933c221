//! The words that every part of Gohobi shares: ids, coins and the business calendar.

mod bounds;
mod calendar;
mod coins;
mod dates;
mod ids;
mod period;
mod time;

pub use bounds::within;
pub use calendar::Calendar;
pub use coins::Coins;
pub use dates::{DATE_SPELLINGS, TWIN_DATE_SPELLINGS};
pub use ids::{BadId, MissionId, UserId, stable_hash};
pub use period::{Cadence, Period};
pub use time::{Clock, SystemClock, is_far_ahead};
