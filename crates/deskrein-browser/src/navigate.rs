//! Loading an address, and moving through a tab's history.

use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant};

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::json;
use url::{Host, Url};

use crate::page::Page;
use crate::watch::State;
use crate::{Answer, Visit, items, text};

/// How far a document has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It is parsed.
    DomContentLoaded,
    /// Its pictures and styles are there too.
    Load,
    /// It has made no request for half a second.
    NetworkIdle,
}

/// Where a tab is to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To this URL.
    Address(String),
    /// To the page before.
    Back,
    /// To the page after.
    Forward,
    /// To the same page again.
    Reload,
}

impl FromStr for Destination {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let given = given.trim();
        match given.to_ascii_lowercase().as_str() {
            "back" => return Ok(Self::Back),
            "forward" => return Ok(Self::Forward),
            "reload" | "refresh" => return Ok(Self::Reload),
            _ => {}
        }
        // `localhost:3000` is a host and a port, `about:blank` a scheme.
        let has_scheme = given.split_once(':').is_some_and(|(before, after)| {
            before.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '-' | '+'))
                && !after.starts_with(|c: char| c.is_ascii_digit())
        });
        let wrong = |why: &dyn std::fmt::Display| {
            Error::invalid(format!("url {} is no address: {why}.", quote_start(given, 80)))
        };
        let url = if Path::new(given).is_absolute() {
            Url::from_file_path(given).map_err(|()| wrong(&"it is a malformed path"))?
        } else if has_scheme {
            Url::parse(given).map_err(|cause| wrong(&cause))?
        } else {
            let plain = Url::parse(&format!("http://{given}")).map_err(|cause| wrong(&cause))?;
            // Servers under development have no certificate.
            let is_public = matches!(plain.host(), Some(Host::Domain(name)) if name.contains('.') && !name.ends_with(".localhost"));
            if is_public {
                Url::parse(&format!("https://{given}")).map_err(|cause| wrong(&cause))?
            } else {
                plain
            }
        };
        match url.scheme() {
            "javascript" => {
                Err(Error::invalid("A javascript: URL is not opened. Use Browser_EvaluateScript."))
            }
            "http" | "https" | "file" | "about" | "data" | "blob" | "view-source" | "chrome"
            | "edge" | "brave" | "chrome-extension" => Ok(Self::Address(url.into())),
            _ => Err(wrong(&"its scheme would start another program")),
        }
    }
}

fn unreachable(address: &str, why: &str) -> Error {
    let absent = why.contains("NAME_NOT_RESOLVED") || why.contains("FILE_NOT_FOUND");
    let message = format!("Cannot load {}: {}.", quote_start(address, 200), quote_start(why, 100));
    Error::new(if absent { Code::NotFound } else { Code::IoError }, message)
}

impl Page<'_> {
    /// Sends the tab on its way. False if it is known at once that no document will come.
    fn set_out(&self, destination: &Destination) -> Result<bool> {
        let (method, params) = match destination {
            Destination::Address(address) => ("Page.navigate", json!({"url": address})),
            Destination::Reload => {
                self.visit.check_address(&self.tab(|tab| tab.url.clone())?)?;
                ("Page.reload", json!({}))
            }
            Destination::Back | Destination::Forward => {
                let history = self.link.call(
                    &self.session,
                    "Page.getNavigationHistory",
                    json!({}),
                    self.visit.cancel,
                )?;
                let (step, side) =
                    if *destination == Destination::Back { (-1, "before") } else { (1, "after") };
                let index =
                    usize::try_from(history["currentIndex"].as_i64().unwrap_or_default() + step)
                        .ok();
                let entry = index.and_then(|index| items(&history["entries"]).get(index));
                let entry = entry.ok_or_else(|| {
                    Error::new(
                        Code::NotFound,
                        format!("Tab {} has no page {side} this one.", self.id),
                    )
                })?;
                self.visit.check_address(text(&entry["url"]))?;
                ("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]}))
            }
        };
        if self.tab(|tab| !tab.crashed)? {
            self.check_free()?;
        }
        self.visit.commit()?;
        self.tab(|tab| (tab.crashed, tab.refusal, tab.promised) = (false, None, 0))?;
        Ok(self.call(method, params)?["errorText"] != "net::ERR_ABORTED")
    }
}

