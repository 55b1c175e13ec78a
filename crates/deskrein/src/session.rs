//! A client's named sessions: each has its own refs, and may be traced.

use std::sync::Arc;

use deskrein_control::Home;
use deskrein_core::Result;
use deskrein_desktop::Seen;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

/// The session that a client is in until it starts another.
pub const DEFAULT: &str = "default";

/// The version of `manifest.json`.
const MANIFEST_VERSION: u32 = 1;

/// What a session records.
#[derive(Clone, Copy, Default)]
pub struct Recording {
    pub trace: bool,
    /// A picture of the screen before and after each action.
    pub artifacts: bool,
}

pub struct Session {
    pub id: String,
    pub created_at: Timestamp,
    pub recording: Mutex<Recording>,
    pub seen: Seen,
}

impl Session {
    fn new(id: &str, seen: Seen) -> Arc<Self> {
        Arc::new(Self {
            id: id.to_owned(),
            created_at: Timestamp::now(),
            recording: Mutex::default(),
            seen,
        })
    }

    /// Its folder within the state folder.
    pub fn folder(&self) -> String {
        format!("sessions/{}", self.id)
    }

    /// A file name for a picture of a call that no other process or earlier session has used.
    pub fn picture_name(&self, call: u64, moment: &str) -> String {
        let started = self.created_at.strftime("%Y%m%d%H%M%S");
        format!("{started}-{}-{call:04}-{moment}.png", std::process::id())
    }

    pub fn write_manifest(&self, home: &Home, with: Recording, ended: bool) -> Result<()> {
        let manifest = json!({
            "version": MANIFEST_VERSION,
            "session_id": self.id,
            "created_at": self.created_at.to_string(),
            "ended_at": ended.then(|| Timestamp::now().to_string()),
            "options": { "trace": with.trace, "artifacts": with.artifacts },
        });
        home.write(self.folder(), "manifest.json", format!("{manifest:#}\n").as_bytes()).map(drop)
    }
}

/// The sessions of one client.
pub struct Sessions {
    all: Mutex<Vec<Arc<Session>>>,
    active: Mutex<Arc<Session>>,
}

impl Default for Sessions {
    fn default() -> Self {
        let first = Session::new(DEFAULT, Seen::default());
        Self { all: Mutex::new(vec![first.clone()]), active: Mutex::new(first) }
    }
}

impl Sessions {
    pub fn active(&self) -> Arc<Session> {
        self.active.lock().clone()
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.all.lock().clone()
    }

    /// The session `id`, made if it is new.
    pub fn named(&self, id: &str) -> Arc<Session> {
        let mut all = self.all.lock();
        all.iter().find(|session| session.id == id).cloned().unwrap_or_else(|| {
            let session = Session::new(id, all[0].seen.sibling());
            all.push(session.clone());
            session
        })
    }

    pub fn activate(&self, session: Arc<Session>) {
        *self.active.lock() = session;
    }
}
