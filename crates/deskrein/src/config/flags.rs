//! The flags that stand for settings.

use clap::{Arg, ArgAction, ArgMatches, Command};
use deskrein_core::Error;

use super::Config;
use super::table::{SETTINGS, Setting};
use super::value::Given;

/// The commands that can take a flag, as bits.
pub const SERVE: u8 = 1;
pub const TOOLS: u8 = 2;
pub const AUTH: u8 = 4;
pub const INSTALL: u8 = 8;

pub enum Form {
    /// `--name`
    On,
    /// `--name`, or this flag for the opposite.
    OnOrOff(&'static str),
    /// `--name VALUE`
    Value(&'static str),
    /// `--name A,B`, which may be repeated.
    List(&'static str),
}

pub struct Flag {
    pub name: &'static str,
    pub form: Form,
    pub commands: u8,
    pub help: &'static str,
}

/// What the command line of the command `FOR` says about settings.
#[derive(Clone, Default)]
pub struct Flags<const FOR: u8> {
    pub config: Option<String>,
    pub(super) given: Vec<(&'static Setting, String)>,
    /// Whether there was no command. That is how stdio clients start a server, so the file's
    /// transport must not apply.
    pub bare: bool,
}

impl<const FOR: u8> Flags<FOR> {
    fn settings() -> impl Iterator<Item = &'static Setting> {
        SETTINGS.iter().filter(|setting| setting.flag.commands & FOR != 0)
    }

    pub(super) fn apply(&self, config: &mut Config) -> deskrein_core::Result<()> {
        self.given.iter().try_for_each(|(Setting { apply, flag, .. }, text)| {
            let named = |why| Error::invalid(format!("--{} {why}", flag.name));
            apply(config, &Given::Text(text)).map_err(named)
        })
    }

    /// The flags again, without `--config`, one word each.
    pub fn line(&self) -> Vec<String> {
        let word = |(Setting { flag, .. }, text): &(&Setting, String)| match flag.form {
            Form::OnOrOff(off) if text == "false" => format!("--{off}"),
            Form::On | Form::OnOrOff(_) => format!("--{}", flag.name),
            Form::Value(_) | Form::List(_) => format!("--{}={text}", flag.name),
        };
        self.given.iter().map(word).collect()
    }
}

impl<const FOR: u8> clap::Args for Flags<FOR> {
    fn augment_args(command: Command) -> Command {
        let config = Arg::new("config").long("config").value_name("FILE");
        let config = config.help("The settings file [default: ~/.deskrein/config.toml]");
        Self::settings().fold(command.arg(config), |command, Setting { flag, .. }| {
            let named = |name| Arg::new(name).long(name).overrides_with(name);
            let arg = named(flag.name).help(flag.help);
            match flag.form {
                Form::On => command.arg(arg.action(ArgAction::SetTrue)),
                Form::OnOrOff(off) => {
                    let off = named(off).help(format!("The opposite of --{}", flag.name));
                    let off = off.overrides_with(flag.name);
                    command.args([arg, off].map(|arg| arg.action(ArgAction::SetTrue)))
                }
                // A key may start with a hyphen.
                Form::Value(name @ ("KEY" | "SECRET")) => {
                    command.arg(arg.value_name(name).allow_hyphen_values(true))
                }
                Form::Value(name) => command.arg(arg.value_name(name)),
                Form::List(name) => {
                    let arg = Arg::new(flag.name).long(flag.name).help(flag.help);
                    command.arg(arg.value_name(name).action(ArgAction::Append))
                }
            }
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const FOR: u8> clap::FromArgMatches for Flags<FOR> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let text = |flag: &Flag| match flag.form {
            Form::OnOrOff(off) if matches.get_flag(off) => Some("false".to_owned()),
            Form::On | Form::OnOrOff(_) => matches.get_flag(flag.name).then(|| "true".to_owned()),
            Form::Value(_) | Form::List(_) => {
                Some(matches.get_many(flag.name)?.cloned().collect::<Vec<String>>().join(","))
            }
        };
        let given = Self::settings().filter_map(|setting| Some((setting, text(&setting.flag)?)));
        Ok(Self { config: matches.get_one("config").cloned(), given: given.collect(), bare: false })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
