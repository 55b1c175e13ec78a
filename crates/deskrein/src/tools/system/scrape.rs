use std::sync::Arc;

use deskrein_core::{Code, Error, Result};
use deskrein_system::Sites;
use deskrein_system::scrape::{self, Guard, Page, Scraper};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filled;
use crate::pipeline::Call;
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

const SAMPLE_TOKENS: u32 = 2048;

/// Fetch a public web page's main content as Markdown. It runs no scripts and sends no cookies.
#[derive(Deserialize, JsonSchema)]
pub struct Scrape {
    url: String,
    /// Return only the parts about this.
    query: Option<String>,
    /// Read the page that is open in the browser instead.
    #[serde(default)]
    use_dom: bool,
    /// Have the client's model condense it, where the client offers that.
    #[serde(default = "yes")]
    use_sampling: bool,
    /// Keep navigation and sidebars.
    #[serde(default)]
    whole_page: bool,
    /// Characters to skip.
    #[serde(default)]
    offset: usize,
}

fn yes() -> bool {
    true
}

impl Tool for Scrape {
    const NAME: &'static str = "Scrape";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Observe;

    fn prepare(mut self, given: &Given) -> Result<Prepared> {
        self.query = filled(self.query);
        if self.query.is_some() {
            given.refuse(&["offset"], "with query")?;
        }
        if self.use_dom {
            given.refuse(&["whole_page"], "with use_dom=true, which reads all of the page")?;
        } else {
            scrape::check_url(&self.url)?;
        }
        Prepared::observe(move |call| self.run(call).map(Reply::text))
    }
}

impl Scrape {
    fn run(&self, call: &Call) -> Result<String> {
        let page = self.page(call)?;
        let query = self.query.as_deref();
        // The rest of a page is asked for by someone who is reading its own text.
        if self.use_sampling && self.offset == 0 && !page.text.trim().is_empty() {
            let request = || page.sampling_request(query);
            let answer = call.caller.sample(&request, SAMPLE_TOKENS);
            call.cancel.check()?;
            if let Some(answer) = filled(answer) {
                return Ok(page.show_condensed(&answer));
            }
        }
        page.show(query, self.offset)
    }

    fn page(&self, call: &Call) -> Result<Arc<Page>> {
        let limits = &call.server.settings.limits;
        let sites = Sites::new(limits.sites_allow.as_deref(), &limits.sites_deny)?;
        if self.use_dom {
            if sites.is_limited() {
                let message = "use_dom cannot tell which site is open, and [limits] restricts sites. \
                               Use Browser_GetPageSnapshot.";
                return Err(Error::new(Code::PolicyDenied, message));
            }
            let (_, text) = call.with_desktop(|desktop| desktop.page_text())?;
            return Ok(Arc::new(Page::open_in_browser(&self.url, text)));
        }
        let (scraper, mut guard) = (call.client.state::<Scraper>(), Guard::from_env()?);
        guard.sites = sites;
        scraper.page(&self.url, self.whole_page, self.offset > 0, guard, &call.cancel)
    }
}
