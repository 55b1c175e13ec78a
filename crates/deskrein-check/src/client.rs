//! An MCP client on stdio that shares no code with the server, and hides nothing of the wire.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::wait::slice_until;
use crate::{PATIENCE, Reply, Scratch, wait_for};

/// Every version of the protocol, oldest first.
pub const PROTOCOL_VERSIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

/// From this version on there is no `initialize`: each request says who is asking.
pub const STATELESS: &str = "2026-07-28";

const HOME_VARIABLE: &str = "DESKREIN_HOME";

/// How a [`Client`] talks.
pub struct ClientOptions {
    /// The protocol version to ask for.
    pub protocol: &'static str,
    /// The client's capabilities.
    pub capabilities: Value,
    /// Whether to open the session; if not, the test writes the first message.
    pub handshake: bool,
    /// How long to wait for an answer before panicking.
    pub patience: Duration,
    /// Whether the server gets a state folder of its own, and takes all that it starts with it.
    pub isolated: bool,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            protocol: "2025-06-18",
            capabilities: json!({}),
            handshake: true,
            patience: PATIENCE,
            isolated: true,
        }
    }
}

/// What the server has written so far.
#[derive(Default)]
struct Inbox {
    /// Answers by request id, each with its length and time of arrival.
    answers: HashMap<u64, (Value, usize, Instant)>,
    /// Notifications, the server's own requests, and errors without an id.
    others: Vec<Value>,
    not_json: Vec<String>,
    stderr: Vec<u8>,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    changed: Condvar,
}

/// A running server and the connection to it. Calls take `&self`, so threads can share it.
/// Dropping it ends the server.
pub struct Client {
    child: Child,
    spawned: Instant,
    stdin: Mutex<Option<ChildStdin>>,
    shared: Arc<Shared>,
    next_id: AtomicU64,
    options: ClientOptions,
    greeting: Value,
    home: PathBuf,
    _scratch: Option<Scratch>,
}

/// A request whose answer has not been collected.
#[must_use]
pub struct Pending {
    id: u64,
    call: String,
    sent: Instant,
}

