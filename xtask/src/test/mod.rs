//! The tests: natively, on Wayland, then the Windows build under Wine at two scales.

mod gaps;
mod wayland;
mod wine;

use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use self::wayland::Compositor;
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
    /// Only the native tests; on Linux, those on X11
    #[arg(long, conflicts_with_all = ["wine", "dpi"])]
    native: bool,
    /// Only the desktop suite, on these Wayland compositors
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["quick", "native", "wine", "dpi"])]
    wayland: Vec<Compositor>,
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

impl Args {
    fn wants_desktop_suite(&self) -> bool {
        self.suite.as_deref().is_none_or(|suite| suite == "desktop")
    }
}

/// Runs the tests, and fails at the end if any did.
pub fn run(lab: &Lab, args: &Args) -> Result<()> {
    let linux = cfg!(target_os = "linux");
    let on_wayland = !args.wayland.is_empty();
    ensure!(linux || !(args.wine || on_wayland), "--wine and --wayland are for Linux");
    let everywhere = linux && !(args.quick || args.native || args.wine || on_wayland);
    let mut steps = Steps::default();
    let built = !args.wine && steps.run("native build", || build(lab));
    if built && !on_wayland {
        steps.run("native tests", || native(lab, args));
        if args.suite.is_none() {
            let own = ["test", "--package", "xtask", "--"];
            steps.run("tests of xtask", || lab.cargo().args(own).args(&args.filters).run());
        }
    }
    let compositors = if everywhere { &Compositor::ALL[..] } else { &args.wayland };
    for compositor in compositors.iter().filter(|_| built && args.wants_desktop_suite()) {
        steps.run(&format!("tests on {}", compositor.name()), || compositor.run(lab, args));
    }
    if everywhere || args.wine {
        wine::run(lab, args, &mut steps);
    }
    steps.finish()
}

/// Builds the native tests while it installs what they need.
fn build(lab: &Lab) -> Result<()> {
    thread::scope(|scope| {
        let installed = scope.spawn(|| install(lab));
        // `cargo test` alone would not build the fixture app.
        lab.cargo().arg("build").args(TESTED).arg("--all-targets").run()?;
        installed.join().expect("no panic").map(drop)
    })
}

/// Installs what the native tests need, and gives a Cargo that tells them where it is.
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
    let mut cargo = install(lab)?;
    cargo_test(&mut cargo, args.suite.as_deref());
    if args.quick {
        // Most of a test's time is spent waiting for an app.
        cargo.args(args.suite.is_none().then_some("--tests")).env("RUST_TEST_THREADS", "4");
    }
    let slow = SLOW.into_iter().filter(|_| args.quick);
    let skips = slow.chain(Compositor::ALL.map(Compositor::own_tests));
    let skips = skips.flat_map(|tests| ["--skip", tests]);
    cargo.arg("--").args(&args.filters).args(skips).run()
}

fn cargo_test<'a>(cargo: &'a mut Command, suite: Option<&str>) -> &'a mut Command {
    cargo.args(["test", "--no-fail-fast"]).args(TESTED);
    cargo.args(suite.into_iter().flat_map(|suite| ["--test", suite]))
}
