use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use model::UserId;
use notifications::{DeviceId, Directory, Link, Member, Ownership, Place, Span, Write};
use serde::Serialize;

use super::PushStore;
use crate::dynamo::{self, Expr, Key, Query};

/// The ring's index is split by a place's first digit, so that logins do not heat one partition.
const ARCS: &str = "0123456789abcdef";

#[derive(Serialize)]
struct MemberItem {
    #[serde(flatten)]
    member: Member,
    #[serde(flatten)]
    on_ring: Option<OnRing>,
}

#[derive(Serialize)]
struct OnRing {
    arc: String,
    place: Place,
}

impl Directory for PushStore {
    async fn members(&self, users: &[UserId]) -> Result<Vec<Member>> {
        self.directory.get_many(users.iter().map(member_key).collect()).await
    }

    async fn ring(&self, span: &Span, limit: usize) -> Result<Vec<Member>> {
        let arcs = arc_of(&span.from)..=arc_of(&span.to);
        let mut members = Vec::new();
        for arc in ARCS.split_inclusive(|_| true).filter(|arc| arcs.contains(arc)) {
            let wanted = limit - members.len();
            let keys = Expr::new("#arc = :arc AND #place BETWEEN :from AND :to");
            let keys = keys.with(":arc", arc).with(":from", &span.from).with(":to", &span.to);
            let found = self.directory.query(Query::new(keys).on_index("ring").page_size(wanted));
            members.extend(found.take(wanted).try_collect::<Vec<Member>>().await?);
            if members.len() == limit {
                break;
            }
        }
        Ok(members)
    }

    async fn links(&self, user: &UserId, span: &Span, limit: usize) -> Result<Vec<Link>> {
        let (first, last) = (link_key(user, &span.from), link_key(user, &span.to));
        let query = Query::between(first.pk, &first.sk, &last.sk).page_size(limit);
        self.directory.query(query).take(limit).try_collect().await
    }

    async fn ownership(&self, device: DeviceId) -> Result<Ownership> {
        let stored = self.directory.get(ownership_key(device)).await?;
        Ok(stored.unwrap_or_else(|| Ownership::unknown(device)))
    }

    async fn write_unless_changed(&self, writes: &[Write]) -> Result<bool> {
        let writes = writes.iter().map(|write| self.versioned(write.clone()));
        let written = match <[_; 1]>::try_from(writes.collect::<Result<Vec<_>>>()?) {
            Ok([alone]) => self.directory.apply(alone).await?,
            Err(together) => self.directory.transact(together).await?,
        };
        Ok(written.applied())
    }
}

impl PushStore {
    fn versioned(&self, mut write: Write) -> Result<dynamo::Write> {
        let next_link =
            if let Write::Link(link) = &write { Some(link.next_version()) } else { None };
        let (Write::Member(Member { version, .. })
        | Write::Ownership(Ownership { version, .. })
        | Write::Link(Link { version, .. })) = &mut write;
        let unchanged = Expr::at_version(*version);
        *version = next_link.unwrap_or(*version + 1);

        let table = &self.directory;
        let write = match write {
            Write::Member(member) => {
                let place = member.profile.as_ref().map(|_| Place::of(&member.user_id));
                let on_ring = place.map(|place| OnRing { arc: arc_of(&place).to_owned(), place });
                table.put(member_key(&member.user_id), &MemberItem { member, on_ring })?
            }
            Write::Ownership(ownership) => {
                table.put(ownership_key(ownership.device), &ownership)?
            }
            Write::Link(link) => {
                let key = link_key(&link.user_id, &Place::of(&link.other_id));
                if link.is_empty() { table.delete(key) } else { table.put(key, &link)? }
            }
        };
        Ok(write.only_if(unchanged))
    }
}

fn arc_of(place: &Place) -> &str {
    &place.as_str()[..1]
}

fn member_key(user: &UserId) -> Key {
    Key::new(format!("USER#{user}"), "PROFILE")
}

fn link_key(user: &UserId, other: &Place) -> Key {
    Key::new(format!("USER#{user}"), format!("LINK#{}", other.as_str()))
}

fn ownership_key(device: DeviceId) -> Key {
    Key::new(format!("DEVICE#{:016x}", device.0), "OWNER")
}
