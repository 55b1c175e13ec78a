//! The callers that the person has been asked about, and what they answered.

use deskrein_core::text::{quote, unknown};
use deskrein_core::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::Home;

const FILE: &str = "agents.json";

/// How many callers may await an answer. Beyond that the oldest is dropped, and asks again.
const MOST_PENDING: usize = 50;

/// A caller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    /// What it is known by: its program's path, or its token's client.
    pub id: String,
    /// A short name for the person.
    pub name: String,
    /// Whether it signed in by OAuth.
    pub oauth: bool,
}

/// The person's answer about a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// None yet.
    Pending,
    /// It may call.
    Allowed,
    /// It may not, and the person is not asked again.
    Denied,
}

impl Approval {
    /// A word for the person.
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "waiting",
            Self::Allowed => "allowed",
            Self::Denied => "not allowed",
        }
    }
}

/// An entry of the list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownAgent {
    /// Who.
    #[serde(flatten)]
    pub agent: Agent,
    /// The answer.
    pub approval: Approval,
    /// Since when, in UTC.
    pub since: String,
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    agents: Vec<KnownAgent>,
}

/// The list of one state folder.
pub struct Agents<'a>(&'a Home);

impl<'a> Agents<'a> {
    /// The list in `home`.
    pub fn new(home: &'a Home) -> Self {
        Self(home)
    }

    /// Every entry, oldest first.
    pub fn list(&self) -> Result<Vec<KnownAgent>> {
        super::load::<List>(self.0, FILE).map(|list| list.agents)
    }

    /// The entry with this id, or else the only one with this name.
    pub fn find(&self, given: &str) -> Result<KnownAgent> {
        let all = self.list()?;
        let exact = all.iter().find(|known| known.agent.id == given);
        let named = all.iter().filter(|it| it.agent.name.to_lowercase() == given.to_lowercase());
        match exact.map_or_else(|| named.collect(), |known| vec![known])[..] {
            [only] => Ok(only.clone()),
            [] if all.is_empty() => Err(Error::new(Code::NotFound, "No agent has asked yet.")),
            [] => {
                let names = all.iter().map(|known| known.agent.name.as_str());
                Err(Error::new(Code::NotFound, unknown("agent", given, names)))
            }
            ref several => {
                let ids: Vec<_> = several.iter().map(|known| quote(&known.agent.id)).collect();
                let message = format!("Several have that name. Give one of: {}.", ids.join(", "));
                Err(Error::new(Code::AmbiguousTarget, message))
            }
        }
    }

    /// Lets `agent` call.
    pub fn allow(&self, agent: &Agent) -> Result<()> {
        self.set(agent, Some(Approval::Allowed))
    }

    /// Records the person's answer, or with `None` forgets `agent`.
    pub fn set(&self, agent: &Agent, approval: Option<Approval>) -> Result<()> {
        super::update(self.0, FILE, |list: &mut List| {
            list.agents.retain(|known| known.agent.id != agent.id);
            list.agents.extend(approval.map(|approval| entry(agent, approval)));
        })
    }

    /// The answer about `agent`, which is listed as pending if it is new.
    pub(crate) fn meet(&self, agent: &Agent) -> Result<Approval> {
        let answer = |all: &[KnownAgent]| {
            all.iter().find(|known| known.agent.id == agent.id).map(|known| known.approval)
        };
        if let Some(approval) = answer(&self.list()?) {
            return Ok(approval);
        }
        super::update(self.0, FILE, |List { agents }| {
            answer(agents).unwrap_or_else(|| {
                let pending =
                    || (0..agents.len()).filter(|&i| agents[i].approval == Approval::Pending);
                if let Some(oldest) = pending().next().filter(|_| pending().count() >= MOST_PENDING)
                {
                    agents.remove(oldest);
                }
                agents.push(entry(agent, Approval::Pending));
                Approval::Pending
            })
        })
    }
}

fn entry(agent: &Agent, approval: Approval) -> KnownAgent {
    KnownAgent { agent: agent.clone(), approval, since: super::now() }
}
