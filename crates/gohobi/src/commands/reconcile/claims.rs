use std::{io::Read, path::Path};

use config::Config;
use foldhash::HashMap;
use jiff::Timestamp;
use model::{Cadence, MissionId, Period};
use rewards::{Claim, matching::Second};
use tabular::{Record, Records};

use super::users::{UserNumber, Users};
use crate::bad_lines::BadLines;

/// A claim, in 24 bytes. The fields are in the order that puts one reward's attempts together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub user: UserNumber,
    /// A place in [`Claims::missions`].
    pub mission: u32,
    pub period: Period,
    pub at: Second,
}

#[derive(Default)]
pub struct Claims {
    pub users: Users,
    pub missions: Vec<MissionId>,
    /// Sorted by user.
    pub attempts: Vec<Attempt>,
    pub bad: BadLines,
    known_missions: HashMap<MissionId, (u32, Cadence)>,
}

impl Claims {
    pub fn read(
        path: &Path,
        input: impl Read + Send,
        config: &Config,
        threads: usize,
    ) -> Result<Self, tabular::Error> {
        let mut claims = Self::default();
        let name = path.display().to_string();
        let records = Records::open(&name, input, &["user_id", "mission_id", "acquired_at"])?;
        records.read_all(threads, |batch| claims.add_all(path, batch, config))?;
        claims.attempts.sort_unstable_by_key(|attempt| attempt.user);
        Ok(claims)
    }

    fn add_all(&mut self, path: &Path, batch: &[Record<Claim>], config: &Config) {
        let ids =
            batch.iter().map(|record| record.value.as_ref().map_or("", |it| it.user_id.as_str()));
        let mut known = self.users.find_all(ids).into_iter().peekable();
        for (place, Record { line, value }) in batch.iter().enumerate() {
            let user = known.next_if(|(found, _)| *found == place).map(|(_, user)| user);
            let claim = value.as_ref().map_err(String::clone);
            if let Err(cause) = claim.and_then(|claim| self.add(claim, user, config)) {
                self.bad.add(path, *line, cause);
            }
        }
    }

    fn add(
        &mut self,
        claim: &Claim,
        user: Option<UserNumber>,
        config: &Config,
    ) -> Result<(), String> {
        let (mission, cadence) = self.mission(&claim.mission_id, config);
        // Files have no "now", so no claim is too far ahead.
        let period = claim.check_time(Timestamp::MAX).and(claim.period(cadence, &config.calendar));
        let period = period.map_err(|refusal| refusal.to_string())?;
        let user = user.unwrap_or_else(|| self.users.add(claim.user_id.as_str()));
        self.attempts.push(Attempt { user, mission, period, at: claim.acquired_at.as_second() });
        Ok(())
    }

    fn mission(&mut self, id: &MissionId, config: &Config) -> (u32, Cadence) {
        if let Some(&known) = self.known_missions.get(id) {
            return known;
        }
        let cadence = config.missions.get(id).map_or(Cadence::Daily, missions::Mission::cadence);
        let new = (self.missions.len() as u32, cadence);
        self.missions.push(id.clone());
        self.known_missions.insert(id.clone(), new);
        new
    }
}
