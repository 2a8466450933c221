//! The API for apps and their back ends.
