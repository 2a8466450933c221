//! What the directory holds. Each item merges records so that their order does not matter.
//!
//! An item's `version` rises with each write: 0 means that it is not stored.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use model::{UserId, stable_hash};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Restriction {
    None,
    Mild,
    Severe,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub last_login_at: Option<Timestamp>,
    pub language: Option<String>,
    pub time_zone: Option<String>,
    pub active: bool,
    pub restriction: Restriction,
    pub push_event_notifications: bool,
    pub push_friend_notifications: bool,
}

/// Names a device without revealing its token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeviceId(pub u64);

impl DeviceId {
    pub fn of(token: &str) -> Self {
        Self(stable_hash(token.as_bytes()))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub token: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fid: bool,
    pub updated_at: Timestamp,
}

impl Device {
    pub fn id(&self) -> DeviceId {
        DeviceId::of(&self.token)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

/// A user and their devices: everything that sending to them needs, in one read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub user_id: UserId,
    /// Absent while only their devices are known, and once they are deleted.
    pub profile: Option<Profile>,
    pub updated_at: Option<Timestamp>,
    pub devices: Vec<Device>,
    /// Records up to this time are void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
    pub version: u64,
}

impl Member {
    /// Beyond this, the device registered longest ago is dropped.
    pub const MAX_DEVICES: usize = 10;

    pub fn unknown(user_id: UserId) -> Self {
        let devices = Vec::new();
        Self { user_id, profile: None, updated_at: None, devices, erased_at: None, version: 0 }
    }

    pub(crate) fn voids(&self, time: Timestamp) -> bool {
        Some(time) <= self.erased_at
    }

    pub(crate) fn set_profile(&mut self, profile: &Profile, time: Timestamp) {
        if !self.voids(time) && Some(time) > self.updated_at {
            (self.profile, self.updated_at) = (Some(profile.clone()), Some(time));
        }
    }

    pub(crate) fn erase(&mut self, time: Timestamp) {
        self.erased_at = self.erased_at.max(Some(time));
        if self.updated_at <= self.erased_at {
            (self.profile, self.updated_at) = (None, None);
        }
        self.devices.retain(|device| device.updated_at > time);
    }

    pub(crate) fn add_device(&mut self, device: Device) {
        self.remove_device(device.id());
        self.devices.push(device);
        self.devices.sort_by_key(|device| std::cmp::Reverse((device.updated_at, device.id())));
        self.devices.truncate(Self::MAX_DEVICES);
    }

    pub(crate) fn remove_device(&mut self, id: DeviceId) {
        self.devices.retain(|device| device.id() != id);
    }
}

/// Whose a device is. It outlives its owners, so that a late record cannot take the device back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ownership {
    pub device: DeviceId,
    /// The member who lists the device, if any.
    pub owner: Option<UserId>,
    pub registered_at: Option<Timestamp>,
    /// When each user, by a hash of their id, last gave the device up.
    pub removals: BTreeMap<String, Timestamp>,
    pub version: u64,
}

impl Ownership {
    const MAX_REMOVALS: usize = 16;

    pub fn unknown(device: DeviceId) -> Self {
        Self { device, owner: None, registered_at: None, removals: BTreeMap::new(), version: 0 }
    }

    pub(crate) fn register(&mut self, member: &Member, time: Timestamp) {
        if Some(time) > self.registered_at {
            let removed = self.removals.get(&Self::alias(&member.user_id)) >= Some(&time);
            self.registered_at = Some(time);
            self.owner = (!removed && !member.voids(time)).then(|| member.user_id.clone());
        }
    }

    /// A user's removal never takes the device from somebody else.
    pub(crate) fn remove(&mut self, user: &UserId, time: Timestamp) {
        if self.registered_at > Some(time) {
            return;
        }
        self.owner.take_if(|owner| owner == user);
        let removal = self.removals.entry(Self::alias(user)).or_insert(time);
        *removal = time.max(*removal);
        if self.removals.len() > Self::MAX_REMOVALS {
            let oldest = self.removals.values().min().copied();
            self.removals.retain(|_, time| Some(*time) > oldest);
        }
    }

    fn alias(user: &UserId) -> String {
        format!("{:x}", stable_hash(user.as_str().as_bytes()))
    }
}

/// The newest word on a friendship or a block. At equal times, removal wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fact {
    pub updated_at: Timestamp,
    pub deleted: bool,
}

/// Everything between two users, as one of them sees it. The other holds its mirror image.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub user_id: UserId,
    pub other_id: UserId,
    pub friend: Option<Fact>,
    pub blocks: Option<Fact>,
    pub blocked_by: Option<Fact>,
    pub version: u64,
}

impl Link {
    pub(crate) fn unknown(user_id: UserId, other_id: UserId) -> Self {
        Self { user_id, other_id, friend: None, blocks: None, blocked_by: None, version: 0 }
    }

    pub fn is_friendship(&self) -> bool {
        holds(self.friend)
    }

    pub fn is_blocked(&self) -> bool {
        holds(self.blocks) || holds(self.blocked_by)
    }

    /// A link that says nothing is not stored.
    pub fn is_empty(&self) -> bool {
        self.facts().next().is_none()
    }

    /// An empty link is deleted, so a plain count would start again, and a slow writer could take
    /// a new link for the one that it had read. The newest fact's time tells them apart.
    pub fn next_version(&self) -> u64 {
        let newest = self.facts().map(|fact| fact.updated_at.as_nanosecond()).max();
        newest.and_then(|time| time.try_into().ok()).unwrap_or(0).max(self.version + 1)
    }

    pub(crate) fn facts(&self) -> impl Iterator<Item = Fact> {
        [self.friend, self.blocks, self.blocked_by].into_iter().flatten()
    }

    pub(crate) fn mirror(&self) -> Self {
        Self {
            user_id: self.other_id.clone(),
            other_id: self.user_id.clone(),
            blocks: self.blocked_by,
            blocked_by: self.blocks,
            ..*self
        }
    }

    pub(crate) fn erase(&mut self, time: Timestamp) {
        for fact in [&mut self.friend, &mut self.blocks, &mut self.blocked_by] {
            fact.take_if(|fact| fact.updated_at <= time);
        }
    }
}

fn holds(fact: Option<Fact>) -> bool {
    fact.is_some_and(|fact| !fact.deleted)
}
