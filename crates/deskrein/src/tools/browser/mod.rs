//! Tools for a browser, over the Chrome DevTools Protocol.

mod devtools;
mod interact;
mod read;
mod tabs;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskrein_browser::{Answer, Browser, Host, Selector, Visit};
use deskrein_core::{Delivery, Permit, Result};
use deskrein_storage::Access;
use deskrein_system::Sites;

use crate::pipeline::Call;
use crate::session::Session;
use crate::tool::{Declaration, Image, Prepared, Reply};

pub fn all() -> Vec<Declaration> {
    vec![
        Declaration::of::<tabs::Connect>(),
        Declaration::of::<tabs::Navigate>(),
        Declaration::of::<tabs::ManageTabs>(),
        Declaration::of::<read::GetPageSnapshot>(),
        Declaration::of::<read::QueryElements>(),
        Declaration::of::<interact::Interact>(),
        Declaration::of::<read::TakeScreenshot>(),
        Declaration::of::<read::Highlight>(),
        Declaration::of::<read::EvaluateScript>(),
        Declaration::of::<devtools::GetCssStyles>(),
        Declaration::of::<devtools::GetComputedStyle>(),
        Declaration::of::<devtools::GetMatchedStyles>(),
        Declaration::of::<devtools::GetAccessibilityTree>(),
        Declaration::of::<devtools::ListConsoleMessages>(),
        Declaration::of::<devtools::ListNetworkRequests>(),
        Declaration::of::<devtools::GetNetworkDetails>(),
        Declaration::of::<devtools::GetStorage>(),
        Declaration::of::<devtools::ListPageSources>(),
        Declaration::of::<devtools::GetSourceText>(),
    ]
}

struct Lender<'a> {
    call: &'a Call<'a>,
    session: Arc<Session>,
}

impl Host for Lender<'_> {
    fn session(&self) -> String {
        self.session.id.clone()
    }

    fn next_ref(&self) -> u64 {
        self.session.seen.reserve()
    }

    fn readable(&self, path: &Path) -> Result<PathBuf> {
        self.call.allowed_path(path, Access::Read)
    }

    fn profiles(&self) -> Result<PathBuf> {
        // A browser on the state folder's profile may have its window on the person's screen.
        let private = crate::private::folder().map(deskrein_control::Home::at);
        private.as_ref().unwrap_or(&self.call.server.home).folder("browser")
    }

    fn is_private(&self) -> bool {
        crate::private::folder().is_some()
    }
}

/// Runs `work` in the client's own browser.
fn visit(
    call: &Call,
    permit: Option<&dyn Permit>,
    work: impl FnOnce(&Visit) -> Result<Answer>,
) -> Result<Answer> {
    let limits = &call.server.settings.limits;
    let sites = Sites::new(limits.sites_allow.as_deref(), &limits.sites_deny)?;
    let (browser, host) =
        (call.client.state::<Browser>(), Lender { call, session: call.session() });
    Visit { browser: &browser, host: &host, cancel: &call.cancel, permit, sites }.report(work)
}

fn reply(answer: Answer) -> Reply {
    let json = answer.json.map(|json| json.to_string());
    let mut reply = Reply::text("");
    reply.json_first = json.is_some();
    reply.text = json.into_iter().chain(answer.lines).collect::<Vec<_>>().join("\n");
    reply
        .images
        .extend(answer.picture.map(|picture| Image { bytes: picture.bytes, mime: picture.mime }));
    match answer.delivery {
        Some(delivery) => reply.delivered(delivery),
        None => reply,
    }
}

/// Work that only reads or waits.
fn reading(work: impl FnOnce(&Visit) -> Result<Answer> + Send + 'static) -> Result<Prepared> {
    Prepared::observe(|call| visit(call, None, work).map(reply))
}

/// Work that changes something in the browser. Its result ends in a disposition.
fn acting(work: impl FnOnce(&Visit) -> Result<Answer> + Send + 'static) -> Result<Prepared> {
    Prepared::change(|call, permit| {
        Ok(reply(visit(call, Some(permit), work)?).or_delivered(Delivery::Verified))
    })
}

/// `text` unless it is blank: some clients send "" for every parameter that a model left out.
fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

fn selector(given: Option<String>) -> Result<Option<Selector>> {
    filled(given).map(|given| given.parse()).transpose()
}

/// A default for serde, which wants a function.
fn number<const N: u64, T: TryFrom<u64> + Default>() -> T {
    T::try_from(N).unwrap_or_default()
}

fn yes() -> bool {
    true
}
