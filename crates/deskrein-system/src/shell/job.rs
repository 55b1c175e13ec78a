//! One command from its start to its end: its processes, its output and its input.

use std::io::{ErrorKind, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Delivery, Error, Result, Signal};
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempPath;

use super::os::{Pipe, Supervisor, Tree};
use super::output::Output;

/// Once the shell has ended, how long what it left running may be silent before the job is over,
const QUIET: Duration = Duration::from_millis(100);
/// and how long it may keep writing.
const DRAIN: Duration = Duration::from_millis(500);
/// How long a job gets to take its input.
const INPUT_PATIENCE: Duration = Duration::from_secs(5);

/// How a job's shell ended.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    /// Its exit code; 128 plus the number of the signal that ended it.
    pub code: i32,
    pub elapsed: Duration,
}

#[derive(Default)]
enum Input {
    Open(ChildStdin),
    /// A thread is writing.
    Busy,
    #[default]
    Closed,
    /// The job ended or closed its end in mid-write.
    Broken,
}

/// A wait for text in either stream. Readers check it, so a flood cannot carry the text past it.
struct Watch {
    needle: String,
    cursors: [u64; 2],
    line: Option<String>,
}

impl Watch {
    fn scan(&mut self, streams: &[Output; 2]) {
        for (stream, cursor) in streams.iter().zip(&mut self.cursors) {
            if self.line.is_none() {
                self.line = stream.find(&self.needle, cursor);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct State {
    /// Standard output, then standard error.
    pub streams: [Output; 2],
    /// Set once the shell has ended and all that it wrote has been read.
    pub exit: Option<Exit>,
    /// Whether we ended it.
    pub stopped: bool,
    input: Input,
    /// The length of each stream when input was last sent.
    answered: [u64; 2],
    /// A wait gives up by dropping its own reference.
    watches: Vec<Arc<Mutex<Watch>>>,
    /// The text that was last found, and where that left the cursors.
    last_found: Option<(String, [u64; 2])>,
}

/// What the threads of a job share. They do not keep its processes alive.
#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Raised on the end of the job, of a write and of a watch.
    events: Signal,
    /// Raised on output and on the end of a stream.
    output: Signal,
}

/// What a job reads on standard input.
pub(super) enum Stdin {
    Nothing,
    Text(String),
    /// Whatever [`Job::write`] is given.
    Open,
}

pub(super) struct Job {
    pub command: String,
    pub pid: u32,
    pub started_at: jiff::Timestamp,
    pub started: Instant,
    tree: Arc<Tree>,
    shared: Arc<Shared>,
}

fn thread(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name("job".into()).spawn(work).map(drop)
}

impl Job {
    /// Starts `command`. `label` is shown in lists; `script` is deleted when the shell has ended.
    pub fn start(
        supervisor: &Supervisor,
        mut command: Command,
        label: &str,
        stdin: Stdin,
        script: Option<TempPath>,
    ) -> Result<Self> {
        let piped = !matches!(stdin, Stdin::Nothing);
        command.stdin(if piped { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (started, started_at) = (Instant::now(), jiff::Timestamp::now());
        let (mut child, tree) = supervisor.spawn(&mut command).map_err(|cause| {
            Error::io(format_args!("start {}", command.get_program().display()), &cause)
        })?;
        let (pid, tree, shared) = (child.id(), Arc::new(tree), Arc::<Shared>::default());
        let command = label.chars().take(1000).collect();
        let job = Self { command, pid, started_at, started, tree, shared };

        let attach = || {
            let stdout = child.stdout.take().expect("it was piped");
            let stderr = child.stderr.take().expect("it was piped");
            let pipes = [Pipe::of(&stdout)?, Pipe::of(&stderr)?];
            job.collect(0, stdout)?;
            job.collect(1, stderr)?;
            match (child.stdin.take(), stdin) {
                (Some(pipe), Stdin::Text(text)) => job.feed(pipe, text, true)?,
                (Some(pipe), _) => job.state().input = Input::Open(pipe),
                (None, _) => {}
            }
            let (tree, shared) = (job.tree.clone(), job.shared.clone());
            thread(move || {
                let exit = Exit { code: tree.wait(child), elapsed: started.elapsed() };
                drop((tree, script));
                shared.drain(&pipes);
                let mut state = shared.state.lock();
                state.exit = Some(exit);
                if matches!(state.input, Input::Open(_)) {
                    state.input = Input::Closed;
                }
                drop(state);
                shared.events.raise();
            })
        };
        if let Err(cause) = attach() {
            job.tree.end();
            return Err(Error::io("follow the command, so it was ended", &cause).after_sending());
        }
        Ok(job)
    }

    /// Reads `pipe` to its end, which may be long after the shell's: a program that the command
    /// left running must neither block on a full pipe nor die of a closed one.
    fn collect(&self, index: usize, mut pipe: impl Read + Send + 'static) -> std::io::Result<()> {
        let shared = self.shared.clone();
        thread(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match pipe.read(&mut buffer) {
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(size) => shared.push(index, &buffer[..size]),
                }
            }
            shared.state.lock().streams[index].close();
            shared.output.raise();
        })
    }

    fn feed(&self, mut pipe: ChildStdin, text: String, close: bool) -> std::io::Result<()> {
        let shared = self.shared.clone();
        thread(move || {
            let input = match pipe.write_all(text.as_bytes()) {
                Err(_) => Input::Broken,
                Ok(()) if close => Input::Closed,
                Ok(()) => Input::Open(pipe),
            };
            shared.state.lock().input = input;
            shared.events.raise();
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock()
    }

    /// Waits until `done` is true. False if `until` came first.
    fn wait(&self, until: Instant, cancel: &Cancel, done: impl Fn(&State) -> bool) -> Result<bool> {
        loop {
            let seen = self.shared.events.count();
            if done(&self.state()) {
                return Ok(true);
            }
            if !self.shared.events.wait(seen, until, cancel)? {
                return Ok(false);
            }
        }
    }

    /// Waits for the job's end. False if `until` came first.
    pub fn wait_for_exit(&self, until: Instant, cancel: &Cancel) -> Result<bool> {
        self.wait(until, cancel, |state| state.exit.is_some())
    }

    /// Waits for a line with `needle` in it, or the job's end, or `until`.
    ///
    /// Output from before the last input does not count, nor what the same wait found last time.
    pub fn wait_for_text(
        &self,
        needle: &str,
        until: Instant,
        cancel: &Cancel,
    ) -> Result<Option<String>> {
        let mut state = self.state();
        let mut cursors = state.answered;
        if let Some((_, after)) = state.last_found.as_ref().filter(|(text, _)| text == needle) {
            cursors = [0, 1].map(|index| cursors[index].max(after[index]));
        }
        let mut watch = Watch { needle: needle.to_owned(), cursors, line: None };
        watch.scan(&state.streams);
        let watch = Arc::new(Mutex::new(watch));
        state.watches.push(watch.clone());
        drop(state);

        self.wait(until, cancel, |state| state.exit.is_some() || watch.lock().line.is_some())?;
        let mut state = self.state();
        let watch = watch.lock();
        if watch.line.is_some() {
            state.last_found = Some((needle.to_owned(), watch.cursors));
        }
        Ok(watch.line.clone())
    }

    /// Writes `text` to the job's standard input, then closes that if `close`.
    pub fn write(&self, text: &str, close: bool, cancel: &Cancel) -> Result<()> {
        let mut state = self.state();
        let pipe = match std::mem::replace(&mut state.input, Input::Busy) {
            Input::Open(pipe) => pipe,
            other => {
                let why = match other {
                    _ if state.exit.is_some() => "The job has exited. Start a new one.",
                    Input::Busy => "The job has not read its earlier input yet. See its output.",
                    _ => "The job's input is closed. Start it again without stdin.",
                };
                state.input = other;
                return Err(Error::new(Code::IoError, why));
            }
        };
        state.answered = [0, 1].map(|index| state.streams[index].len());
        if let Err(cause) = self.feed(pipe, text.to_owned(), close) {
            state.input = Input::Broken;
            return Err(Error::io("start a thread", &cause));
        }
        drop(state);

        let until = Instant::now() + INPUT_PATIENCE;
        let written = self.wait(until, cancel, |state| !matches!(state.input, Input::Busy));
        if !written.map_err(Error::after_sending)? {
            let why = "The job is not reading its input. The rest is sent when it does.";
            return Err(Error::new(Code::Timeout, why).with_delivery(Delivery::Uncertain));
        }
        if matches!(self.state().input, Input::Broken) {
            let why = "The job closed its input before it had all of the text.";
            return Err(Error::new(Code::ActionFailed, why));
        }
        Ok(())
    }

    /// Ends the shell and all that it started. False if a process outlived that.
    pub fn stop(&self) -> bool {
        let mut state = self.state();
        state.stopped |= state.exit.is_none();
        drop(state);
        let until = || Instant::now() + 10 * DRAIN;
        self.tree.end() && self.wait_for_exit(until(), &Cancel::default()) == Ok(true)
    }

    /// Lets what the command left running live on, after the server too.
    pub fn release(&self) {
        self.tree.release();
    }
}

impl Shared {
    fn push(&self, index: usize, bytes: &[u8]) {
        let mut state = self.state.lock();
        let State { streams, watches, .. } = &mut *state;
        streams[index].push(bytes);
        let mut found = false;
        watches.retain(|watch| {
            let mut locked = watch.lock();
            locked.scan(streams);
            found |= locked.line.is_some();
            locked.line.is_none() && Arc::strong_count(watch) > 1
        });
        drop(state);
        self.output.raise();
        if found {
            self.events.raise();
        }
    }

    /// Waits for the last output of a shell that has ended.
    ///
    /// A pipe without writers is certain to end, however slow its reader. Only one that a
    /// leftover process holds is given up on.
    fn drain(&self, pipes: &[Pipe; 2]) {
        let give_up = Instant::now() + DRAIN;
        loop {
            let seen = self.output.count();
            let closed = self.state.lock().streams.each_ref().map(Output::is_closed);
            if closed == [true; 2] {
                return;
            }
            let wrote = self.output.wait(seen, Instant::now() + QUIET, &Cancel::default());
            let wrote = wrote == Ok(true);
            let looks = pipes.iter().zip(closed).filter(|(_, closed)| !closed);
            let looks: Vec<_> = looks.map(|(pipe, _)| pipe.look()).collect();
            let ending = looks.iter().any(|look| look.no_writers);
            let active = wrote || looks.iter().any(|look| look.has_data);
            if !ending && (!active || (wrote && Instant::now() >= give_up)) {
                return;
            }
        }
    }
}

/// What is known of a pipe without reading from it.
pub(super) struct PipeLook {
    pub has_data: bool,
    pub no_writers: bool,
}
