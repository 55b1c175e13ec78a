use std::time::Duration;

use deskrein_browser::{Destination, Launch, Source, Stage};
use deskrein_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{acting, filled, number, reading};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Profile {
    #[default]
    Kept,
    Temporary,
}

/// Attach to the user's Chrome, Edge or Brave, as every Browser tool does by itself, or start one.
#[derive(Deserialize, JsonSchema)]
pub struct Connect {
    /// http://host:port, or auto to search again.
    cdp_url: Option<String>,
    /// Start a browser on a separate profile.
    #[serde(default)]
    launch: bool,
    #[serde(default)]
    headless: bool,
    #[serde(default)]
    profile: Profile,
}

impl Tool for Connect {
    const NAME: &'static str = "Browser_Connect";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;
    const DESTRUCTIVE: bool = false;
    const IDEMPOTENT: bool = true;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if self.launch {
            given.refuse(&["cdp_url"], "with launch=true")?;
            let launch =
                Launch { headless: self.headless, throw_away: self.profile == Profile::Temporary };
            return acting(move |visit| visit.connect(Some(Source::Launch(launch))));
        }
        given.refuse(&["headless", "profile"], "without launch=true")?;
        let source = match filled(self.cdp_url) {
            Some(word) if word.trim().eq_ignore_ascii_case("auto") => Some(Source::Search),
            Some(address) => Some(Source::Address(address.parse()?)),
            None => None,
        };
        reading(|visit| visit.connect(source))
    }
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum WaitUntil {
    #[default]
    Load,
    DomContentLoaded,
    NetworkIdle,
}

/// Load a page in the selected tab, or in tab page_id.
#[derive(Deserialize, JsonSchema)]
pub struct Navigate {
    /// An address, or back, forward or reload.
    url: String,
    #[serde(default)]
    wait_until: WaitUntil,
    #[serde(default = "number::<30_000, u64>")]
    #[schemars(range(min = 1, max = 300_000))]
    timeout_ms: u64,
    page_id: Option<u64>,
}

impl Tool for Navigate {
    const NAME: &'static str = "Browser_Navigate";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let (destination, patience) = (self.url.parse()?, Duration::from_millis(self.timeout_ms));
        let stage = match self.wait_until {
            WaitUntil::Load => Stage::Load,
            WaitUntil::DomContentLoaded => Stage::DomContentLoaded,
            WaitUntil::NetworkIdle => Stage::NetworkIdle,
        };
        acting(move |visit| visit.navigate(self.page_id, &destination, stage, patience))
    }
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TabAction {
    #[default]
    List,
    New,
    Select,
    Close,
}

/// List, open, select or close tabs. A tab keeps its page_id; a new one is selected.
#[derive(Deserialize, JsonSchema)]
pub struct ManageTabs {
    #[serde(default)]
    action: TabAction,
    page_id: Option<u64>,
    url: Option<String>,
}

impl Tool for ManageTabs {
    const NAME: &'static str = "Browser_ManageTabs";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        match self.action {
            TabAction::List => {
                given.only(&[], "with action=list")?;
                reading(|visit| visit.list_tabs())
            }
            TabAction::New => {
                given.refuse(&["page_id"], "with action=new")?;
                let destination = filled(self.url).map(|url| url.parse()).transpose()?;
                if !matches!(destination, None | Some(Destination::Address(_))) {
                    return Err(Error::invalid(
                        "A new tab has no history. Give an address as url.",
                    ));
                }
                acting(|visit| visit.new_tab(destination))
            }
            TabAction::Select => {
                given.refuse(&["url"], "with action=select")?;
                let id =
                    self.page_id.ok_or_else(|| Error::invalid("action=select needs page_id."))?;
                acting(move |visit| visit.select_tab(id))
            }
            TabAction::Close => {
                given.refuse(&["url"], "with action=close")?;
                acting(move |visit| visit.close_tab(self.page_id))
            }
        }
    }
}
