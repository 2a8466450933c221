use std::ops::Deref;

use async_graphql::{Context, Enum, ID, Interface, Object, SimpleObject};
use missions::{Board, ClaimRefusal, Standing, Status, Viewpoint};
use model::{MissionId, UserId};
use rewards::Claim;

use crate::{
    Visit,
    error::{Code, Result, parsed},
    limits::STORE_CALL,
    stores::{Progress, Stores},
};

// The lint mistakes the fields' `ty` for a repeated attribute.
#[allow(clippy::duplicated_attributes, clippy::enum_variant_names)]
#[derive(Interface)]
#[graphql(
    field(name = "id", ty = "&ID"),
    field(name = "title", ty = "&String"),
    field(name = "description", ty = "&String"),
    field(name = "reward_coins", ty = "&u64", desc = "What a claim made now would pay."),
    field(name = "target_count", ty = "&u64"),
    field(name = "period", ty = "&String", desc = "A day, as YYYY-MM-DD, or `once`."),
    field(name = "ends_at", ty = "&Option<String>", desc = "In RFC 3339.")
)]
pub enum Mission {
    Guest(GuestMission),
    Own(OwnMission),
}

/// A mission as anyone may see it.
#[derive(SimpleObject)]
pub struct GuestMission {
    id: ID,
    title: String,
    description: String,
    reward_coins: u64,
    target_count: u64,
    period: String,
    ends_at: Option<String>,
}

/// A mission, and where the user stands with it.
#[derive(SimpleObject)]
pub struct OwnMission {
    #[graphql(flatten)]
    mission: GuestMission,
    /// At most `targetCount`. Null while the source of a cumulative count does not answer.
    current_count: Option<u64>,
    status: MissionStatus,
}

/// The interface looks for its fields here, and `flatten` alone would hide them from it.
impl Deref for OwnMission {
    type Target = GuestMission;

    fn deref(&self) -> &GuestMission {
        &self.mission
    }
}

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "Status")]
pub enum MissionStatus {
    InProgress,
    /// It can be claimed.
    Achieved,
    /// Claimed, and waiting for the ad network's report.
    Pending,
    /// Paid.
    Confirmed,
    /// No ad view was found for it. It can be claimed again.
    Skipped,
}

#[derive(Default)]
pub struct MissionQuery;

#[Object]
impl MissionQuery {
    /// The open missions: each an `OwnMission` for a user, and a `GuestMission` for a guest.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn missions(
        &self,
        context: &Context<'_>,
        #[graphql(desc = "Such as `en`. By default, as `Accept-Language` says.")] language: Option<
            String,
        >,
        #[graphql(desc = "An earlier day's daily missions instead, as YYYY-MM-DD.")] day: Option<
            String,
        >,
    ) -> Result<Vec<Mission>> {
        let visit = Visit::of(context);
        let day = day.map(|day| parsed("day", &day)).transpose()?;
        let view = Viewpoint::new(&visit.calendar, day, visit.now).filter(Viewpoint::is_remembered);
        let view =
            view.ok_or(Code::BadRequest.because("day: it is today, or up to 28 days ago"))?;
        let missions = view.missions(&visit.live.config.missions);
        let shown = missions.iter().map(|it| visit.describe(it, view, language.as_deref()));
        let Some(user) = visit.caller.user() else {
            return Ok(shown.map(Mission::Guest).collect());
        };
        let standings = visit.board(user, view).standings(&missions).await?;
        Ok(shown.zip(standings).map(|(it, standing)| Mission::Own(it.with(standing))).collect())
    }
}

#[derive(Default)]
pub struct MissionMutation;

#[Object]
impl MissionMutation {
    /// Call it as soon as the ad has ended. It is safe to repeat.
    #[graphql(complexity = "STORE_CALL + child_complexity")]
    async fn claim_reward(
        &self,
        context: &Context<'_>,
        mission_id: ID,
        #[graphql(desc = "The mission's `period`, as it was listed. By default, the current one.")]
        period: Option<String>,
        #[graphql(
            desc = "Such as `ios`. It lets settlement notice a fault in one platform's app."
        )]
        platform: Option<String>,
    ) -> Result<OwnMission> {
        let visit = Visit::of(context);
        let (user, rewards) = (visit.caller.signed_in()?, visit.stores.rewards()?);
        let id: MissionId = parsed("missionId", &mission_id)?;
        let period = period.map(|period| parsed("period", &period)).transpose()?;
        let platform = platform.map(|platform| parsed("platform", &platform)).transpose()?;

        let mission = visit.live.config.missions.get(&id).ok_or(ClaimRefusal::UnknownMission)?;
        let view = Viewpoint::of_claim(mission, period, &visit.calendar, visit.now)?;
        visit.board(user, view).check_claim(mission).await??;
        let claim = Claim {
            user_id: user.clone(),
            mission_id: id,
            acquired_at: visit.now,
            period: Some(view.period_of(mission)),
            platform,
        };
        rewards.claims.send(&claim).await?;
        Ok(visit.describe(mission, view, None).with(Standing::claimed(mission, Status::Pending)))
    }
}

impl Visit {
    fn board<'a>(
        &'a self,
        user: &'a UserId,
        view: Viewpoint,
    ) -> Board<'a, Progress<'a>, aws::missions::Sources, Stores> {
        let (stores, settings) = (&*self.stores, &self.live.config.progress);
        let (progress, sources) = (stores.progress(settings), stores.sources(settings));
        Board { user, view, progress, sources, rewards: stores }
    }

    fn describe(
        &self,
        mission: &missions::Mission,
        view: Viewpoint,
        language: Option<&str>,
    ) -> GuestMission {
        let accepted = self.languages.iter().chain([&self.live.config.api.language]);
        let languages: Vec<_> = language.into_iter().chain(accepted.map(String::as_str)).collect();
        GuestMission {
            id: mission.id.as_str().into(),
            title: mission.title.pick(&languages).to_owned(),
            description: mission.description.pick(&languages).to_owned(),
            reward_coins: mission.coins_at(self.now).0,
            target_count: mission.target(),
            period: view.period_of(mission).to_string(),
            ends_at: mission.ends_at.map(|moment| moment.0.to_string()),
        }
    }
}

impl GuestMission {
    fn with(self, Standing { count, status }: Standing) -> OwnMission {
        OwnMission { mission: self, current_count: count, status: status.into() }
    }
}
