//! The mission catalog, and progress towards each mission.
