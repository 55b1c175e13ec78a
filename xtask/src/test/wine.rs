//! The tests of the Windows build, under Wine.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::{env, io, thread};

use anyhow::{Context, Result, bail, ensure};

use super::{Args, cargo_test, gaps};
use crate::command::{Run, Steps};
use crate::lab::{Lab, TESTED, WINDOWS};
use crate::wine::Desktop;

/// How often a run is begun, if Wine itself locks up.
const TRIES: usize = 3;
/// How often a scenario on the `uia` flavour is tried.
const UIA_TRIES: usize = 6;
/// The scale at which every suite runs. At any other, only the desktop suite does.
const PLAIN: u32 = 96;
/// Tests of the desktop suite in which the scale plays no part.
const UNSCALED: [&str; 5] = ["check::", "frozen::", "large::", "protocol::", "secrets::"];

/// Runs the tests at each scale. A desktop runs one test at a time, which keeps about one core
/// busy, so the scales run side by side. The output of all but the first follows at the end.
pub fn run(lab: &Lab, args: &Args, steps: &mut Steps) {
    let any_scale = args.wants_desktop_suite();
    let mut scales = args.dpi.iter().copied().filter(|&dpi| dpi == PLAIN || any_scale);
    let Some(first) = scales.next() else { return };
    if !steps.run("Windows build", || build(lab)) {
        return;
    }
    let name = |dpi| format!("tests under Wine at {dpi} DPI");
    thread::scope(|scope| {
        let others: Vec<_> =
            scales.map(|dpi| (dpi, scope.spawn(move || aside(lab, dpi, args)))).collect();
        steps.run(&name(first), || at_scale(lab, first, args));
        for (dpi, other) in others {
            steps.run(&name(dpi), || {
                let outcome = other.join().expect("no panic");
                io::copy(&mut File::open(log(lab, dpi))?, &mut io::stderr())?;
                outcome
            });
        }
    });
}

fn build(lab: &Lab) -> Result<()> {
    let build = ["--all-targets", "--target", WINDOWS];
    lab.cargo_for(WINDOWS)?.arg("build").args(TESTED).args(build).run()
}

fn log(lab: &Lab, dpi: u32) -> std::path::PathBuf {
    lab.target.join(format!("wine/tests-{dpi}.log"))
}

/// Has another xtask run one scale, with its output in a file.
fn aside(lab: &Lab, dpi: u32, args: &Args) -> Result<()> {
    let path = log(lab, dpi);
    fs::create_dir_all(path.parent().context("no folder")?)?;
    let output = File::create(path)?;
    let mut xtask = Command::new(env::current_exe()?);
    xtask.args(["test", "--wine", "--dpi", &dpi.to_string()]);
    xtask.args(args.suite.iter().flat_map(|suite| ["--suite", suite])).arg("--");
    xtask.args(&args.filters).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).run()
}

fn at_scale(lab: &Lab, dpi: u32, args: &Args) -> Result<()> {
    let suite = args.suite.clone().or_else(|| (dpi != PLAIN).then(|| "desktop".to_owned()));
    let args = Args { suite, ..args.clone() };
    for _ in 0..TRIES {
        let desktop = Desktop::start(lab, dpi)?;
        let outcome = on_desktop(lab, &desktop, dpi, &args);
        if !desktop.watch.has_struck() {
            return outcome;
        }
        eprintln!("WINE LOCKED UP, so this run says nothing about the tests");
    }
    bail!("Wine locked up {TRIES} times")
}

fn on_desktop(lab: &Lab, desktop: &Desktop, dpi: u32, args: &Args) -> Result<()> {
    let test = |suite| -> Result<Command> {
        ensure!(!desktop.watch.has_struck(), "Wine has locked up");
        let mut cargo = lab.cargo_for(WINDOWS)?;
        desktop.host(&mut cargo);
        cargo_test(&mut cargo, suite).args(["--target", WINDOWS]);
        cargo.args(suite.is_none().then_some("--tests"));
        Ok(cargo)
    };
    let suite = args.suite.as_deref();
    let skip = |name: &str| ["--skip", name].map(str::to_owned);
    let mut selection = args.filters.clone();
    selection.extend(gaps::skips(lab, "wine", &gaps::names(test(suite)?, &[])?, args)?);
    selection.extend(UNSCALED.into_iter().filter(|_| dpi != PLAIN).flat_map(skip));

    // On a busy machine, Wine's UIA now and then never returns from a call into a live provider.
    // So the scenarios on that flavour, and only those, run one by one, get further tries, and wait
    // until no other scale's tests run.
    let mut shaky = gaps::names(test(suite)?, &selection)?;
    shaky.retain(|name| name.ends_with("::uia"));
    selection.extend(shaky.iter().flat_map(|name| skip(name)));
    let machine = File::create(lab.target.join("wine/machine.lock"))?;
    machine.lock_shared()?;
    let mut outcome = test(suite)?.arg("--").args(selection).run();
    machine.unlock()?;
    if !shaky.is_empty() {
        machine.lock()?;
    }
    for name in shaky.iter().take_while(|_| !desktop.watch.has_struck()) {
        let attempt = || test(Some("desktop"))?.args(["--quiet", "--", "--exact", name]).run();
        eprintln!("{name}");
        let again = |last: Result<()>, _| {
            last.or_else(|_| {
                eprintln!("ANOTHER TRY of {name}, as Wine's UIA may have hung");
                attempt()
            })
        };
        outcome = outcome.and((1..UIA_TRIES).fold(attempt(), again));
    }
    outcome
}
