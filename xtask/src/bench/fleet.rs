//! Private desktops behind one nginx, each of which fills in its own form at the same time.

use std::ffi::OsStr;
use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use deskrein_lab::fixture::scenes;
use deskrein_lab::http::{Connection, HttpClient, HttpServer};
use deskrein_lab::{Fixture, Flavour, Scratch, Venue, json, wait_until};

use super::process::proportional;
use super::table::{Table, mb, ms};
use super::{Bench, median};

const DESKTOPS: usize = 8;
const KEY: &str = "a-key-for-this-benchmark-and-nothing-else";
const MANUAL: &str = include_str!("../../../docs/private-desktop.md");

/// What one desktop took in one round.
struct Figures {
    start: Duration,
    form: Duration,
    idle: usize,
    used: usize,
    app: usize,
}

pub fn run(bench: &Bench) -> Result<Table> {
    let nginx = bench.lab.nginx()?;
    let heads =
        ["Desktop", "Start", "Filling in", "Memory at the start", "Afterwards", "The form's app"];
    let mut table = Table::new("Private desktops", &heads);
    for count in [1, DESKTOPS] {
        let rounds = (0..bench.rounds).map(|_| round(&bench.binary, &nginx, count));
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        for number in 0..count {
            let own = || rounds.iter().map(|round| &round[number]);
            let time = |of: fn(&Figures) -> Duration| ms(median(own().map(of).collect()));
            let size = |of: fn(&Figures) -> usize| mb(median(own().map(of).collect()));
            let times = [time(|it| it.start), time(|it| it.form)];
            let sizes = [size(|it| it.idle), size(|it| it.used), size(|it| it.app)];
            let label =
                if count == 1 { "One alone".into() } else { format!("{} of {count}", number + 1) };
            table.row(&label, times.into_iter().chain(sizes));
        }
    }
    Ok(table)
}

fn round(binary: &Path, nginx: &Path, count: usize) -> Result<Vec<Figures>> {
    let members = together(0..count, |_| Member::start(binary))?;
    let idle: Vec<_> = members.iter().map(|member| proportional(member.server.pid())).collect();
    let folder = Scratch::new()?;
    let proxy = start_proxy(nginx, &folder, &members)?;

    let seats = together(members.iter().enumerate(), |(number, member)| {
        let (connection, path) = (Connection::open(proxy), format!("/{number}/mcp"));
        let mut client = HttpClient::at(connection, &path, "2025-11-25", KEY, json!({}));
        client.call("Shell", json!({"command": "env -0 > variables"})).ok();
        let mut app = Fixture::start(member, &Flavour::all()[0]);
        app.show(&scenes::form());
        Ok((number, client, app))
    })?;
    let filled = together(seats, |(number, mut client, mut app)| {
        Ok((fill_in(number, &mut client, &mut app)?, app))
    })?;
    let figures = members.iter().zip(idle).zip(&filled).map(|((member, idle), (form, app))| {
        let (used, app) = (proportional(member.server.pid()), proportional(app.pid()));
        Figures { start: member.start, form: *form, idle, used, app }
    });
    Ok(figures.collect())
}

/// Does `work` on all `items` at once.
fn together<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// With real keys and clicks, which would go astray if two desktops shared anything.
fn fill_in(number: usize, client: &mut HttpClient, app: &mut Fixture) -> Result<Duration> {
    let (name, notes) = (format!("Customer {number}"), format!("Ring {number} times."));
    let started = Instant::now();
    let form = client.call("Snapshot", json!({})).ok();
    client.call("Type", json!({"ref": form.ref_of("\"Name\""), "text": name})).ok();
    client.call("Type", json!({"ref": form.ref_of("\"Notes\""), "text": notes})).ok();
    client.call("Click", json!({"ref": form.ref_of("\"Gift wrap\"")})).ok();
    client.call("Click", json!({"ref": form.ref_of("\"Send\""), "expect": "Order sent"})).ok();
    let took = started.elapsed();

    for (id, wanted) in [("name", json!(name)), ("notes", json!(notes)), ("gift", json!(true))] {
        let value = app.state(id)["value"].take();
        ensure!(value == wanted, "{id} on desktop {number} is {value}, not {wanted}");
    }
    let sent =
        app.events().iter().filter(|it| it["event"] == "click" && it["id"] == "send").count();
    ensure!(sent == 1, "the form on desktop {number} was sent {sent} times");
    Ok(took)
}

/// A server with a private desktop and a home of its own, as in a container.
struct Member {
    server: HttpServer,
    start: Duration,
    home: Scratch,
}

impl Member {
    fn start(binary: &Path) -> Result<Self> {
        let (home, mut command) = (Scratch::new()?, Command::new(binary));
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", home.path()).env("DESKREIN_AUTH_KEY", KEY);
        home.adopt(command.args(["--desktop=private", "--transport=streamable-http", "--port=0"]));
        let started = Instant::now();
        let server = HttpServer::start(&mut command);
        Ok(Self { server, start: started.elapsed(), home })
    }
}

/// A fixture reports through its stdout, so it is started from here, with the variables that the
/// server's shell has written down.
impl Venue for Member {
    fn command(&self, program: &OsStr) -> Command {
        let all = fs::read_to_string(self.folder().join("variables")).expect("the shell's file");
        let mut command = Command::new(program);
        command.env_clear().envs(all.split('\0').filter_map(|pair| pair.split_once('=')));
        command
    }

    fn folder(&self) -> &Path {
        self.home.path()
    }
}

/// Starts nginx with the manual's `location` for each member. It ends with `folder`.
fn start_proxy(nginx: &Path, folder: &Scratch, members: &[Member]) -> Result<SocketAddr> {
    let sample = MANUAL.split("```nginx").nth(1).and_then(|rest| rest.split("```").next());
    let sample = sample.context("the manual has no nginx sample")?;
    let location = |(number, member): (usize, &Member)| {
        let own = sample.replace("/0/", &format!("/{number}/"));
        own.replace("desktop-0.desktops:8000", &member.server.address.to_string())
    };
    let locations: String = members.iter().enumerate().map(location).collect();
    let (address, at) = (TcpListener::bind("127.0.0.1:0")?.local_addr()?, folder.path().display());
    let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = kinds.map(|kind| format!("{kind}_temp_path {at}/{kind};")).concat();
    let settings = folder.path().join("nginx.conf");
    fs::write(
        &settings,
        format!(
            "daemon off; master_process off; pid {at}/nginx.pid; events {{}}
             http {{ access_log off; {temporary} server {{ listen {address}; {locations} }} }}"
        ),
    )?;
    let mut command = Command::new(nginx);
    folder.adopt(command.args(["-e", "stderr", "-c"]).arg(settings));
    let mut child = command.spawn().context("cannot start nginx")?;
    thread::spawn(move || child.wait());
    wait_until("nginx", || TcpStream::connect(address).is_ok());
    Ok(address)
}
