//! The clock, the functions that run on it, and the weather that they run in.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    env,
    future::{pending, poll_fn},
    ops::Deref,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    task::{Poll, Waker},
};

use anyhow::{Result, ensure};
use futures::{
    FutureExt,
    executor::{LocalPool, LocalSpawner},
    future::{AbortHandle, abortable},
    task::LocalSpawnExt,
};
use jiff::{SignedDuration, Timestamp};
use model::{Calendar, Clock};
use notifications::{
    BatchKey, BatchQueue, Context, JobReport, Settings, Timer, apply_record, dispatch, send_batch,
    take_event,
};
use serde_json::{Value, json};

use crate::{fcm::Fcm, store::Tables};

/// Noon in Tokyo.
pub const START: Timestamp = Timestamp::constant(1_796_871_600, 0);

pub fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}

pub fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

/// Runs `test` for each seed, and names the one that fails.
pub fn for_each_seed(test: impl Fn(u64)) {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let seeds =
        number("GOHOBI_SEED").map_or(0..number("GOHOBI_SEEDS").unwrap_or(100), |it| it..it + 1);
    for seed in seeds {
        let passed = catch_unwind(AssertUnwindSafe(|| test(seed))).is_ok();
        assert!(passed, "seed {seed} failed: replay it with GOHOBI_SEED={seed}");
    }
}

/// What goes wrong. Chances are per call, half before it takes effect and half after.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weather {
    pub errors: f64,
    pub crashes: f64,
    /// A call hangs for up to three minutes.
    pub hangs: f64,
    /// Kills every running function at this many half-calls from the start.
    pub crash_at: Option<u64>,
    pub index_lag: SignedDuration,
    /// The schedule fires, and the queue delivers, up to this many times more.
    pub repeats: u32,
    /// The schedule fires, and the queue delivers, up to this late.
    pub jitter: SignedDuration,
    /// The second of each minute at which the schedule fires.
    pub fires_at: i64,
    /// Between these times the dispatcher does not run.
    pub dispatcher_stall: Option<(Timestamp, Timestamp)>,
    /// Between these times the queue holds its messages.
    pub sender_stall: Option<(Timestamp, Timestamp)>,
}

pub fn during(window: Option<(Timestamp, Timestamp)>, time: Timestamp) -> bool {
    window.is_some_and(|(from, to)| (from..to).contains(&time))
}

#[derive(Clone)]
pub struct World(Rc<Inner>);

pub struct Inner {
    pub settings: Settings,
    pub weather: Cell<Weather>,
    pub tables: RefCell<Tables>,
    pub fcm: RefCell<Fcm>,
    pub random: RefCell<fastrand::Rng>,
    pub half_calls: Cell<u64>,
    /// While set, calls take no time and never fail.
    instant: Cell<bool>,
    calendar: Calendar,
    now: Cell<Timestamp>,
    timers: RefCell<BTreeMap<Timestamp, Vec<Waker>>>,
    running: RefCell<Vec<AbortHandle>>,
    spawner: LocalSpawner,
}

impl Deref for World {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl World {
    pub fn context(&self) -> Context<'_, Self, Self> {
        Context { store: self, clock: self, settings: &self.settings, calendar: &self.calendar }
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.random.borrow_mut().f64() < probability
    }

    pub fn up_to(&self, most: SignedDuration) -> SignedDuration {
        SignedDuration::from_micros(self.random.borrow_mut().i64(0..=most.as_micros() as i64))
    }

    /// One call to a service: anything may happen on the way there, and on the way back.
    pub async fn call<T>(&self, effect: impl FnOnce(&mut Tables) -> T) -> Result<T> {
        self.travel().await?;
        let result = effect(&mut self.tables.borrow_mut());
        self.travel().await.map(|()| result)
    }

