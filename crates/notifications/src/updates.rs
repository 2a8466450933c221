//! Changing the directory: each step reads, merges, and writes under the versions it read.

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use model::UserId;
use serde::Serialize;

use crate::{
    Device, DeviceId, Directory, DirectoryRecord, Fact, Link, Member, Place, Span, Subject, Write,
    walk::all_links,
};

/// Losing a race means that another writer finished, so this many can contend for one item.
const MAX_RACES: usize = 32;
const LINKS_ERASED_AT_ONCE: usize = 16;

/// Applies a record. Repeats and any order give the same directory.
pub async fn apply_record(directory: &impl Directory, record: &DirectoryRecord) -> Result<()> {
    let DirectoryRecord { user_id: user, updated_at, deleted, subject } = record;
    let fact = Fact { updated_at: *updated_at, deleted: *deleted };
    match subject {
        Subject::User(_) if *deleted => erase(directory, user, *updated_at).await,
        Subject::User(profile) => {
            change_member(directory, user, |member| member.set_profile(profile, *updated_at)).await
        }
        Subject::Device { token, is_fid } => {
            let device = Device { token: token.clone(), is_fid: *is_fid, updated_at: *updated_at };
            change_device(directory, user, &device, *deleted).await
        }
        Subject::Friend(other) => {
            relate(directory, user, other, |link| link.friend = link.friend.max(Some(fact))).await
        }
        Subject::Block(other) => {
            relate(directory, user, other, |link| link.blocks = link.blocks.max(Some(fact))).await
        }
    }
}

/// Everything that the directory holds about one user.
#[derive(Debug, Serialize)]
pub struct UserData {
    #[serde(flatten)]
    pub member: Member,
    pub links: Vec<Link>,
}

/// A user's data, for the user. Who has blocked them is other people's data, and is left out.
pub async fn export_user(directory: &impl Directory, user: &UserId) -> Result<UserData> {
    let mut links = all_links(directory, user, Span::everyone()).await?;
    links.iter_mut().for_each(|link| link.blocked_by = None);
    links.retain(|link| !link.is_empty());
    Ok(UserData { member: member(directory, user).await?, links })
}

/// Erases all that is held about a user, even records stamped by a clock that ran ahead.
pub async fn erase_user(directory: &impl Directory, user: &UserId, now: Timestamp) -> Result<()> {
    let member = member(directory, user).await?;
    let links = all_links(directory, user, Span::everyone()).await?;
    let stamps = (links.iter().flat_map(Link::facts).map(|fact| fact.updated_at))
        .chain(member.devices.iter().map(|device| device.updated_at))
        .chain(member.updated_at);
    erase(directory, user, stamps.fold(now, Timestamp::max)).await
}

async fn erase(directory: &impl Directory, user: &UserId, time: Timestamp) -> Result<()> {
    change_member(directory, user, |member| member.erase(time)).await?;
    stream::iter(all_links(directory, user, Span::everyone()).await?)
        .map(async |link| change_link(directory, user, &link.other_id, |it| it.erase(time)).await)
        .buffer_unordered(LINKS_ERASED_AT_ONCE)
        .try_collect()
        .await
}

/// Erasing marks the user and then sweeps their links; this writes a link and then looks for the
/// mark. However the two interleave, one of them sees the other.
async fn relate(
    directory: &impl Directory,
    user: &UserId,
    other: &UserId,
    change: impl Fn(&mut Link),
) -> Result<()> {
    change_link(directory, user, other, change).await?;
    let members = directory.members(&[user.clone(), other.clone()]).await?;
    match members.iter().filter_map(|member| member.erased_at).max() {
        Some(time) => change_link(directory, user, other, |link| link.erase(time)).await,
        None => Ok(()),
    }
}

async fn change_link(
    directory: &impl Directory,
    user: &UserId,
    other: &UserId,
    change: impl Fn(&mut Link),
) -> Result<()> {
    commit(directory, async || {
        let place = Place::of(other);
        let stored =
            all_links(directory, user, Span { from: place.clone(), to: place }).await?.pop();
        let before = stored.unwrap_or_else(|| Link::unknown(user.clone(), other.clone()));
        let mut link = before.clone();
        change(&mut link);
        Ok(if link == before {
            vec![]
        } else {
            vec![Write::Link(link.mirror()), Write::Link(link)]
        })
    })
    .await
}

async fn change_member(
    directory: &impl Directory,
    user: &UserId,
    change: impl Fn(&mut Member),
) -> Result<()> {
    commit(directory, async || {
        let before = member(directory, user).await?;
        let mut after = before.clone();
        change(&mut after);
        let mut writes = disown(directory, &before, &after, None).await?;
        writes.extend((after != before).then_some(Write::Member(after)));
        Ok(writes)
    })
    .await
}

pub(crate) async fn change_device(
    directory: &impl Directory,
    user: &UserId,
    device: &Device,
    deleted: bool,
) -> Result<()> {
    commit(directory, async || {
        let id = device.id();
        let (stored, before) =
            futures::try_join!(directory.ownership(id), member(directory, user))?;
        let mut ownership = stored.clone();
        if deleted {
            ownership.remove(user, device.updated_at);
        } else {
            ownership.register(&before, device.updated_at);
        }
        if ownership == stored {
            return Ok(Vec::new());
        }

        let mut after = before.clone();
        if ownership.owner.as_ref() == Some(user) {
            after.add_device(device.clone());
            // It may be older than all the others of a member who has no room.
            ownership.owner.take_if(|_| !after.devices.contains(device));
        } else {
            after.remove_device(id);
        }
        let mut writes = disown(directory, &before, &after, Some(id)).await?;
        // Even if it looks unchanged, since it may have been read before they gained the device.
        let involved = after != before || stored.owner.as_ref() == Some(user);
        writes.extend(involved.then_some(Write::Member(after)));
        if let Some(former) = stored.owner.filter(|former| former != user && !deleted) {
            let mut former = member(directory, &former).await?;
            former.remove_device(id);
            writes.push(Write::Member(former));
        }
        writes.push(Write::Ownership(ownership));
        Ok(writes)
    })
    .await
}

/// Takes a member's name off the devices that they have lost.
async fn disown(
    directory: &impl Directory,
    before: &Member,
    after: &Member,
    except: Option<DeviceId>,
) -> Result<Vec<Write>> {
    let mut writes = Vec::new();
    for lost in before.devices.iter().filter(|device| !after.devices.contains(device)) {
        if Some(lost.id()) != except {
            let mut ownership = directory.ownership(lost.id()).await?;
            ownership.owner = None;
            writes.push(Write::Ownership(ownership));
        }
    }
    Ok(writes)
}

async fn member(directory: &impl Directory, user: &UserId) -> Result<Member> {
    let found = directory.members(std::slice::from_ref(user)).await?.pop();
    Ok(found.unwrap_or_else(|| Member::unknown(user.clone())))
}

async fn commit(
    directory: &impl Directory,
    plan: impl AsyncFn() -> Result<Vec<Write>>,
) -> Result<()> {
    for _ in 0..MAX_RACES {
        let writes = plan().await?;
        if writes.is_empty() || directory.write_unless_changed(&writes).await? {
            return Ok(());
        }
    }
    bail!("a directory item was changed {MAX_RACES} times while we tried to change it")
}
