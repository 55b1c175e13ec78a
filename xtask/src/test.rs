//! The tests: natively, then the Windows build under Wine at two scales.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::command::{Run, Steps};
use crate::lab::{Lab, TESTED, WINDOWS, packages};
use crate::wine::Desktop;

const GAPS: &str = "xtask/wine-gaps.txt";

/// How often a run under Wine is begun, if Wine itself locks up.
const WINE_TRIES: usize = 3;
/// How often a scenario on the `uia` flavour is tried under Wine.
const UIA_TRIES: usize = 4;
/// Parts of the names of the tests that `--quick` leaves out.
const SLOW: [&str; 9] = [
    "check::",
    "::gtk4",
    "::qt5",
    "::chromium",
    "::uia",
    "::msaa",
    "official::",
    "large::",
    "x11::",
];
/// Tests of the desktop suite in which the scale plays no part, so that they run at 96 DPI only.
const UNSCALED: [&str; 3] = ["check::", "protocol::", "frozen::fifty_hangs"];

/// Which tests to run.
#[derive(clap::Args)]
pub struct Args {
    /// The everyday loop: the native tests, on one toolkit and without the slowest
    #[arg(long, conflicts_with_all = ["wine", "dpi"])]
    quick: bool,
    /// Only the native tests
    #[arg(long, conflicts_with_all = ["wine", "dpi"])]
    native: bool,
    /// Only the Windows build, under Wine
    #[arg(long)]
    wine: bool,
    /// The scales to run at under Wine. At any but 96, only the desktop suite runs
    #[arg(long, value_delimiter = ',', default_values_t = [96, 144])]
    dpi: Vec<u32>,
    /// Only this suite of crates/deskrein/tests, such as desktop
    #[arg(long)]
    suite: Option<String>,
    /// Only tests whose name contains one of these; after `--`, options of the test runner too
    filters: Vec<String>,
}

/// Runs the tests, and fails at the end if any did.
pub fn run(lab: &Lab, args: &Args) -> Result<()> {
    let linux = cfg!(target_os = "linux");
    ensure!(linux || !args.wine, "--wine is for Linux");
    let mut steps = Steps::default();
    if !args.wine {
        steps.run("native tests", || native(lab, args));
        if args.suite.is_none() {
            let own = ["test", "--package", "xtask", "--"];
            steps.run("tests of xtask", || lab.cargo().args(own).args(&args.filters).run());
        }
    }
    if linux && !args.native && !args.quick {
        for &dpi in &args.dpi {
            let scaled = (dpi != 96).then_some("desktop");
            let suite = args.suite.as_deref().or(scaled);
            if scaled.is_none() || suite == scaled {
                let name = format!("tests under Wine at {dpi} DPI");
                steps.run(&name, || under_wine(lab, dpi, suite, &args.filters));
            }
        }
    }
    steps.finish()
}

fn native(lab: &Lab, args: &Args) -> Result<()> {
    let mut cargo = lab.cargo();
    if cfg!(target_os = "linux") {
        lab.linux_desktop()?;
        packages::install(packages::SYSTEM)?;
        cargo.env("DESKREIN_LAB_NGINX", lab.nginx()?);
        let (node, modules) = lab.node()?;
        cargo.env("DESKREIN_LAB_NODE", node).env("DESKREIN_LAB_NODE_MODULES", modules);
        cargo.env("DESKREIN_LAB_PYTHON", lab.python()?);
    }
    lab.react()?;
    cargo.env("DESKREIN_LAB", &lab.dir);
    // `cargo test` alone would not build the fixture app.
    lab.cargo().arg("build").args(TESTED).arg("--all-targets").run()?;
    cargo_test(&mut cargo, args.suite.as_deref());
    if args.quick {
        // Most of a test's time is spent waiting for an app.
        cargo.args(args.suite.is_none().then_some("--tests")).env("RUST_TEST_THREADS", "4");
    }
    let skips = SLOW.iter().filter(|_| args.quick).flat_map(|slow| ["--skip", slow]);
    cargo.arg("--").args(&args.filters).args(skips).run()
}

