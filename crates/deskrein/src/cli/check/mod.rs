//! `deskrein check`. The checks and their running are in `deskrein-check`.

pub mod loan;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use deskrein_check::{Check, Flavour};
use deskrein_core::{Code, Error, Result, text};

use super::{print, told_to_end};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Options {
    /// List the checks, and run none
    #[arg(long, conflicts_with_all = ["json", "keep_fixtures"])]
    list: bool,
    /// Run only these checks (comma-separated)
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Also write the results to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Keep the fixtures' folder, with each check's calls and a picture of each failure
    #[arg(long)]
    keep_fixtures: bool,
    /// The fixture app to use [default: the first that this machine has]
    #[arg(long, value_name = "NAME")]
    toolkit: Option<String>,
    /// How long an app may take to show an effect
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=600))]
    patience: u64,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let checks = chosen(&options.only)?;
    if options.list {
        checks.iter().for_each(|check| print(&format!("{:<11} {}", check.name, check.shows)));
        return Ok(ExitCode::SUCCESS);
    }
    let toolkit = options.toolkit.as_deref().map(toolkit).transpose()?;
    let config = Config::current()?;
    // Where agents get a desktop of their own, that is the one to prove.
    if let Some(code) = crate::private::relaunch(config.desktop, false)? {
        return Ok(code);
    }
    let plan = deskrein_check::Options {
        program: std::env::current_exe().map_err(|cause| Error::io("find this program", &cause))?,
        checks,
        toolkit,
        keep_fixtures: options.keep_fixtures,
        patience: Duration::from_secs(options.patience),
        apps_allow: config.settings.limits.apps_allow,
    };
    if let Some(path) = &options.json {
        // Better to learn now than after a minute, and an old report must not pass for this one.
        File::create(path).map_err(unwritable(path))?;
    }
    let obstacle = crate::platform::check_awake().err();
    let obstacle = obstacle.filter(|error| error.code == Code::DesktopUnavailable);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start", &cause))?;
    let report = runtime.block_on(async {
        let stop = async {
            if told_to_end().await.is_ok() {
                deskrein_check::wait::interrupt();
            }
            std::future::pending().await
        };
        let work = move || deskrein_check::run(&plan, obstacle.map(|it| it.message), &print);
        tokio::select! {
            // The signals are ours before anything is made.
            biased;
            never = stop => never,
            report = async { tokio::task::spawn_blocking(work).await } => report,
        }
    });
    let report = report.map_err(|_| Error::new(Code::Internal, "The check itself has failed."))?;
    print(&report.to_string());
    if let Some(path) = &options.json {
        std::fs::write(path, format!("{:#}\n", report.to_json())).map_err(unwritable(path))?;
    }
    Ok(report.exit_status().into())
}

fn unwritable(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::io(format_args!("write {}", text::quote(&path.to_string_lossy())), &cause)
}

/// The checks with these names, in their usual order; all if there are no names.
fn chosen(names: &[String]) -> Result<Vec<&'static Check>> {
    let means = |name: &str, check: &Check| check.name.eq_ignore_ascii_case(name.trim());
    if let Some(name) = names.iter().find(|name| !Check::all().any(|check| means(name, check))) {
        return Err(Error::invalid(text::unknown("check", name, Check::all().map(|it| it.name))));
    }
    let wanted = |check: &&Check| names.is_empty() || names.iter().any(|name| means(name, check));
    Ok(Check::all().filter(wanted).collect())
}

fn toolkit(name: &str) -> Result<&'static Flavour> {
    let all = Flavour::all().iter();
    let found = all.clone().find(|flavour| flavour.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| Error::invalid(text::unknown("toolkit", name, all.map(|it| it.name))))
}

/// Runs as the Win32 fixture, which a check starts from a copy of this program.
#[cfg(windows)]
pub fn run_fixture(flavour: &str) -> Result<ExitCode> {
    let ran =
        deskrein_fixture::use_modern_controls().and_then(|()| deskrein_fixture::run(Some(flavour)));
    ran.map(|()| ExitCode::SUCCESS).map_err(|cause| Error::new(Code::IoError, format!("{cause:#}")))
}
