//! What goes wrong, and how often.

use anyhow::{Context, Result};
use deskrein_lab::Desktop;
use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Fault {
    /// A row of controls is replaced, with the names in a new order.
    Rebuild,
    Move,
    /// The window closes, and another opens and takes the keyboard.
    Reopen,
    Disable,
    /// SIGSTOP, until a moment later or until the call has been answered.
    Freeze,
    Cancel,
    KillApp,
    KillBus,
    KillHost,
    KillBrowser,
}

/// How many of 1,000 calls meet each fault.
const RATES: [(Fault, u32); 7] = [
    (Fault::Rebuild, 90),
    (Fault::Move, 50),
    (Fault::Reopen, 25),
    (Fault::Disable, 20),
    (Fault::Freeze, 20),
    (Fault::Cancel, 50),
    (Fault::KillApp, 4),
];

/// The costly faults come by the count of a desktop's calls, so that a short run has each: the first
/// call that meets one, and how many calls later it comes again.
const SCHEDULE: [(Fault, u64, u64); 4] = [
    (Fault::KillHost, 10, 100),
    (Fault::KillApp, 15, 1000),
    (Fault::KillBus, 25, 400),
    (Fault::KillBrowser, 35, 400),
];

impl Fault {
    /// The fault, if any, for a desktop's call with this number.
    pub fn choose(call: u64, hail: &[Self], rng: &mut Rng) -> Option<Self> {
        if let Some(fault) = rng.choice(hail) {
            return (rng.u8(..10) != 0).then_some(*fault);
        }
        let mut draw = rng.u32(..1000);
        let is_drawn =
            |(_, rate): &(Self, u32)| draw.checked_sub(*rate).map(|rest| draw = rest).is_none();
        let drawn = RATES.into_iter().find(is_drawn).map(|(fault, _)| fault);
        let due = SCHEDULE.into_iter().find(|(_, first, period)| call % period == *first);
        due.map(|(fault, ..)| fault).or(drawn)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rebuild => "rebuild",
            Self::Move => "move",
            Self::Reopen => "new window",
            Self::Disable => "disable",
            Self::Freeze => "freeze",
            Self::Cancel => "cancel",
            Self::KillApp => "kill app",
            Self::KillBus => "kill bus",
            Self::KillHost => "kill host",
            Self::KillBrowser => "kill browser",
        }
    }

    /// Whether it changes what a look at the app will find.
    pub fn rearranges(self) -> bool {
        matches!(self, Self::Rebuild | Self::Move | Self::Reopen | Self::Disable | Self::KillApp)
    }

    pub fn kills(self) -> bool {
        matches!(self, Self::KillApp | Self::KillBus | Self::KillHost | Self::KillBrowser)
    }
}

pub fn kill(pid: u32) -> Result<()> {
    let pid = Pid::from_raw(pid.try_into()?).context("0 is no process")?;
    Ok(kill_process(pid, Signal::KILL)?)
}

fn ask(desktop: &Desktop, call: &[&str]) -> Result<String> {
    let answer = desktop.run("dbus-send", &[&["--print-reply=literal"], call].concat())?;
    Ok(answer.split_whitespace().last().context("an empty answer")?.to_owned())
}

/// The process of this desktop's own accessibility bus. If there is none, asking starts one.
pub fn accessibility_bus(desktop: &Desktop) -> Result<u32> {
    let launcher = ["--session", "--dest=org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus.GetAddress"];
    let bus = format!("--bus={}", ask(desktop, &launcher)?);
    let (daemon, method) =
        ("--dest=org.freedesktop.DBus", "org.freedesktop.DBus.GetConnectionUnixProcessID");
    Ok(ask(desktop, &[&bus, daemon, "/", method, "string:org.freedesktop.DBus"])?.parse()?)
}
