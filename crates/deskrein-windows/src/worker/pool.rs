//! Starts a worker for each app, watches over its calls, and kills it when they stall.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use deskrein_core::backend::Listeners;
use deskrein_core::{Cancel, Code, Error, Result, WindowId};
use parking_lot::Mutex;
use serde_json::Value;

use super::protocol::{self, Question, Report, Request};
use super::stalled;

/// Beyond this many workers, those that have been idle longest are ended.
const MOST_WORKERS: usize = 8;

/// A worker that has just been started.
pub struct Started {
    pub input: Box<dyn Write + Send>,
    pub output: Box<dyn Read + Send>,
    /// Ends it, after which `output` ends too.
    pub kill: Box<dyn Fn() + Send + Sync>,
}

type Start = Box<dyn Fn(u32) -> io::Result<Started> + Send + Sync>;

/// `None` wakes a call that was cancelled.
type Calls = HashMap<u64, (WindowId, Sender<Option<Report>>)>;

struct Worker {
    pid: u32,
    input: Mutex<Box<dyn Write + Send>>,
    kill: Box<dyn Fn() + Send + Sync>,
    /// The calls that wait for it; `None` once it has ended.
    calls: Mutex<Option<Calls>>,
    /// It was killed for making no progress.
    stalled: Mutex<bool>,
}

pub struct Pool {
    start: Start,
    patience: Duration,
    /// The one used last is last.
    workers: Arc<Mutex<Vec<Arc<Worker>>>>,
    serials: AtomicU64,
    /// Raised for the events of a process, or of any.
    pub listeners: Listeners<Option<u32>>,
}

enum Ending {
    Answered(Result<Value>),
    Died { sent: bool },
}

impl Pool {
    pub fn new(start: Start, patience: Duration) -> Self {
        let (workers, serials, listeners) = Default::default();
        Self { start, patience, workers, serials, listeners }
    }

    /// The answer of the worker for the app `pid`.
    pub fn ask(&self, pid: u32, mut request: Request, cancel: &Cancel) -> Result<Value> {
        // A worker leaves when it is idle or its app ends, perhaps just as it is asked.
        for _ in 0..2 {
            cancel.check()?;
            request.serial = self.serials.fetch_add(1, Ordering::Relaxed);
            let worker = self.worker(pid)?;
            let ending = self.converse(&worker, &request, cancel);
            worker.calls.lock().as_mut().map(|calls| calls.remove(&request.serial));
            match ending {
                Ending::Answered(answer) => return answer,
                Ending::Died { sent } if *worker.stalled.lock() => {
                    return Err(if sent { stalled().after_sending() } else { stalled() });
                }
                Ending::Died { sent: true } => {
                    let message = "The app ended or its accessibility code failed during the action. \
                                   Take a Snapshot to see what happened.";
                    return Err(Error::new(Code::ActionFailed, message));
                }
                Ending::Died { sent: false } => self.forget(&worker),
            }
        }
        let message = "the process that reads it ended twice. Use Screenshot and act by loc.";
        Err(Error::new(Code::TreeUnreadable, message))
    }

    fn converse(&self, worker: &Arc<Worker>, request: &Request, cancel: &Cancel) -> Ending {
        let (sender, reports) = mpsc::channel();
        match worker.calls.lock().as_mut() {
            Some(calls) => calls.insert(request.serial, (request.window, sender)),
            None => return Ending::Died { sent: false },
        };
        // An action is seen through, or nobody would know whether it was sent.
        let _hook = (!matches!(request.question, Question::Perform(..))).then(|| {
            let (worker, serial) = (worker.clone(), request.serial);
            cancel.on_cancel(move || worker.tell(|other, _| other == serial, None))
        });
        if protocol::write(&mut *worker.input.lock(), request).is_err() {
            (worker.kill)();
        }
        let (mut sent, mut killed) = (false, false);
        loop {
            match reports.recv_timeout(self.patience) {
                Ok(Some(Report::Answer(_, answer))) => return Ending::Answered(answer),
                Ok(Some(Report::Sending(_))) => sent = true,
                Ok(Some(_)) => {}
                Ok(None) => return Ending::Answered(cancel.check().map(|()| Value::Null)),
                Err(RecvTimeoutError::Disconnected) => return Ending::Died { sent },
                Err(RecvTimeoutError::Timeout) if killed => return Ending::Died { sent: true },
                // Its last words are still read: they tell whether an action went out.
                Err(RecvTimeoutError::Timeout) => {
                    killed = true;
                    *worker.stalled.lock() = true;
                    self.forget(worker);
                    (worker.kill)();
                }
            }
        }
    }

    fn forget(&self, worker: &Arc<Worker>) {
        self.workers.lock().retain(|other| !Arc::ptr_eq(other, worker));
    }

    fn worker(&self, pid: u32) -> Result<Arc<Worker>> {
        let mut workers = self.workers.lock();
        let worker = match workers.iter().position(|worker| worker.pid == pid) {
            Some(at) => workers.remove(at),
            None => self.launch(pid).map_err(|cause| Error::io("start a tree reader", &cause))?,
        };
        while workers.len() >= MOST_WORKERS
            && let Some(at) = workers.iter().position(|worker| worker.is_idle())
        {
            (workers.remove(at).kill)();
        }
        workers.push(worker.clone());
        Ok(worker)
    }

    fn launch(&self, pid: u32) -> io::Result<Arc<Worker>> {
        let Started { input, output, kill } = (self.start)(pid)?;
        let (input, calls) = (Mutex::new(input), Mutex::new(Some(Calls::new())));
        let worker = Arc::new(Worker { pid, input, kill, calls, stalled: Mutex::new(false) });
        let (result, workers, listeners) =
            (worker.clone(), self.workers.clone(), self.listeners.clone());
        std::thread::Builder::new().name("worker reports".into()).spawn(move || {
            for report in protocol::read(output) {
                match report {
                    Report::Answer(serial, _) | Report::Sending(serial) => {
                        worker.tell(|other, _| other == serial, Some(report));
                    }
                    Report::Progress(window) => {
                        worker.tell(|_, other| other == window, Some(report))
                    }
                    Report::Changed => listeners.raise(|wanted| wanted.is_none_or(|it| it == pid)),
                }
            }
            (worker.kill)();
            workers.lock().retain(|other| !Arc::ptr_eq(other, &worker));
            *worker.calls.lock() = None;
        })?;
        Ok(result)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.workers.lock().iter().for_each(|worker| (worker.kill)());
    }
}

impl Worker {
    fn is_idle(&self) -> bool {
        self.calls.lock().as_ref().is_none_or(HashMap::is_empty)
    }

    fn tell(&self, concerns: impl Fn(u64, WindowId) -> bool, report: Option<Report>) {
        for (serial, (window, call)) in self.calls.lock().iter().flatten() {
            if concerns(*serial, *window) {
                let _ = call.send(report.clone());
            }
        }
    }
}
