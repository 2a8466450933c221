//! Reading an event's possible audience from the directory, a page at a time.

use std::collections::HashMap;

use anyhow::Result;
use model::UserId;

use crate::{Cursor, Directory, Event, EventType, Link, Member, Place, Span, audience::Candidate};

/// About as many members as one DynamoDB query returns.
pub(crate) const MAX_PAGE: usize = 2_000;

pub(crate) struct Page {
    pub candidates: Vec<Candidate>,
    /// Where the walk stands once all of them are dealt with.
    pub next: Cursor,
}

/// Up to `limit` people from `cursor` on: the creator's friends, or everyone.
pub(crate) async fn page(
    directory: &impl Directory,
    event: &Event,
    cursor: &Cursor,
    limit: usize,
) -> Result<Page> {
    let Some(span) = cursor.ahead(&event.event_id) else {
        return Ok(Page { candidates: Vec::new(), next: Cursor::Finished });
    };
    let next = |last: Option<&UserId>| last.map_or(cursor.next_part(), |user| cursor.after(user));
    if event.kind == EventType::FriendOnly {
        let mut links = directory.links(&event.creator_id, &span, limit).await?;
        let next = next(links.get(limit - 1).map(|link| &link.other_id));
        links.retain(Link::is_friendship);
        let friends: Vec<_> = links.iter().map(|link| link.other_id.clone()).collect();
        Ok(Page { candidates: pair(members_in_order(directory, friends).await?, links), next })
    } else {
        let members = directory.ring(&span, limit).await?;
        let next = next(members.get(limit - 1).map(|member| &member.user_id));
        let users = Span::covering(members.iter().map(|member| &member.user_id));
        Ok(Page { candidates: pair(members, links_over(directory, event, users).await?), next })
    }
}

/// `users` as they are at this moment, in order.
pub(crate) async fn look_up(
    directory: &impl Directory,
    event: &Event,
    users: Vec<UserId>,
) -> Result<Vec<Candidate>> {
    let links = links_over(directory, event, Span::covering(&users));
    let (members, links) = futures::try_join!(members_in_order(directory, users), links)?;
    Ok(pair(members, links))
}

pub(crate) async fn all_links(
    directory: &impl Directory,
    user: &UserId,
    mut span: Span,
) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    while span.from <= span.to {
        let page = directory.links(user, &span, MAX_PAGE).await?;
        let next = page.get(MAX_PAGE - 1).map(|last| Place::of(&last.other_id).successor());
        links.extend(page);
        let Some(next) = next else { break };
        span.from = next;
    }
    Ok(links)
}

async fn links_over(
    directory: &impl Directory,
    event: &Event,
    span: Option<Span>,
) -> Result<Vec<Link>> {
    match span {
        Some(span) => all_links(directory, &event.creator_id, span).await,
        None => Ok(Vec::new()),
    }
}

async fn members_in_order(directory: &impl Directory, users: Vec<UserId>) -> Result<Vec<Member>> {
    let stored = directory.members(&users).await?;
    let mut stored: HashMap<_, _> = stored.into_iter().map(|it| (it.user_id.clone(), it)).collect();
    let member = |user| stored.remove(&user).unwrap_or_else(|| Member::unknown(user));
    Ok(users.into_iter().map(member).collect())
}

fn pair(members: Vec<Member>, links: Vec<Link>) -> Vec<Candidate> {
    let mut links: HashMap<_, _> = links.into_iter().map(|it| (it.other_id.clone(), it)).collect();
    let candidate = |member: Member| Candidate { link: links.remove(&member.user_id), member };
    members.into_iter().map(candidate).collect()
}
