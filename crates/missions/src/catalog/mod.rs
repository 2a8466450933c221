//! The `[[missions]]` list of `gohobi.toml`.

mod count;
mod defaults;
mod mission;
mod text;

use std::fmt;

use jiff::Timestamp;
use model::{Cadence, MissionId};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, value::MapAccessDeserializer},
};

pub use self::{
    count::{
        Count, CountReply, CountRequest, DailyCount, FieldPath, LambdaCount, SqlCount, UserIdType,
    },
    mission::{Campaign, Mission, Moment},
    text::Text,
};

/// Every mission there has been, in the order in which apps list them.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Catalog(Vec<Mission>);

impl Catalog {
    pub const MAX_MISSIONS: usize = 2_000;
    /// A user's day is one stored item, with a mark for each step towards each target.
    pub const MAX_DAILY_TARGETS_AT_ONCE: u64 = 2_000;

    pub fn get(&self, id: &MissionId) -> Option<&Mission> {
        self.iter().find(|mission| mission.id == *id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mission> {
        self.0.iter()
    }

    pub fn open_at(&self, time: Timestamp) -> impl Iterator<Item = &Mission> {
        self.iter().filter(move |mission| mission.is_open_at(time))
    }

    /// Without the missions that the behaviour log has no part in.
    pub fn daily_only(&self) -> Self {
        Self(self.iter().filter(|mission| mission.cadence() == Cadence::Daily).cloned().collect())
    }

    fn add(&mut self, mission: Mission) -> Result<(), String> {
        mission.check().map_err(|cause| format!("mission `{}`: {cause}", mission.id))?;
        if self.get(&mission.id).is_some() {
            return Err(format!("there is already a mission `{}`", mission.id));
        }
        if self.0.len() == Self::MAX_MISSIONS {
            return Err(format!("a catalog holds at most {} missions", Self::MAX_MISSIONS));
        }
        self.0.push(mission);
        Ok(())
    }

    /// The load can only rise when a mission starts, so those are the moments to look at.
    fn check_daily_load(&self) -> Result<(), String> {
        for mission in self.iter() {
            let targets: u64 = (self.open_at(mission.start()))
                .filter(|open| open.cadence() == Cadence::Daily)
                .map(Mission::target)
                .sum();
            if targets > Self::MAX_DAILY_TARGETS_AT_ONCE {
                return Err(format!(
                    "when `{}` starts, the targets of the open daily missions add up to {targets}; \
                     the limit is {}",
                    mission.id,
                    Self::MAX_DAILY_TARGETS_AT_ONCE,
                ));
            }
        }
        Ok(())
    }
}

// By hand, so that a mission is checked while the parser still stands on its line.
impl<'de> Deserialize<'de> for Catalog {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Missions)
    }
}

struct Missions;

impl<'de> de::Visitor<'de> for Missions {
    type Value = Catalog;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of missions, each under its own `[[missions]]`")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Catalog, A::Error> {
        let mut catalog = Catalog(Vec::new());
        while list.next_element_seed(AddTo(&mut catalog))?.is_some() {}
        catalog.check_daily_load().map_err(de::Error::custom)?;
        Ok(catalog)
    }
}

struct AddTo<'a>(&'a mut Catalog);

impl<'de> de::DeserializeSeed<'de> for AddTo<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for AddTo<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a mission")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        let mission = Mission::deserialize(MapAccessDeserializer::new(fields))?;
        self.0.add(mission).map_err(de::Error::custom)
    }
}
