//! What the server and a worker say to each other, one line of JSON at a time.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use deskrein_core::backend::{Action, Span};
use deskrein_core::{ElementId, Point, Result, WindowId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A method of [`deskrein_core::backend::WindowTree`], whose result is the answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Root,
    Children(Vec<Span>),
    Node(ElementId),
    HasFocus(ElementId),
    Ancestors(ElementId),
    IndexInParent(ElementId),
    ChildIndexAt(ElementId, Point),
    Hit(Point),
    Text(ElementId, usize),
    Document(ElementId),
    Grid(ElementId),
    Cells(ElementId, Vec<usize>, Range<usize>),
    Perform(ElementId, Action),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub serial: u64,
    pub window: WindowId,
    pub look: u64,
    pub question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Answer(u64, Result<serde_json::Value>),
    /// The app of this window has just answered a call.
    Progress(WindowId),
    /// The action of this request is about to be handed to the app.
    Sending(u64),
    /// The app raised a UI Automation event.
    Changed,
}

pub fn write(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}

/// The messages until the stream ends. Other lines come from libraries that print, and are skipped.
pub fn read<T: DeserializeOwned>(from: impl Read) -> impl Iterator<Item = T> {
    let lines = BufReader::new(from).split(b'\n').map_while(io::Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}
