//! Stand-ins for the outside services, for tests, the demo and the local stack.

pub mod admob;
pub mod fcm;
pub mod issuer;
pub mod levelplay;
pub mod max;
pub mod reports;
