//! Time, chance and failure.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    task::Poll,
};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use model::Clock;

/// A bug that the simulation must notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    WalletConditionDropped,
    RewardConditionDropped,
    CommitNotAtomic,
    CursorIgnored,
    OutboxForgotten,
    PartialReportTakenAsFinal,
}

impl Sabotage {
    pub const ALL: [Self; 6] = [
        Self::WalletConditionDropped,
        Self::RewardConditionDropped,
        Self::CommitNotAtomic,
        Self::CursorIgnored,
        Self::OutboxForgotten,
        Self::PartialReportTakenAsFinal,
    ];
}

pub struct World {
    random: RefCell<fastrand::Rng>,
    now: Cell<Timestamp>,
    /// While it is not, nothing fails and nothing is stale.
    pub is_stormy: Cell<bool>,
    sabotage: Option<Sabotage>,
}

impl World {
    pub fn new(seed: u64, start: Timestamp, sabotage: Option<Sabotage>) -> Self {
        let random = RefCell::new(fastrand::Rng::with_seed(seed));
        Self { random, now: Cell::new(start), is_stormy: Cell::new(true), sabotage }
    }

    pub fn has(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    pub fn below(&self, limit: i64) -> i64 {
        self.random.borrow_mut().i64(0..limit)
    }

    pub fn one_in(&self, times: i64) -> bool {
        self.below(times) == 0
    }

    pub fn mishap(&self, one_in: i64) -> bool {
        self.is_stormy.get() && self.one_in(one_in)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize].clone()
    }

    pub fn wait_until(&self, time: Timestamp) {
        self.now.set(time.max(self.now.get()));
    }

    /// Lets other tasks run for a while, which is how races come about.
    pub async fn dawdle(&self, most_turns: i64) {
        let mut turns = self.below(most_turns);
        poll_fn(|context| {
            context.waker().wake_by_ref();
            turns -= 1;
            if turns < 0 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        self.wait_until(self.now() + SignedDuration::from_millis(1));
    }

    /// A remote call. It may fail before it takes effect, or after.
    pub async fn call<T>(&self, effect: impl FnOnce() -> T) -> Result<T> {
        self.dawdle(6).await;
        ensure!(!self.mishap(60), "the request was lost");
        let reply = effect();
        self.dawdle(6).await;
        ensure!(!self.mishap(60), "the reply was lost");
        Ok(reply)
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        self.now.get()
    }
}
