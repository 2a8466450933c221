//! The gohobi.toml file.
