//! The desktop suite on headless Wayland compositors.

use anyhow::Result;

use super::{Args, cargo_test, gaps, install};
use crate::command::Run;
use crate::lab::Lab;

/// A compositor that the lab can start.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Compositor {
    Sway,
    Mutter,
}

/// Every shared scenario on one toolkit, and those of clicks, keys and text on all.
const SHARED: [&str; 5] = [
    "::gtk3",
    "::any",
    "filled_in_by_selector_in_one_batch::",
    "keys_arrive_with_their_modifiers::",
    "text_arrives_exactly::",
];
/// Tests that need X11, or in which the display server plays no part.
const LEFT_OUT: [&str; 2] = ["x11::", "large::"];

impl Compositor {
    pub const ALL: [Self; 2] = [Self::Sway, Self::Mutter];

    /// Its name for the lab, and in the name of its list of gaps.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sway => "sway",
            Self::Mutter => "mutter",
        }
    }

    /// A part of the names of the tests that are for it alone.
    pub fn own_tests(self) -> &'static str {
        match self {
            Self::Sway => "sway::",
            Self::Mutter => "portal::",
        }
    }

    /// Runs the tests, which must have been built.
    pub fn run(self, lab: &Lab, args: &Args) -> Result<()> {
        let test = || -> Result<_> {
            let mut cargo = install(lab)?;
            cargo_test(&mut cargo, Some("desktop")).env("DESKREIN_LAB_DESKTOP", self.name());
            Ok(cargo)
        };
        let skips = gaps::skips(lab, self.name(), &gaps::names(test()?, &[])?, args)?;
        let mut cargo = test()?;
        cargo.arg("--").args(&args.filters).args(skips);
        if args.filters.iter().all(|filter| filter.starts_with('-')) {
            cargo.args(SHARED).arg(self.own_tests());
        }
        let others = Self::ALL.into_iter().filter(|&other| other != self).map(Self::own_tests);
        cargo.args(others.chain(LEFT_OUT).flat_map(|tests| ["--skip", tests])).run()
    }
}