impl Client {
    /// Starts `command` as a server and opens a session. `DESKREIN_HOME` is a new folder, unless
    /// the command names one (such as another client's [`home`](Self::home)).
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, ClientOptions::default())
    }

    /// The same, with options.
    #[track_caller]
    pub fn start_with(command: &mut Command, options: ClientOptions) -> Self {
        let scratch = options.isolated.then(|| Scratch::new().expect("a scratch folder"));
        let mut home = PathBuf::new();
        if let Some(scratch) = &scratch {
            scratch.adopt(command);
            let named =
                command.get_envs().find_map(|(key, value)| value.filter(|_| key == HOME_VARIABLE));
            home = named.map_or_else(|| scratch.path().join("state"), PathBuf::from);
            command.env(HOME_VARIABLE, &home);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = Instant::now();
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {}: {error}", command.get_program().display()),
        };

        let shared = Arc::new(Shared::default());
        let (stdout, sink) = (child.stdout.take().expect("piped"), shared.clone());
        std::thread::spawn(move || sink.read_messages(stdout));
        let (stderr, sink) = (child.stderr.take().expect("piped"), shared.clone());
        std::thread::spawn(move || sink.read_stderr(stderr));

        let mut client = Self {
            stdin: Mutex::new(child.stdin.take()),
            child,
            spawned,
            shared,
            next_id: AtomicU64::new(1),
            options,
            greeting: Value::Null,
            home,
            _scratch: scratch,
        };
        if client.options.handshake {
            client.greeting = client.handshake();
        }
        client
    }

    #[track_caller]
    fn handshake(&self) -> Value {
        let ClientOptions { protocol, capabilities, .. } = &self.options;
        if *protocol >= STATELESS {
            return self.request("server/discover", json!({})).ok().message["result"].take();
        }
        let hello =
            json!({"protocolVersion": protocol, "capabilities": capabilities, "clientInfo": me()});
        let greeting = self.request("initialize", hello).ok().message["result"].take();
        self.notify("notifications/initialized", json!({}));
        greeting
    }

    /// The result of `initialize` or `server/discover`.
    pub fn greeting(&self) -> &Value {
        &self.greeting
    }

    /// An isolated server's `DESKREIN_HOME`, which need not exist yet.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// When the server's process was started.
    pub fn spawned(&self) -> Instant {
        self.spawned
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Calls a tool and waits for its result.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let params = json!({"name": tool, "arguments": arguments});
        self.finish(self.send("tools/call", params, format!("{tool} {arguments}"), false))
    }

    /// Calls a tool, asking for [`progress`](Self::progress), and does not wait.
    #[track_caller]
    pub fn begin(&self, tool: &str, arguments: Value) -> Pending {
        let params = json!({"name": tool, "arguments": arguments});
        self.send("tools/call", params, format!("{tool} {arguments}"), true)
    }

    /// Waits for the result of a call.
    #[track_caller]
    pub fn finish(&self, Pending { id, call, sent }: Pending) -> Reply {
        let (message, bytes, arrived) = self.await_inbox(&call, |inbox| inbox.answers.remove(&id));
        let reply = Reply::new(call, message, bytes, arrived.saturating_duration_since(sent));
        crate::evidence::record(&reply);
        reply
    }

    /// Whether a call has been answered.
    pub fn is_answered(&self, pending: &Pending) -> bool {
        self.shared.inbox.lock().answers.contains_key(&pending.id)
    }

    /// Cancels a call. The protocol says that no answer should follow.
    #[track_caller]
    pub fn cancel(&self, pending: &Pending) {
        self.notify("notifications/cancelled", json!({"requestId": pending.id}));
    }

    /// Waits for at least `count` progress notifications of a call; returns the parameters of all.
    #[track_caller]
    pub fn progress(&self, pending: &Pending, count: usize) -> Vec<Value> {
        self.await_inbox(&format!("progress of {}", pending.call), |inbox| {
            let params = inbox.others.iter().map(|message| &message["params"]);
            let ours: Vec<_> =
                params.filter(|p| p["progressToken"] == pending.id).cloned().collect();
            (ours.len() >= count).then_some(ours)
        })
    }

    /// Takes the first message that `matches` and is no answer to a request of ours, waiting for it:
    /// a notification, a request from the server, an error without an id.
    #[track_caller]
    pub fn take_message(&self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        self.await_inbox(what, |inbox| {
            inbox.others.iter().position(&matches).map(|at| inbox.others.remove(at))
        })
    }

    /// The entries of `tools/list`.
    #[track_caller]
    pub fn tools(&self) -> Vec<Value> {
        let listed = self.request("tools/list", json!({})).ok();
        listed.message["result"]["tools"].as_array().expect("a list of tools").clone()
    }

    /// The names in `tools/list`.
    #[track_caller]
    pub fn tool_names(&self) -> Vec<String> {
        self.tools().iter().filter_map(|tool| tool["name"].as_str().map(String::from)).collect()
    }

    /// Sends any request and waits for the answer.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Reply {
        self.finish(self.send(method, params, method.into(), false))
    }

    /// Sends any notification.
    #[track_caller]
    pub fn notify(&self, method: &str, params: Value) {
        self.write_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Writes any message, such as the answer to a request from the server.
    #[track_caller]
    pub fn write_line(&self, message: &Value) {
        self.write_bytes(format!("{message}\n").as_bytes());
    }

    /// Writes these bytes and no more.
    #[track_caller]
    pub fn write_bytes(&self, bytes: &[u8]) {
        let written = self.stdin.lock().as_mut().expect("stdin is closed").write_all(bytes);
        if let Err(error) = written {
            panic!("cannot write to the server: {error}\nstderr: {}", self.stderr());
        }
    }

    /// What the server has written to stderr so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.shared.inbox.lock().stderr).into_owned()
    }

    /// Leaves as a client does, by closing the server's stdin, and waits for the server to end.
    #[track_caller]
    pub fn close(&mut self) -> ExitStatus {
        self.stdin.lock().take();
        self.wait_for_exit()
    }

    /// Ends the server by force.
    #[track_caller]
    pub fn kill(&mut self) -> ExitStatus {
        self.child.kill().expect("the server can be killed");
        self.wait_for_exit()
    }

    /// Sends the server SIGTERM and waits for it to end.
    #[cfg(unix)]
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).expect("a signal to the server");
        self.wait_for_exit()
    }

    /// Waits for the server to end.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("the server to end", || self.child.try_wait().expect("the server's status"))
    }

    #[track_caller]
    fn send(&self, method: &str, mut params: Value, call: String, progress: bool) -> Pending {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        if progress {
            params["_meta"]["progressToken"] = id.into();
        }
        if self.options.protocol >= STATELESS {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = self.options.protocol.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.options.capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = me();
        }
        let sent = Instant::now();
        self.write_line(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        Pending { id, call, sent }
    }

    #[track_caller]
    fn await_inbox<T>(&self, what: &str, mut take: impl FnMut(&mut Inbox) -> Option<T>) -> T {
        let deadline = Instant::now() + self.options.patience;
        let mut inbox = self.shared.inbox.lock();
        loop {
            assert!(inbox.not_json.is_empty(), "not JSON on stdout: {:?}", inbox.not_json);
            if let Some(found) = take(&mut inbox) {
                return found;
            }
            if inbox.closed || Instant::now() >= deadline {
                let why = if inbox.closed { "the server ended" } else { "time ran out" };
                let stderr = String::from_utf8_lossy(&inbox.stderr);
                panic!("{why} while waiting for {what:.600}\nstderr: {stderr}");
            }
            self.shared.changed.wait_for(&mut inbox, slice_until(deadline));
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // The polite way first, so that the server releases keys and ends its own children.
        self.stdin.lock().take();
        let mut inbox = self.shared.inbox.lock();
        self.shared.changed.wait_while_for(
            &mut inbox,
            |inbox| !inbox.closed,
            Duration::from_secs(3),
        );
        if std::thread::panicking() && !inbox.stderr.is_empty() {
            eprintln!("the server's stderr:\n{}", String::from_utf8_lossy(&inbox.stderr));
        }
        drop(inbox);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Shared {
    fn read_messages(&self, stdout: impl Read) {
        for line in BufReader::with_capacity(1 << 16, stdout).split(b'\n').map_while(Result::ok) {
            let arrived = Instant::now();
            let parsed = serde_json::from_slice::<Value>(&line);
            let mut inbox = self.inbox.lock();
            match parsed {
                Err(_) => inbox.not_json.push(String::from_utf8_lossy(&line).into_owned()),
                Ok(message) => match (message["id"].as_u64(), message.get("method")) {
                    (Some(id), None) => {
                        drop(inbox.answers.insert(id, (message, line.len(), arrived)))
                    }
                    _ => inbox.others.push(message),
                },
            }
            self.changed.notify_all();
        }
        self.inbox.lock().closed = true;
        self.changed.notify_all();
    }

    fn read_stderr(&self, mut stderr: impl Read) {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = stderr.read(&mut chunk) {
            self.inbox.lock().stderr.extend(&chunk[..length]);
        }
    }
}

fn me() -> Value {
    json!({"name": "deskrein-check", "version": env!("CARGO_PKG_VERSION")})
}
