//! What a shell call costs beyond the shell, and what a flood of output does to memory.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use deskrein_lab::{Client, json};

use super::process::{peak_resident, resident};
use super::table::{Table, mb, ms};
use super::{Bench, median};

const SHELL: &str = "/bin/bash";
/// A call is so short that one a round would measure the scheduler.
const CALLS_A_ROUND: usize = 30;
/// 2 GB in lines of 100 bytes, each with a character of two, and then a last line.
const FLOOD: &str = "yes \"é$(printf %097d 0)\" | head -c 2000000000; echo the-end";

pub fn run(bench: &Bench) -> Result<Table> {
    let serve = || Client::start(Command::new(&bench.binary).arg("serve").env("SHELL", SHELL));
    let echo = |server: &Client| {
        let reply = server.call("Shell", json!({"command": "echo hello"}));
        reply.ok().has("Response: hello\nStatus Code: 0").elapsed
    };
    let alone = || -> Result<Duration> {
        let started = Instant::now();
        let output = Command::new(SHELL).args(["-c", "echo hello"]).output()?;
        ensure!(output.stdout == b"hello\n", "the shell did not answer");
        Ok(started.elapsed())
    };
    let first = bench.median(|| Ok(echo(&serve())))?;
    let server = serve();
    let (mut direct, mut through) = (Vec::new(), Vec::new());
    for _ in 0..usize::from(bench.rounds) * CALLS_A_ROUND {
        direct.push(alone()?);
        through.push(echo(&server));
    }
    let (direct, through) = (median(direct), median(through));

    let mut table = Table::new("Shell", &["Figure", "Value"]);
    table.row("`bash -c 'echo hello'` alone", [ms(direct)]);
    table.row("The same as a `Shell` call", [ms(through)]);
    table.row("What the call adds", [ms(through.saturating_sub(direct))]);
    table.row("A new server's first call", [ms(first)]);
    table.row("Memory of the server and its watchdog afterwards", [mb(resident(server.pid()))]);

    let flood = bench.median(|| {
        let reply = server.call("Shell", json!({"command": FLOOD, "timeout": 600}));
        Ok(reply.ok().has("0\nthe-end\nStatus Code: 0").lacks("\u{fffd}").elapsed)
    })?;
    let end = server.call("JobOutput", json!({"job_id": "job-1", "offset": -8})).ok();
    end.has("(next offset 1980000008):\nthe-end");
    table.row("A command that prints 2 GB", [ms(flood)]);
    table.row("Peak memory of the server after those", [mb(peak_resident(server.pid())?)]);
    Ok(table)
}