    pub async fn travel(&self) -> Result<()> {
        if self.instant.get() {
            return Ok(());
        }
        let weather = self.weather.get();
        let count = self.half_calls.replace(self.half_calls.get() + 1);
        if weather.crash_at == Some(count) || self.chance(weather.crashes / 2.0) {
            self.running.take().iter().for_each(AbortHandle::abort);
            pending::<()>().await;
        }
        let hangs = self.chance(weather.hangs / 2.0);
        let longest = if hangs { minutes(3) } else { SignedDuration::from_millis(20) };
        self.sleep_until(self.now() + self.up_to(longest)).await;
        ensure!(!self.chance(weather.errors / 2.0), "an injected fault");
        Ok(())
    }

    pub fn spawn(&self, task: impl AsyncFnOnce(Self) + 'static) {
        let world = self.clone();
        self.spawner.spawn_local(async move { task(world).await }).expect("the pool is alive");
    }

    /// Runs a function's invocation, and says whether it succeeded.
    async fn invoke<T>(&self, function: impl Future<Output = Result<T>>) -> bool {
        let (function, handle) = abortable(function);
        self.running.borrow_mut().push(handle);
        matches!(function.await, Ok(Ok(_)))
    }

    /// Delivers a queue's message from `time` on, perhaps repeatedly, until its function succeeds.
    fn deliver(
        &self,
        time: Timestamp,
        function: impl AsyncFn(&Self) -> Result<()> + Clone + 'static,
    ) {
        for _ in 0..self.copies() {
            let function = function.clone();
            self.spawn(async move |world| {
                world.sleep_until(time + world.up_to(world.weather.get().jitter)).await;
                while !world.invoke(function(&world)).await {
                    world.sleep_until(world.now() + seconds(20)).await;
                }
            });
        }
    }

    fn copies(&self) -> u32 {
        1 + self.random.borrow_mut().u32(0..=self.weather.get().repeats)
    }

    pub fn post_event(&self, time: Timestamp, message: Value) {
        self.deliver(time, async move |world| {
            take_event(world, serde_json::from_value(message.clone()).unwrap(), world.now()).await
        });
    }

    pub fn post_record(&self, time: Timestamp, record: Value) {
        self.deliver(time, async move |world| {
            apply_record(world, &serde_json::from_value(record.clone()).unwrap()).await
        });
    }

    /// Applies a record or a closing at exactly `time`, so that the model knows when it counts.
    pub fn happen(&self, time: Timestamp, message: Value) {
        self.spawn(async move |world| {
            world.sleep_until(time).await;
            world.instant.set(true);
            let applied = match message.get("kind") {
                Some(_) => apply_record(&world, &serde_json::from_value(message).unwrap()).await,
                None => take_event(&world, serde_json::from_value(message).unwrap(), time).await,
            };
            world.instant.set(false);
            applied.expect("nothing fails in an instant");
        });
    }

    async fn schedule(self) {
        for minute in 0.. {
            self.sleep_until(START + minutes(minute)).await;
            let Weather { fires_at, jitter, dispatcher_stall, .. } = self.weather.get();
            for _ in 0..self.copies() {
                self.spawn(async move |world| {
                    world.sleep_until(world.now() + seconds(fires_at) + world.up_to(jitter)).await;
                    if !during(dispatcher_stall, world.now()) {
                        world.invoke(dispatch(&world.context())).await;
                    }
                });
            }
        }
    }
}

impl BatchQueue for World {
    async fn enqueue(&self, batches: &[(BatchKey, SignedDuration)]) -> Result<()> {
        for (key, delay) in batches.iter().cloned() {
            let stall = self.weather.get().sender_stall;
            let send = async move |world: &Self| {
                if let Some((_, end)) = stall.filter(|_| during(stall, world.now())) {
                    world.sleep_until(end).await;
                }
                send_batch(&world.context(), world, &key).await.map(drop)
            };
            self.call(|_| self.deliver(self.now() + delay, send)).await?;
        }
        Ok(())
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        self.now.get()
    }
}

