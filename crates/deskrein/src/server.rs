//! What one server process holds, and what it holds for each client.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use deskrein_control::{Agent, Gate, Home, Settings, Trace};
use deskrein_core::Result;
use deskrein_desktop::{AppLimits, Screen};
use parking_lot::Mutex;

use crate::tool::Toolbox;

/// What all clients of this process share. Making one costs nothing; each part starts on first use.
pub struct Server {
    pub tools: Toolbox,
    pub gate: Gate,
    pub home: Home,
    pub settings: Settings,
    screen: Mutex<Option<Arc<Screen>>>,
    trace: Mutex<Option<Arc<Trace>>>,
}

impl Server {
    pub fn new(tools: Toolbox, settings: Settings) -> Self {
        let home = Home::from_env();
        Self {
            tools,
            gate: crate::control::gate(settings.clone(), &home),
            home,
            settings,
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
        Ok(Screen::new(apps.enforce(crate::platform::connect()?)))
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

/// What belongs to one client and no other: its sessions, refs and jobs.
#[derive(Default)]
pub struct Client {
    agent: OnceLock<Agent>,
    states: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Client {
    /// Who it is: by default, the program that started this server.
    pub fn agent(&self) -> &Agent {
        self.agent.get_or_init(crate::control::parent_program)
    }

    /// This client's one value of type `T`, made on first use.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut states = self.states.lock();
        states.iter().find_map(|state| state.clone().downcast().ok()).unwrap_or_else(|| {
            let state = Arc::new(T::default());
            states.push(state.clone());
            state
        })
    }
}
