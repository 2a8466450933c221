//! A CSV row as serde sees it: a map from column names to the cells that are not empty.

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, Error as _, IntoDeserializer, Visitor,
        value::{Error, MapDeserializer},
    },
    forward_to_deserialize_any,
};

use crate::{Row, check_id, error::shorten, spreadsheet::without_apostrophe, whole_number};

pub fn deserialize<T: DeserializeOwned>(names: &[String], row: &Row) -> Result<T, String> {
    let raw: Vec<_> = (0..names.len()).map(|column| row.cell(column)).collect();
    let mut cells = Vec::with_capacity(names.len());
    for (name, bytes) in names.iter().zip(&raw).filter(|(n, b)| !n.is_empty() && !b.is_empty()) {
        let text = str::from_utf8(bytes)
            .map_err(|_| format!("{name}: the text is not UTF-8; save the file as UTF-8"))?;
        let is_id = name.ends_with("_id");
        if is_id {
            check_id(bytes)?;
        }
        cells.push((name.as_str(), Cell { text: without_apostrophe(text), is_id }));
    }
    serde_path_to_error::deserialize(MapDeserializer::<_, Error>::new(cells.into_iter()))
        .map_err(|error| shorten(&error.to_string(), 300))
}

/// Text, unless the type asks for a number. Nothing is guessed from digits, so `042` stays `042`.
struct Cell<'a> {
    text: &'a str,
    is_id: bool,
}

impl Cell<'_> {
    fn as_bool(&self) -> Option<bool> {
        [false, true]
            .into_iter()
            .find(|&value| self.text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
    }
}

impl<'de> IntoDeserializer<'de> for Cell<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! numbers {
    ($visit:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(whole_number(self.text).map_err(Error::custom)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Error;

    /// Tagged enums take their fields this way, without saying which are flags.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.as_bool() {
            Some(flag) if !self.is_id => visitor.visit_bool(flag),
            _ => self.deserialize_str(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let known = variants.iter().find(|variant| variant.eq_ignore_ascii_case(self.text));
        visitor.visit_enum(known.map_or(self.text, |variant| variant).into_deserializer())
    }

    numbers!(visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    numbers!(visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);

    forward_to_deserialize_any! {
        bool f32 f64 char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
        ignored_any
    }
}