impl Timer for World {
    async fn sleep_until(&self, time: Timestamp) {
        poll_fn(|task| {
            if self.now() >= time {
                return Poll::Ready(());
            }
            self.timers.borrow_mut().entry(time).or_default().push(task.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

/// A world, and the means to make its time pass.
pub struct Simulation {
    pub world: World,
    pool: LocalPool,
}

impl Deref for Simulation {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Simulation {
    /// Begins a day before `START`, in fair weather. The schedule first fires at `START`.
    pub fn new(seed: u64, settings: Value) -> Self {
        let pool = LocalPool::new();
        let world = World(Rc::new(Inner {
            settings: serde_json::from_value(settings).expect("valid settings"),
            weather: Cell::default(),
            tables: RefCell::default(),
            fcm: RefCell::default(),
            random: RefCell::new(fastrand::Rng::with_seed(seed)),
            half_calls: Cell::default(),
            instant: Cell::default(),
            calendar: Calendar::default(),
            now: Cell::new(START - minutes(24 * 60)),
            timers: RefCell::default(),
            running: RefCell::default(),
            spawner: pool.spawner(),
        }));
        world.spawn(World::schedule);
        Self { world, pool }
    }

    fn run_while(&mut self, busy: impl Fn(&World) -> bool) {
        self.pool.run_until_stalled();
        while busy(&self.world) {
            let next = self.timers.borrow_mut().pop_first();
            let (time, wakers) = next.expect("the schedule never ends");
            self.now.set(time);
            wakers.into_iter().for_each(Waker::wake);
            self.pool.run_until_stalled();
        }
    }

    /// Lets time pass until `task` is done.
    pub fn wait_for<T: 'static>(&mut self, task: impl AsyncFnOnce(World) -> T + 'static) -> T {
        let result = Rc::new(RefCell::new(None));
        let slot = Rc::clone(&result);
        self.spawn(async move |world| {
            task(world).map(|value| drop(slot.replace(Some(value)))).await
        });
        self.run_while(|_| result.borrow().is_none());
        result.take().expect("it is done")
    }

    pub fn run_until(&mut self, time: Timestamp) {
        self.wait_for(async move |world| world.sleep_until(time).await);
    }

    /// Runs past `time`, and on until every job is retired.
    pub fn run_out(&mut self, time: Timestamp) {
        self.run_until(time);
        self.run_while(|world| {
            assert!(world.now() < time + minutes(26 * 60), "a job never ended");
            world.tables.borrow().has_open_jobs()
        });
    }

    /// Applies directory records side by side, and waits for them.
    pub fn load(&mut self, records: impl IntoIterator<Item = Value>) {
        let weather = self.weather.take();
        for record in records {
            self.post_record(self.now(), record);
        }
        self.run_until(self.now() + seconds(2));
        self.weather.set(weather);
    }

    pub fn report(&self, event_id: &str) -> JobReport {
        self.tables.borrow().job(&event_id.parse().unwrap()).expect("a job").report(self.now())
    }

    /// A directory record made now.
    pub fn record(&self, kind: &str, user: &str, fields: Value) -> Value {
        with(json!({ "kind": kind, "user_id": user, "updated_at": self.now() }), fields)
    }

    /// Someone who has just logged in, and their device `{user}/0`.
    pub fn person(&self, user: &str, fields: Value) -> [Value; 2] {
        let profile = with(json!({ "last_login_at": START }), fields);
        let device = json!({ "token": format!("{user}/0") });
        [self.record("user", user, profile), self.record("device", user, device)]
    }
}

/// An event by the user `creator`.
pub fn event(id: &str, kind: &str, created_at: Timestamp) -> Value {
    json!({
        "event_id": id, "type": kind, "created_at": created_at,
        "creator_id": "creator", "creator_name": "Aoi", "title": "Night market",
    })
}

pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}