impl Visit<'_> {
    /// Sends a tab to `destination`, and waits until it has loaded as far as `stage`.
    pub fn navigate(
        &self,
        id: Option<u64>,
        destination: &Destination,
        stage: Stage,
        patience: Duration,
    ) -> Result<Answer> {
        if let Destination::Address(address) = destination {
            self.check_address(address)?;
        }
        let link = self.browser.connector.link(self)?;
        if id.is_none() && link.state().tabs.is_empty() {
            self.blank_tab(&link)?;
        }
        let page = self.any_page(id)?;
        let (until, mark) = (Instant::now() + patience, page.mark()?);
        let before = page.tab(|tab| (tab.documents, tab.moves, tab.aborts))?;
        page.allow(patience);
        // Whether it has moved, once that is certain.
        let arrived = |state: &mut State| match state.tabs.get(&page.id)? {
            tab if tab.is_leaving() => None,
            tab if tab.documents != before.0 => (tab.stage >= Some(stage)).then_some(true),
            tab if tab.moves != before.1 => Some(true),
            tab => (tab.aborts != before.2).then_some(false),
        };
        let target = match destination {
            Destination::Address(address) => crate::start(address, 300),
            other => format!("{other:?}").to_lowercase(),
        };
        let late = |how_far: &str| {
            let message =
                format!("{} {how_far} in {} ms.", quote_start(&target, 200), patience.as_millis());
            Error::new(Code::Timeout, message)
        };
        let outcome = page.set_out(destination).and_then(|loads| match loads {
            true => page.wait(until, arrived),
            false => Ok(Some(false)),
        });
        let has_left = page.tab(|tab| tab.documents != before.0)?;
        let remark = match outcome {
            Ok(Some(moved)) => {
                let (refusal, failure, status) =
                    page.tab(|tab| (tab.refusal.take(), tab.failure.clone(), tab.status))?;
                if let Some(refusal) = refusal {
                    page.link.state().news.retract(&refusal.message);
                    return Err(refusal);
                }
                // An error status with no body is an answer all the same.
                match failure.filter(|_| has_left && status.is_none()) {
                    Some(why) => return Err(unreachable(&target, &why)),
                    None if !moved && status == Some(200) => {
                        page.await_promised()?;
                        Some("The address is a download, so the tab shows what it did.".to_owned())
                    }
                    None if !moved => {
                        return Err(unreachable(&target, "the browser stayed where it was"));
                    }
                    None => None,
                }
            }
            Err(error) if error.code == Code::ElementNotActionable && has_left => {
                Some(error.message)
            }
            Err(error) if error.code != Code::Timeout => return Err(error),
            _ if has_left => {
                return Err(late("has arrived and can be used, but has not finished loading"));
            }
            _ => {
                // Left waiting, the tab would answer no other call.
                page.link.post(&page.session, "Page.stopLoading", json!({}));
                return Err(late("has not answered"));
            }
        };
        page.allow(Duration::from_secs(5));
        let ((url, title), status) = (page.heading()?, page.tab(|tab| tab.status)?);
        let mut answer = Answer::whole(
            json!({"page_id": page.id, "url": url, "title": title, "status": status, "target": target}),
        );
        answer.lines = [Vec::from_iter(remark), page.troubles(&mark)].concat();
        Ok(answer.delivered(Delivery::Verified))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_people_type_it() {
        for (given, meant) in [
            (" example.org/a b", "https://example.org/a%20b"),
            ("localhost:3000", "http://localhost:3000/"),
            ("127.0.0.1:8000/a", "http://127.0.0.1:8000/a"),
            ("about:blank", "about:blank"),
        ] {
            assert_eq!(given.parse(), Ok(Destination::Address(meant.into())));
        }
        assert_eq!("Back".parse(), Ok(Destination::Back));
        for given in
            ["", "JavaScript:alert(1)", "java\tscript:go()", "ms-settings:display", "two words"]
        {
            assert!(given.parse::<Destination>().is_err(), "{given}");
        }
    }
}
