//! Many HTTP clients at once, alone and beside clients that stall and vanish.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use deskrein_lab::http::{Connection, HttpClient, HttpServer, Request};
use deskrein_lab::{Scratch, json};

use super::Bench;
use super::process::resident;
use super::table::{Table, mb, ms};

const CLIENTS: usize = 50;
const CALLS: usize = 100_000;
/// The calls are made in this many parts, and memory is read after each.
const PARTS: usize = 10;
const KEY: &str = "a-key-for-this-benchmark-and-nothing-else";
const WITH_SESSIONS: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
/// Of each kind of slow client. Together they are more than the server keeps open.
const SLOW: usize = 100;
const BETWEEN_VANISHINGS: Duration = Duration::from_millis(20);

pub fn run(bench: &Bench) -> Result<Table> {
    let heads = ["Figure", "Well-behaved clients alone", "Beside slow and vanishing ones"];
    let (alone, beside) = (measure(bench, false)?, measure(bench, true)?);
    let mut table = Table::new("HTTP", &heads);
    for ((label, alone), (_, beside)) in alone.into_iter().zip(beside) {
        table.row(label, [alone, beside]);
    }
    Ok(table)
}

fn measure(bench: &Bench, troubled: bool) -> Result<Vec<(&'static str, String)>> {
    let (home, mut command) = (Scratch::new()?, Command::new(&bench.binary));
    home.adopt(&mut command);
    command.env("HOME", home.path()).env("DESKREIN_HOME", home.path());
    command.env("DESKREIN_AUTH_KEY", KEY).env_remove("DISPLAY");
    let server = HttpServer::start(command.args(["--transport=streamable-http", "--port=0"]));
    let (address, idle) = (server.address, resident(server.pid()));
    let stalled = if troubled { stall(address) } else { Vec::new() };

    let protocols = [WITH_SESSIONS, STATELESS].into_iter().cycle().take(CLIENTS).enumerate();
    let connect = |(number, protocol)| {
        let mut client = HttpClient::connect(address, protocol, KEY);
        client.path = format!("/mcp?client={number}");
        client
            .call("Session", json!({"mode": "start", "session_id": format!("own-{number}-")}))
            .ok();
        client
    };
    let mut clients: Vec<_> = protocols.map(connect).collect();
    let (done, started) = (AtomicBool::new(false), Instant::now());
    let (mut times, mut memory) = (Vec::new(), Vec::new());
    let vanished = thread::scope(|scope| {
        let vanishing = scope.spawn(|| if troubled { vanish(address, &done) } else { 0 });
        let calling = scope.spawn(|| {
            for _ in 0..PARTS {
                times.extend(call_all(&mut clients));
                memory.push(resident(server.pid()));
            }
        });
        let outcome = calling.join();
        done.store(true, Ordering::Relaxed);
        outcome.and(vanishing.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let rate = times.len() as f64 / started.elapsed().as_secs_f64();
    times.sort();
    Ok(vec![
        ("Calls, each with the right answer", times.len().to_string()),
        ("Slow clients; vanished clients", format!("{}; {vanished}", stalled.len())),
        ("Calls a second", format!("{rate:.0}")),
        ("A call's time, median", ms(times[times.len() / 2])),
        ("99th percentile", ms(times[times.len() * 99 / 100])),
        ("Longest", ms(times[times.len() - 1])),
        ("Memory before the first client", mb(idle)),
        ("After 20,000 calls", mb(memory[1])),
        ("After 50,000", mb(memory[4])),
        ("After 100,000", mb(memory[PARTS - 1])),
    ])
}

/// One part of the calls. Each answer must name the caller's own session, and no other's.
fn call_all(clients: &mut [HttpClient]) -> Vec<Duration> {
    let work = |number: usize, client: &mut HttpClient| {
        let own = format!("own-{number}-");
        let mut call = || {
            let reply = client.call("Session", json!({"mode": "status"})).ok().has(&own);
            assert_eq!(reply.text.matches("own-").count(), reply.text.matches(&own).count());
            reply.elapsed
        };
        (0..CALLS / PARTS / CLIENTS).map(|_| call()).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let threads = clients.iter_mut().enumerate().map(|(n, c)| scope.spawn(move || work(n, c)));
        let threads: Vec<_> = threads.collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no call fails")).collect()
    })
}

/// Connections that send nothing, that stop in the middle of a body, and that never read.
fn stall(address: SocketAddr) -> Vec<Connection> {
    let mut client = HttpClient::connect(address, STATELESS, KEY);
    let half = client.post(&json!({})).with("content-length", "1000");
    let mut all = Vec::new();
    for _ in 0..SLOW {
        let [silent, mut halting, mut deaf] = [(); 3].map(|()| Connection::open(address));
        halting.write(&half);
        (0..5).for_each(|_| deaf.write(&client.request("tools/list", json!({}))));
        all.extend([silent, halting, deaf]);
    }
    all
}

/// Clients that open a session and its stream, start a call, and leave without a word.
fn vanish(address: SocketAddr, done: &AtomicBool) -> usize {
    let mut count = 0;
    while !done.load(Ordering::Relaxed) {
        let mut client = HttpClient::connect(address, WITH_SESSIONS, KEY);
        Connection::open(address).write(&client.signed(Request::new("GET", "/mcp")));
        Connection::open(address).write(&client.call_request("Wait", json!({"duration": 1})));
        count += 1;
        thread::sleep(BETWEEN_VANISHINGS);
    }
    count
}
