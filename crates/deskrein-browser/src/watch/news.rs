//! What happened beside a call, kept until a result tells it.

use std::collections::VecDeque;

use deskrein_core::text::{quote, quote_start};
use deskrein_system::Sites;
use serde_json::Value;

use super::State;
use crate::{start, text};

const MOST: usize = 20;

#[derive(PartialEq)]
pub(crate) enum Tidings {
    Popup(u64),
    Refused(String),
    Download { id: String, name: String },
    Line(String),
}

#[derive(Default)]
pub(crate) struct News {
    untold: VecDeque<Tidings>,
    /// The id and name of each download that is going on.
    downloads: VecDeque<(String, String)>,
}

impl News {
    pub fn add(&mut self, tidings: Tidings) {
        if !self.untold.contains(&tidings) {
            self.untold.push_back(tidings);
            self.untold.drain(..self.untold.len().saturating_sub(MOST));
        }
    }

    /// Takes back a refusal that a failure is about to tell.
    pub fn retract(&mut self, message: &str) {
        self.untold.retain(|tidings| !matches!(tidings, Tidings::Refused(same) if same == message));
    }

    /// Whether a download has begun since the last result and is not over.
    pub fn is_downloading(&self) -> bool {
        self.untold.iter().any(|tidings| matches!(tidings, Tidings::Download { .. }))
    }

    pub(super) fn download_began(&mut self, params: &Value) {
        let (id, name) =
            (text(&params["guid"]).to_owned(), start(text(&params["suggestedFilename"]), 200));
        self.downloads.push_back((id.clone(), name.clone()));
        self.downloads.drain(..self.downloads.len().saturating_sub(MOST));
        self.add(Tidings::Download { id, name });
    }

    pub(super) fn download_went_on(&mut self, params: &Value) {
        let known = self.downloads.iter().position(|(id, _)| params["guid"] == id.as_str());
        let Some(at) = known.filter(|_| params["state"] != "inProgress") else { return };
        let Some((over, name)) = self.downloads.remove(at) else { return };
        self.untold
            .retain(|tidings| !matches!(tidings, Tidings::Download { id, .. } if *id == over));
        let (name, bytes) = (quote(&name), params["receivedBytes"].as_f64().unwrap_or_default());
        self.add(Tidings::Line(match params["filePath"].as_str() {
            _ if params["state"] != "completed" => {
                format!("The download of {name} failed or was cancelled.")
            }
            Some(path) => format!("Downloaded {} ({bytes} bytes).", quote(path)),
            None => format!("Downloaded {name} ({bytes} bytes) to the browser's download folder."),
        }));
    }
}

impl State {
    /// Whether a popup that has not been told has yet to get its address.
    pub fn awaits_popup(&self) -> bool {
        let blank =
            |id| self.tabs.get(id).is_some_and(|tab| tab.url.is_empty() && tab.refusal.is_none());
        self.news.untold.iter().any(|tidings| matches!(tidings, Tidings::Popup(id) if blank(id)))
    }

    pub fn take_news(&mut self, sites: &Sites) -> Vec<String> {
        let line = |tidings| match tidings {
            Tidings::Popup(id) => {
                let tab = self.tabs.get(&id)?;
                let address = match sites.check(&tab.url) {
                    Ok(()) => format!(" {}", quote_start(&tab.url, 300)),
                    Err(_) => String::new(),
                };
                Some(format!(
                    "A new tab opened: page_id={id}{address}. Pass its page_id to work in it."
                ))
            }
            Tidings::Refused(why) => Some(format!("A navigation was stopped. {why}")),
            Tidings::Download { name, .. } => {
                Some(format!("Downloading {}; a later result gives its path.", quote(&name)))
            }
            Tidings::Line(line) => Some(line),
        };
        self.news.untold.drain(..).filter_map(line).collect()
    }
}
