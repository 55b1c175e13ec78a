//! A worker's life: one thread for each window, until the server or the app ends or nothing is asked.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use deskrein_core::backend::{Action, Children, Hit, Performed, Span, Uptake};
use deskrein_core::{Code, ElementId, Error, Point, Result, States};
use serde::Serialize;
use windows::Win32::System::Threading::{GetCurrentProcess, PROCESS_SYNCHRONIZE, TerminateProcess};

use super::{Element, Reader, report, table};
use crate::catalog::{Catalog, Found};
use crate::system::com::Apartment;
use crate::system::hwnd::Hwnd;
use crate::system::process::Process;
use crate::worker::protocol::{self, Question, Report, Request};

/// An idle worker keeps the app's objects alive for nothing.
const IDLE: Duration = Duration::from_secs(600);
/// How long one bulk request may go on before it answers with what it has.
const BULK_TIME: Duration = Duration::from_secs(1);

/// Ends the process without the clean-up of libraries, which could wait for a frozen app.
pub fn leave() -> ! {
    // SAFETY: takes no pointer.
    let _ = unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    std::process::exit(0)
}

/// Runs as the worker for the process `app`.
pub fn serve(app: u32) -> ! {
    let _apartment = Apartment::multithreaded();
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        protocol::read::<Request>(std::io::stdin()).for_each(|request| drop(sender.send(request)));
        leave()
    });
    std::thread::spawn(move || {
        if Process::open(app, PROCESS_SYNCHRONIZE).is_some_and(|app| app.ends(None)) {
            super::handoff::leave_after_answers();
        }
    });
    let mut windows = HashMap::<Hwnd, Sender<Request>>::new();
    while let Ok(request) = requests.recv_timeout(IDLE) {
        windows.retain(|window, _| window.exists());
        let window = Hwnd::from(request.window);
        let thread = windows.entry(window).or_insert_with(|| {
            let (sender, requests) = mpsc::channel();
            std::thread::spawn(move || attend(window, &requests));
            sender
        });
        if thread.send(request).is_err() {
            break;
        }
    }
    leave()
}

fn attend(window: Hwnd, requests: &Receiver<Request>) {
    let _apartment = Apartment::multithreaded();
    let (mut catalog, mut look) = (Catalog::new(Reader::new(window)), None);
    for Request { serial, window, look: wanted, question } in requests {
        report::begin(serial, window);
        let _owed = matches!(question, Question::Perform(..)).then(super::handoff::owe_answer);
        let work = || {
            if look != Some(wanted) {
                catalog.next_look();
                catalog.source.next_look()?;
                look = Some(wanted);
            }
            answer(&mut catalog, question)
        };
        let fault =
            |_| Err(Error::new(Code::Internal, "The tree reader failed; see the server's log."));
        report::send(&Report::Answer(
            serial,
            catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(fault),
        ));
    }
}

fn answer(catalog: &mut Catalog<Reader>, question: Question) -> Result<serde_json::Value> {
    fn json(answer: impl Serialize) -> Result<serde_json::Value> {
        serde_json::to_value(answer).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
    }
    match question {
        Question::Root => json(catalog.root()?),
        Question::Children(spans) => json(children(catalog, &spans)?),
        Question::Node(id) => json(catalog.live(&id)?.map(|found| found.node)),
        Question::HasFocus(id) => json(has_focus(catalog, &id)?),
        Question::Ancestors(id) => json(catalog.ancestors(&id)?),
        Question::IndexInParent(id) => json(catalog.live(&id)?.map(|found| found.index)),
        Question::ChildIndexAt(parent, point) => match catalog.element(&parent)? {
            Some(parent) => json(catalog.source.child_index_at(&parent, point)?),
            None => json(None::<usize>),
        },
        Question::Hit(point) => json(hit(catalog, point)?),
        Question::Text(id, limit) => match catalog.live(&id)? {
            Some(found) if !found.node.is(States::PASSWORD) => {
                json(catalog.source.text(&found, limit)?)
            }
            _ => json(None::<String>),
        },
        Question::Document(id) => match catalog.live(&id)? {
            Some(found) if !found.node.is(States::PASSWORD) => {
                json(catalog.source.document(&found)?)
            }
            _ => json(None::<()>),
        },
        Question::Grid(id) => match catalog.live(&id)? {
            Some(found) => json(table::grid(&found.element)?),
            None => json(None::<()>),
        },
        Question::Cells(id, rows, columns) => {
            json(table::cells(catalog, &id, &rows, columns, Instant::now() + BULK_TIME)?)
        }
        Question::Perform(id, action) => json(perform(catalog, &id, &action)?),
    }
}

fn children(catalog: &mut Catalog<Reader>, spans: &[Span]) -> Result<Vec<Children>> {
    let until = Instant::now() + BULK_TIME;
    let mut answers = Vec::new();
    for span in spans {
        answers.push(catalog.children(span, until)?);
        if Instant::now() >= until {
            break;
        }
    }
    Ok(answers)
}

/// Asked between keys, so it does not fetch a text that may be megabytes long.
fn has_focus(catalog: &mut Catalog<Reader>, id: &ElementId) -> Result<bool> {
    match catalog.element(id)? {
        Some(Element::Uia(element)) if element.field().is_none() => element.has_focus(),
        _ => Ok(catalog.live(id)?.is_some_and(|found| found.node.is(States::FOCUSED))),
    }
}

fn hit(catalog: &mut Catalog<Reader>, point: Point) -> Result<Hit> {
    let mut parent = catalog.root()?;
    if let Some(Element::Uia(_)) = catalog.element(&parent.id)? {
        let path = catalog.source.uia_path_at(point)?;
        let Some(Found { element: Element::Uia(last), node, .. }) = path.last() else {
            return Ok(Hit::Unknown);
        };
        let class = last.window.map(Hwnd::class);
        let Some(meaning) = crate::rules::uia::hit(node, class.as_deref()) else {
            return Ok(Hit::Unknown);
        };
        return Ok(catalog.enter_path(path)?.map_or(Hit::Unknown, meaning));
    }
    for _ in 0..64 {
        let Some(element) = catalog.element(&parent.id)? else { break };
        let Some(start) = catalog.source.child_index_at(&element, point)? else {
            // A provider that names no child may only be unable to tell.
            let sure =
                !matches!(element, Element::Uia(_)) && !catalog.source.has_provider(&element);
            return Ok(if sure { Hit::Element(parent.id) } else { Hit::Within(parent.id) });
        };
        let Some(child) = catalog.child(&parent.id, start)? else { break };
        parent = child;
    }
    Ok(Hit::Within(parent.id))
}

fn perform(catalog: &mut Catalog<Reader>, id: &ElementId, action: &Action) -> Result<Performed> {
    let gone = || Error::new(Code::StaleRef, "The element is gone. Take a new Snapshot.");
    let mut target = catalog.live(id)?.ok_or_else(gone)?;
    if let Action::Choose(option) = action {
        target = catalog.live(option)?.ok_or_else(gone)?;
    }
    let none = || Error::unsupported("The app offers no way to do this through accessibility.");
    let route = catalog.source.perform(&target, action)?.ok_or_else(none)?;
    Ok(Performed { route: route.into(), lag: Duration::ZERO, uptake: Uptake::Taken })
}
