//! The soak: random calls while apps and services fail, judged by what the apps themselves report.
//!
//! `docs/soak.md` describes the method. A [`desk::Desk`] plays one desktop, and [`judge`] decides.

mod actions;
mod desk;
mod faults;
mod footprint;
mod fuzz;
mod judge;
mod looks;
mod page;
mod record;
mod scene;
mod tally;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::faults::Fault;
use self::tally::Tally;
use crate::lab::Lab;

/// After this many violations a run has shown enough.
const MOST_VIOLATIONS: u64 = 10;

/// How long, and with which seed.
#[derive(clap::Args)]
pub struct Args {
    /// Decides the calls and faults; by default a new one, which is printed
    #[arg(long)]
    seed: Option<u64>,
    /// How many actions; calls that only look come on top
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    actions: u64,
    /// Stop and fail if the actions take longer than this
    #[arg(long, default_value_t = 1800)]
    seconds: u32,
    /// How many private desktops share the actions, each with a server of its own
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u8).range(1..=32))]
    desktops: u8,
    /// Have nine calls in ten meet one of these faults while they run, and no others
    #[arg(long, value_delimiter = ',', value_name = "FAULTS")]
    hail: Vec<Fault>,
    /// Soak this binary, and build none
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Fuzz the parsers instead, with this many cases for each property
    #[arg(long, value_name = "CASES", conflicts_with_all = ["actions", "seconds", "desktops", "hail", "binary"])]
    fuzz: Option<u32>,
}

/// What the desktops of one run share.
struct Soak {
    binary: PathBuf,
    seed: u64,
    hail: Vec<Fault>,
    wanted: u64,
    end: Instant,
    actions: AtomicU64,
    violations: AtomicU64,
}

impl Soak {
    fn goes_on(&self) -> bool {
        self.actions.load(Ordering::Relaxed) < self.wanted
            && self.violations.load(Ordering::Relaxed) < MOST_VIOLATIONS
            && Instant::now() < self.end
    }
}

/// Runs the soak and prints its counts. Fails on any violation.
pub fn run(lab: &Lab, args: Args) -> Result<()> {
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    if let Some(cases) = args.fuzz {
        return fuzz::run(lab, cases, seed);
    }
    lab.linux_desktop()?;
    let binary = lab.release_unless(args.binary)?;
    let started = Instant::now();
    let soak = &Soak {
        binary,
        seed,
        hail: args.hail,
        wanted: args.actions,
        end: started + Duration::from_secs(args.seconds.into()),
        actions: AtomicU64::new(0),
        violations: AtomicU64::new(0),
    };
    let folder = lab.target.join("soak");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let log = |index| Ok((index, File::create(folder.join(format!("desktop-{index}.log")))?));
    let logs = (0..args.desktops).map(log).collect::<Result<Vec<_>>>()?;
    eprintln!("Soaking with seed {seed}; every step goes to {}…", folder.display());
    let mut tally = Tally::default();
    std::thread::scope(|scope| {
        let play = |(index, log)| scope.spawn(move || desk::play(soak, index, log));
        for desk in Vec::from_iter(logs.into_iter().map(play)) {
            tally.add(desk.join().expect("a desk catches its panics"));
        }
    });

    let (actions, seconds) = (soak.actions.load(Ordering::Relaxed), started.elapsed().as_secs());
    println!("Seed {seed}: {actions} actions in {seconds} s on {} desktops.", args.desktops);
    print!("{tally}");
    let mut failures = tally.failures();
    if actions < args.actions {
        failures.push(format!("only {actions} of {} actions were made", args.actions));
    }
    ensure!(failures.is_empty(), "the soak with seed {seed} failed: {}", failures.join("; "));
    Ok(())
}