fn under_wine(lab: &Lab, dpi: u32, suite: Option<&str>, filters: &[String]) -> Result<()> {
    let build = ["--all-targets", "--target", WINDOWS];
    lab.cargo_for(WINDOWS)?.arg("build").args(TESTED).args(build).run()?;
    for _ in 0..WINE_TRIES {
        let desktop = Desktop::start(lab, dpi)?;
        let outcome = on_desktop(lab, &desktop, dpi, suite, filters);
        if !desktop.watch.has_struck() {
            return outcome;
        }
        eprintln!("WINE LOCKED UP, so this run says nothing about the tests");
    }
    bail!("Wine locked up {WINE_TRIES} times")
}

fn on_desktop(
    lab: &Lab,
    desktop: &Desktop,
    dpi: u32,
    suite: Option<&str>,
    filters: &[String],
) -> Result<()> {
    let test = |suite| -> Result<Command> {
        ensure!(!desktop.watch.has_struck(), "Wine has locked up");
        let mut cargo = lab.cargo_for(WINDOWS)?;
        desktop.host(&mut cargo);
        cargo_test(&mut cargo, suite).args(["--target", WINDOWS]);
        cargo.args(suite.is_none().then_some("--tests"));
        Ok(cargo)
    };

    let list = fs::read_to_string(lab.root.join(GAPS)).context(GAPS)?;
    let gaps = parse_gaps(&list)?;
    let list = |selection: &[&str]| -> Result<Vec<String>> {
        let listing = test(suite)?.args(["--quiet", "--", "--list"]).args(selection).read()?;
        Ok(listing.lines().filter_map(|l| l.strip_suffix(": test")).map(str::to_owned).collect())
    };
    let names = list(&[])?;
    for Gap { tests, reason } in &gaps {
        let count = names.iter().filter(|name| name.contains(tests)).count();
        ensure!(count > 0 || suite.is_some(), "{GAPS} lists {tests}, but no test has that name");
        if count > 0 && filters.is_empty() {
            eprintln!("Left to real Windows: {tests} ({count}): {reason}");
        }
    }
    let mut selection: Vec<_> = filters.iter().map(String::as_str).collect();
    selection.extend(gaps.iter().flat_map(|gap| ["--skip", gap.tests]));
    selection.extend(UNSCALED.iter().filter(|_| dpi != 96).flat_map(|name| ["--skip", name]));

    // On a busy machine, Wine's UIA now and then never returns from a call into a live provider.
    // So the scenarios on that flavour, and only those, run one by one and get further tries.
    let mut shaky = list(&selection)?;
    shaky.retain(|name| name.ends_with("::uia"));
    selection.extend(shaky.iter().flat_map(|name| ["--skip", name]));
    let mut outcome = test(suite)?.arg("--").args(selection).run();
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

fn cargo_test<'a>(cargo: &'a mut Command, suite: Option<&str>) -> &'a mut Command {
    cargo.args(["test", "--no-fail-fast"]).args(TESTED);
    cargo.args(suite.into_iter().flat_map(|suite| ["--test", suite]))
}

/// Tests that Wine cannot run.
#[derive(Debug, PartialEq)]
struct Gap<'a> {
    /// A part of their names.
    tests: &'a str,
    reason: &'a str,
}

/// Reads the list of gaps: a reason at the start of a line, then its tests, indented.
fn parse_gaps(list: &str) -> Result<Vec<Gap<'_>>> {
    let (mut gaps, mut reason) = (Vec::new(), None);
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        match line.trim() {
            "" => reason = None,
            tests if line.starts_with(char::is_whitespace) => {
                let reason = reason.with_context(|| format!("{GAPS}: {tests} has no reason"))?;
                gaps.push(Gap { tests, reason });
            }
            text => reason = Some(text),
        }
    }
    Ok(gaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gap_has_the_reason_above_it() {
        let gaps = parse_gaps("# note\r\nNo patterns.\r\n  a::b\r\n\tc\r\n").unwrap();
        let gap = |tests| Gap { tests, reason: "No patterns." };
        assert_eq!(gaps, [gap("a::b"), gap("c")]);
        let error = parse_gaps("No patterns.\n  a\n\n  b\n").unwrap_err();
        assert!(error.to_string().ends_with("b has no reason"));
    }
}
