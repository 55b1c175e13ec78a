//! The processes that read trees, as the server sees them.
//!
//! A call into another app's accessibility code cannot be cancelled. Each app therefore gets a
//! worker of its own, and a worker that makes no progress is killed with all that it holds.

pub mod pool;
pub mod protocol;
#[cfg(test)]
pub mod tests;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deskrein_core::backend::{
    Action, Cell, Children, Details, Document, Grid, Hit, Performed, Span, WindowTree,
};
use deskrein_core::{
    Cancel, Code, Delivery, ElementId, Error, Node, Point, Result, Window, WindowId,
};
use pool::Pool;
use protocol::{Question, Request};
use serde::de::DeserializeOwned;

/// The person's own timeouts, for reaching an app and for its progress.
static TIMEOUTS: OnceLock<[Option<Duration>; 2]> = OnceLock::new();

/// Replaces the built-in timeouts for calls into apps, for the life of this process.
pub fn set_timeouts(connection: Option<Duration>, progress: Option<Duration>) {
    let _ = TIMEOUTS.set([connection, progress]);
}

/// How long reaching an app may take. By default it leaves time to read the window in another way.
pub fn connection_time() -> Duration {
    TIMEOUTS.get().and_then(|set| set[0]).unwrap_or(Duration::from_secs(2))
}

/// How long an app may make no progress.
pub fn patience() -> Duration {
    TIMEOUTS.get().and_then(|set| set[1]).unwrap_or(Duration::from_secs(5))
}

/// An app did not answer. [`Look`] adds which.
pub fn stalled() -> Error {
    Error::new(Code::Timeout, "The app does not answer.")
}

/// One look at one window, through its app's worker.
pub struct Look {
    pool: Arc<Pool>,
    window: Window,
    cancel: Cancel,
    number: u64,
    pub event_delay: Duration,
    /// Whether a window's app takes messages now.
    pub is_alive: fn(WindowId) -> bool,
}

impl Look {
    pub fn new(pool: Arc<Pool>, window: &Window, cancel: &Cancel) -> Self {
        static LOOKS: AtomicU64 = AtomicU64::new(1);
        let number = LOOKS.fetch_add(1, Ordering::Relaxed);
        Self {
            pool,
            window: window.clone(),
            cancel: cancel.clone(),
            number,
            event_delay: Duration::ZERO,
            is_alive: |_| false,
        }
    }

    fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let request = Request { serial: 0, window: self.window.id, look: self.number, question };
        let ask = || self.pool.ask(self.window.pid, request.clone(), &self.cancel);
        // If the app is well, it was the connection to it that hung, and a new worker has a new one.
        let answer = ask().or_else(|error| {
            let unsent = error.code == Code::Timeout && error.delivery == Delivery::NotDelivered;
            if unsent && (self.is_alive)(self.window.id) { ask() } else { Err(error) }
        });
        let answer = answer.map_err(|error| {
            let window = &self.window;
            let message = match error.code {
                Code::Timeout => format!(
                    "The app of {window} (pid {}) has not answered for {} s; it is busy or frozen. \
                     Other apps and Screenshot still work. Try again later.",
                    window.pid,
                    patience().as_secs_f64()
                ),
                Code::TreeUnreadable => format!("Cannot read {window}: {}", error.message),
                _ => return error,
            };
            Error { message, ..error }
        })?;
        serde_json::from_value(answer).map_err(|cause| {
            Error::new(Code::Internal, format!("A worker's answer is malformed: {cause}."))
        })
    }
}

impl WindowTree for Look {
    fn root(&mut self) -> Result<Node> {
        self.ask(Question::Root)
    }

    fn children(&mut self, spans: &[Span]) -> Result<Vec<Children>> {
        self.ask(Question::Children(spans.to_vec()))
    }

    /// Every node comes complete, since one cache request fetches all of its properties.
    fn complete(&mut self, _: &mut [&mut Node], _: Details) -> Result<()> {
        Ok(())
    }

    fn node(&mut self, id: &ElementId) -> Result<Option<Node>> {
        self.ask(Question::Node(id.clone()))
    }

    fn has_focus(&mut self, id: &ElementId) -> Result<bool> {
        self.ask(Question::HasFocus(id.clone()))
    }

    fn event_delay(&self) -> Duration {
        self.event_delay
    }

    fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>> {
        self.ask(Question::Ancestors(id.clone()))
    }

    fn child_index_at(&mut self, parent: &ElementId, point: Point) -> Result<Option<usize>> {
        self.ask(Question::ChildIndexAt(parent.clone(), point))
    }

    fn index_in_parent(&mut self, id: &ElementId) -> Result<Option<usize>> {
        self.ask(Question::IndexInParent(id.clone()))
    }

    fn hit(&mut self, point: Point) -> Result<Hit> {
        self.ask(Question::Hit(point))
    }

    fn text(&mut self, id: &ElementId, limit: usize) -> Result<Option<String>> {
        self.ask(Question::Text(id.clone(), limit))
    }

    fn document(&mut self, id: &ElementId) -> Result<Option<Document>> {
        self.ask(Question::Document(id.clone()))
    }

    fn grid(&mut self, id: &ElementId) -> Result<Option<Grid>> {
        self.ask(Question::Grid(id.clone()))
    }

    fn cells(
        &mut self,
        table: &ElementId,
        rows: &[usize],
        columns: Range<usize>,
    ) -> Result<Vec<Vec<Cell>>> {
        self.ask(Question::Cells(table.clone(), rows.to_vec(), columns))
    }

    fn perform(&mut self, node: &Node, action: &Action) -> Result<Performed> {
        self.ask(Question::Perform(node.id.clone(), action.clone()))
    }
}
