//! The person's commands: pause, resume, approved agents, activity and usage.

use std::process::ExitCode;

use deskrein_control::{Activity, Agents, Approval, Home, Settings, Switches, Usage};
use deskrein_core::Result;
use deskrein_core::text::{quote, word};

use super::print;
use crate::control::{self, refuse_if_started_by_tool};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stop every agent from changing anything, until `resume`
    Pause,
    /// Let agents act again
    Resume,
    /// List the agents that have asked to use this computer, or change an answer
    Agents {
        #[command(subcommand)]
        change: Option<Change>,
    },
    /// Print what agents have done
    Activity {
        /// How many of the last calls
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Clear the counts of calls that ControlStatus reports
    UsageReset,
    /// Show the indicator and the tray, and watch for the take-back
    #[command(name = control::HOST_COMMAND, hide = true)]
    Host,
}

#[derive(clap::Subcommand)]
pub enum Change {
    /// Let an agent call
    Allow(Name),
    /// Refuse an agent without asking again
    Revoke(Name),
    /// Drop an agent from the list, so that its next call asks again
    Forget(Name),
}

#[derive(clap::Args)]
pub struct Name {
    /// Its name or id, as listed
    agent: String,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let home = Home::from_env();
    let tell_host = || control::gate(Settings::default(), &home).refresh_host();
    match command {
        Command::Host => return control::run_host(),
        Command::Pause => {
            Switches(&home).set_paused(true)?;
            tell_host();
            print("Paused. No agent can change anything until `deskrein resume`.");
        }
        Command::Resume => {
            refuse_if_started_by_tool()?;
            Switches(&home).set_paused(false)?;
            tell_host();
            print("Resumed.");
        }
        Command::Agents { change: None } => {
            let all = Agents::new(&home).list()?;
            all.is_empty().then(|| print("No agent has asked yet."));
            for known in all {
                let (name, id) = (word(&known.agent.name), quote(&known.agent.id));
                print(&format!(
                    "{name}  {} since {}  {id}",
                    known.approval.word(),
                    word(&known.since)
                ));
            }
        }
        Command::Agents { change: Some(change) } => {
            let (Name { agent }, approval) = match change {
                Change::Allow(name) => (name, Some(Approval::Allowed)),
                Change::Revoke(name) => (name, Some(Approval::Denied)),
                Change::Forget(name) => (name, None),
            };
            if approval != Some(Approval::Denied) {
                refuse_if_started_by_tool()?;
            }
            let agents = Agents::new(&home);
            let agent = agents.find(&agent)?.agent;
            agents.set(&agent, approval)?;
            tell_host();
            print(&format!(
                "{} is {}.",
                word(&agent.name),
                approval.map_or("forgotten", Approval::word)
            ));
        }
        Command::Activity { limit, json } => {
            let rows = Activity(&home).last(limit)?;
            (rows.is_empty() && !json).then(|| print("No activity yet."));
            for row in rows {
                print(&if json { serde_json::json!(row).to_string() } else { row.to_string() });
            }
        }
        Command::UsageReset => {
            Usage::reset(&home)?;
            print("The counts are cleared.");
        }
    }
    Ok(ExitCode::SUCCESS)
}
