//! Ad networks' reports and callbacks.
