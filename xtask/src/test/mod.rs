//! The tests: natively, on Wayland, then the Windows build under Wine at two scales.

mod gaps;
mod wine;

use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use crate::command::{Run, Steps};
use crate::lab::{Lab, TESTED, packages};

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

/// Which tests to run.
#[derive(Clone, clap::Args)]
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
        wine::run(lab, args, &mut steps);
    }
    steps.finish()
}

/// Builds the native tests while it installs what they need. Gives a Cargo that knows where that is.
fn prepare(lab: &Lab) -> Result<Command> {
    thread::scope(|scope| {
        let installed = scope.spawn(|| install(lab));
        // `cargo test` alone would not build the fixture app.
        lab.cargo().arg("build").args(TESTED).arg("--all-targets").run()?;
        installed.join().expect("no panic")
    })
}

fn install(lab: &Lab) -> Result<Command> {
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
    Ok(cargo)
}

fn native(lab: &Lab, args: &Args) -> Result<()> {
    let mut cargo = prepare(lab)?;
    cargo_test(&mut cargo, args.suite.as_deref());
    if args.quick {
        // Most of a test's time is spent waiting for an app.
        cargo.args(args.suite.is_none().then_some("--tests")).env("RUST_TEST_THREADS", "4");
    }
    let skips = SLOW.iter().filter(|_| args.quick).flat_map(|slow| ["--skip", slow]);
    cargo.arg("--").args(&args.filters).args(skips).run()
}

fn cargo_test<'a>(cargo: &'a mut Command, suite: Option<&str>) -> &'a mut Command {
    cargo.args(["test", "--no-fail-fast"]).args(TESTED);
    cargo.args(suite.into_iter().flat_map(|suite| ["--test", suite]))
}
