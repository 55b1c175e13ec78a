//! Filling fields, pressing keys, choosing options and giving files, each read back where it can be.

use std::path::PathBuf;
use std::time::Instant;

use deskrein_core::text::{quote, quote_start};
use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::{Value, json};

use super::guard::Verdict;
use super::{AFTER_PATIENCE, Act, Before, Clicks, Keys, Sent};
use crate::page::Element;
use crate::watch::State;
use crate::{Selector, start, text};

fn not_taken(message: String) -> Error {
    Error::new(Code::ActionFailed, message).with_delivery(Delivery::Unverified)
}

impl Act<'_> {
    pub(super) fn fill(&self, selector: &Selector, given: &str) -> Result<Sent<'_>> {
        let page = self.page;
        let (found, (plan, before)) = self.ready(selector, "fill", |found| {
            let plan = page.ask(&found.row.element, "planFill", json!([given]))?;
            let before = self.look()?;
            if plan["how"] == "type" {
                page.visit.permit.map_or(Ok(()), |permit| permit.check())?;
                page.ask(&found.row.element.sibling(&plan["number"]), "selectText", json!([]))?;
            }
            Ok((plan, before))
        })?;
        let (field, wanted) =
            (found.row.element.sibling(&plan["number"]), text(&plan["text"]).to_owned());
        if plan["how"] == "select" {
            return self.select(selector, &[given.to_owned()]);
        }
        if plan["secret"] == true {
            page.visit.browser.secrets.lock().keep(given);
        }
        let mut unseen = false;
        if plan["how"] == "pick" {
            self.commit(Some(before))?;
            page.ask(&field, "pick", json!([wanted]))?;
        } else {
            let events = match wanted.as_str() {
                "" => "Delete".parse::<Keys>()?.events(),
                _ => vec![("Input.insertText", json!({"text": wanted}))],
            };
            unseen = self.send_guarded_keys(&field, before, events)? == Verdict::Unseen;
        }
        Ok(Sent::ToVerify(Box::new(move || {
            let compared = match page.ask(&field, "compare", json!([wanted])) {
                Err(error) if error.code == Code::StaleRef && unseen => {
                    let message =
                        "The field went away before the text came. Look at the page again.";
                    return Err(Error::new(Code::ActionFailed, message));
                }
                compared => compared?,
            };
            let now = compared["now"].as_str();
            if compared["same"] == true {
                now.inspect(|now| self.echo("value", start(now, 100)));
                return Ok(Delivery::Verified);
            }
            let holds = now.map_or("other text".to_owned(), |now| quote_start(now, 200));
            if compared["alike"] == true {
                self.lines.borrow_mut().push(format!("The page has reformatted it to {holds}."));
                return Ok(Delivery::Unverified);
            }
            Err(not_taken(format!(
                "The text was typed, but the field now holds {holds}: the page changed or refused it."
            )))
        })))
    }

    /// Sends `events` to `element`. The page has been told to stop them if it has lost the focus.
    fn send_guarded_keys(
        &self,
        element: &Element,
        before: Before,
        events: Vec<(&str, Value)>,
    ) -> Result<Verdict> {
        let verdict = self.send_guarded(&[element], before, &element.world.session, events)?[0];
        if verdict == Verdict::Unseen {
            self.doubt.set(Some("the input was not seen to arrive in the target's frame"));
        }
        if verdict == Verdict::Missed {
            let message =
                "The page moved the focus away at the last moment, so the input was stopped.";
            return Err(Error::new(Code::ActionFailed, message));
        }
        Ok(verdict)
    }

    pub(super) fn press(&self, selector: Option<&Selector>, keys: &Keys) -> Result<Sent<'_>> {
        let page = self.page;
        let (target, before) = match selector {
            Some(selector) => {
                let focus = |found: &crate::page::Found| {
                    let before = self.look()?;
                    page.visit.permit.map_or(Ok(()), |permit| permit.check())?;
                    page.ask(&found.row.element, "focusForKeys", json!([]))?;
                    Ok((Some(found.row.element.clone()), before))
                };
                self.ready(selector, "press a key in", focus)?.1
            }
            None => (None, self.look()?),
        };
        keys.echo().inspect(|keys| self.echo("key", *keys));
        if let Some(element) = target {
            self.send_guarded_keys(&element, before, keys.events())?;
        } else {
            self.commit(Some(before))?;
            page.call_all(&page.session, keys.events())?;
        }
        Ok(Sent::Unverified)
    }

    pub(super) fn select(&self, selector: &Selector, options: &[String]) -> Result<Sent<'_>> {
        let page = self.page;
        let (found, plan) = self.ready(selector, "choose in", |found| {
            page.ask(&found.row.element, "planSelect", json!([options]))
        })?;
        let (list, indexes) =
            (found.row.element.sibling(&plan["number"]), json!([plan["indexes"]]));
        self.commit(Some(self.look()?))?;
        page.ask(&list, "select", indexes.clone())?;
        self.echo("value", start(&options.join(", "), 100));
        Ok(Sent::ToVerify(Box::new(move || {
            match page.ask(&list, "isSelected", indexes)?.as_bool() {
                Some(true) => Ok(Delivery::Verified),
                _ => Err(not_taken(
                    "The option was chosen, but the page has chosen another since.".into(),
                )),
            }
        })))
    }

    pub(super) fn check(&self, selector: &Selector, on: bool) -> Result<Sent<'_>> {
        let page = self.page;
        let is_right = move |state: &Value| state["state"] == if on { "true" } else { "false" };
        let (_, plan) = self.ready(selector, "check", |found| {
            let state = page.ask(&found.row.element, "checkState", json!([]))?;
            if is_right(&state) {
                return Ok(None);
            }
            if state["radio"] == true && !on {
                return Err(Error::unsupported(
                    "a radio button goes off only when another of its group is checked",
                ));
            }
            let control = found.row.element.sibling(&state["number"]);
            Ok(Some((self.aim_with_pointer(&control)?, control)))
        })?;
        self.echo("checked", on);
        let Some(((aim, before), control)) = plan else {
            self.lines.borrow_mut().push("It already was so; nothing was sent.".into());
            return Ok(Sent::Nothing);
        };
        self.press_button(&aim, before, Clicks::Single)?;
        Ok(Sent::ToVerify(Box::new(move || match page.ask(&control, "checkState", json!([]))? {
            state if is_right(&state) => Ok(Delivery::Verified),
            _ => Err(not_taken(format!(
                "It was clicked, but is not {}.",
                if on { "checked" } else { "unchecked" }
            ))),
        })))
    }

    fn existing(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        let check = |path: &PathBuf| {
            let path = self.page.visit.host.readable(path)?;
            let name = path.to_string_lossy();
            // The browser would give the page an empty file for one that is not there.
            if !path.is_file() {
                return Err(Error::new(
                    Code::NotFound,
                    format!("There is no file {}.", quote(&name)),
                ));
            }
            std::fs::File::open(&path)
                .map_err(|cause| Error::io(format_args!("read {}", quote(&name)), &cause))?;
            Ok(name.into_owned())
        };
        paths.iter().map(check).collect()
    }

    pub(super) fn upload(&self, selector: &Selector, paths: &[PathBuf]) -> Result<Sent<'_>> {
        let (page, files) = (self.page, self.existing(paths)?);
        let (found, opener) = self.ready(selector, "upload to", |found| {
            let number = page.ask(&found.row.element, "fileInput", json!([files.len()]))?;
            Ok(match number {
                Value::Null => Err(self.aim_with_pointer(&found.row.element)?),
                number => Ok(found.row.element.sibling(&number)),
            })
        })?;
        self.echo("files", files.clone());
        let input: Element = match opener {
            Ok(input) => input,
            Err((aim, before)) => {
                let _no_chooser = self.press_button(&aim, before, Clicks::Single)?;
                let asked = |state: &mut State| state.tabs.get_mut(&page.id)?.chooser.take();
                let chooser = page.wait(Instant::now() + AFTER_PATIENCE, asked)?;
                let chooser = chooser.ok_or_else(|| {
                    not_taken("It is no file input, and a click on it asked for no file.".into())
                })?;
                if files.len() > 1 && chooser["mode"] == "selectSingle" {
                    return Err(not_taken("It was clicked, and asks for one file only.".into()));
                }
                self.commit(None)?;
                let given = json!({"files": files, "backendNodeId": chooser["backendNodeId"]});
                page.call_in(&found.row.element.world.session, "DOM.setFileInputFiles", given)?;
                return Ok(Sent::Unverified);
            }
        };
        self.commit(Some(self.look()?))?;
        page.with_handle(&input, "DOM.setFileInputFiles", json!({"files": files}))?;
        Ok(Sent::ToVerify(Box::new(move || {
            // Many pages empty the input once they have taken its files.
            let held = page.ask(&input, "fileNames", json!([]))?;
            let is_held = |(name, file): (&Value, &String)| file.ends_with(text(name));
            let all = crate::items(&held).iter().zip(&files).filter(|pair| is_held(*pair)).count()
                == files.len();
            Ok(if all { Delivery::Verified } else { Delivery::Unverified })
        })))
    }
}
