//! What one server process holds, and what it holds for each client.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use deskrein_control::{Agent, Gate, Home, Settings, Trace};
use deskrein_core::Result;
use deskrein_desktop::{AppLimits, Screen};
use deskrein_system::shell::Shell;
use parking_lot::Mutex;

use crate::config::Tuning;
use crate::tool::Toolbox;

/// What all clients of this process share. Making one costs nothing; each part starts on first use.
pub struct Server {
    pub tools: Toolbox,
    pub gate: Gate,
    pub home: Home,
    pub settings: Settings,
    pub tuning: Tuning,
    screen: Mutex<Option<Arc<Screen>>>,
    trace: Mutex<Option<Arc<Trace>>>,
}

impl Server {
    pub fn new(tools: Toolbox, settings: Settings, tuning: Tuning) -> Self {
        let home = Home::from_env();
        Self {
            tools,
            gate: crate::control::gate(settings.clone(), &home),
            home,
            settings,
            tuning,
            screen: Mutex::default(),
            trace: Mutex::default(),
        }
    }

    /// The desktop, connected if need be. A failure is not remembered, so a later call may succeed.
    pub fn screen(&self) -> Result<Arc<Screen>> {
        let mut screen = self.screen.lock();
        match &*screen {
            Some(screen) => Ok(screen.clone()),
            None => Ok(screen.insert(Arc::new(self.connect()?)).clone()),
        }
    }

    fn connect(&self) -> Result<Screen> {
        let limits = &self.settings.limits;
        let apps = AppLimits {
            allow: limits.apps_allow.clone(),
            deny: limits.apps_deny.clone(),
            skip_trees: limits.exclude_processes.clone(),
        };
        Ok(Screen::new(apps.enforce(crate::platform::connect(&self.tuning)?)))
    }

    /// Drops a connection that broke, so that the next call makes a new one.
    pub fn disconnect(&self) {
        self.screen.lock().take();
    }

    /// This process's trace file, started if need be.
    pub fn trace(&self) -> Result<Arc<Trace>> {
        let mut trace = self.trace.lock();
        match &*trace {
            Some(trace) => Ok(trace.clone()),
            None => Ok(trace
                .insert(Arc::new(Trace::start(&self.home, &self.settings.trace, crate::VERSION)?))
                .clone()),
        }
    }
}

/// One value of each type, made on first use.
#[derive(Default)]
pub struct States(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl States {
    fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut states = self.0.lock();
        states.iter().find_map(|state| state.clone().downcast().ok()).unwrap_or_else(|| {
            let state = Arc::new(T::default());
            states.push(state.clone());
            state
        })
    }
}

/// What belongs to one client and no other: its sessions, refs and jobs.
#[derive(Default)]
pub struct Client {
    agent: OnceLock<Agent>,
    serial: OnceLock<u64>,
    own: States,
    credential: Arc<States>,
}

impl Client {
    /// One of the clients that call as `agent`, which have `credential` in common.
    pub fn new(agent: Agent, credential: Arc<States>) -> Self {
        Self { agent: agent.into(), credential, ..Self::default() }
    }

    /// Who it is: by default, the program that started this server.
    pub fn agent(&self) -> &Agent {
        self.agent.get_or_init(crate::control::parent_program)
    }

    /// This client's one value of type `T`.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.own.get()
    }

    /// The one value of type `T` of all clients with this credential.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.credential.get()
    }

    /// A number that no other client of this process has had.
    pub fn serial(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        *self.serial.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Its commands and jobs. They outlast a session where that shows them to no other client: a
    /// token is one app's, but a key may be many apps'.
    pub fn shell(&self) -> Arc<Shell> {
        if self.has_token() { self.shared() } else { self.state() }
    }

    /// Whether its end would cut a job short.
    pub fn would_lose_jobs(&self) -> bool {
        !self.has_token() && self.shell().has_running_jobs()
    }

    fn has_token(&self) -> bool {
        self.agent.get().is_some_and(|agent| agent.oauth)
    }
}
