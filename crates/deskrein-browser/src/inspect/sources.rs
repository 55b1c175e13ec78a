//! The text of a page's scripts and style sheets.

use deskrein_core::text::{contains_caseless, quote_start};
use deskrein_core::{Code, Error, Result};
use serde_json::{Value, json};

use crate::answer::{ROOM, part};
use crate::page::Page;
use crate::{Answer, Visit, start, text};

/// What a source is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// JavaScript.
    Script,
    /// CSS.
    Stylesheet,
}

impl Page<'_> {
    /// The headers of the style sheets in `session`. Their ids last as long as the document.
    pub(super) fn sheets(&self, session: &str) -> Result<Vec<Value>> {
        self.link
            .state()
            .sessions
            .get_mut(session)
            .map(|session| session.sheets.get_or_insert_default());
        self.call_all(session, vec![("DOM.enable", json!({})), ("CSS.enable", json!({}))])?;
        Ok(self
            .link
            .state()
            .sessions
            .get(session)
            .and_then(|session| session.sheets.clone())
            .unwrap_or_default())
    }

    /// Runs `work` on the page's scripts. The debugger is on for no longer, and pauses nothing.
    fn with_scripts<T>(&self, work: impl FnOnce(Vec<Value>) -> Result<T>) -> Result<T> {
        let take = || {
            self.link
                .state()
                .sessions
                .get_mut(&self.session)
                .map(|session| std::mem::take(&mut session.scripts))
        };
        take();
        let enable = vec![
            ("Debugger.enable", json!({})),
            ("Debugger.setSkipAllPauses", json!({"skip": true})),
        ];
        let outcome = self.call_all(&self.session, enable).and_then(|()| {
            let mut scripts = take().unwrap_or_default();
            // Those without an address are ours, the caller's, or made by `eval`.
            scripts.retain(|script| {
                !text(&script["url"]).is_empty()
                    && script["executionContextAuxData"]["isDefault"] != false
            });
            work(scripts)
        });
        self.link.post(&self.session, "Debugger.disable", json!({}));
        outcome
    }
}

impl Visit<'_> {
    /// The page's scripts and style sheets with `filter` in their addresses.
    pub fn sources(&self, id: Option<u64>, filter: Option<&str>) -> Result<Answer> {
        let page = self.page(id)?;
        let (url, _) = page.heading()?;
        let passes = |url: &Value| filter.is_none_or(|part| contains_caseless(text(url), part));
        let entry = |mut entry: Value, told: &Value, is_inline: bool| {
            entry["length"] = (told["length"].as_f64().unwrap_or_default() as u64).into();
            if is_inline {
                entry["inline_at_line"] =
                    (told["startLine"].as_f64().unwrap_or_default() as u64 + 1).into();
            }
            entry
        };
        let script = |told: &Value| {
            let is_inline = told["startLine"] != 0 || told["startColumn"] != 0;
            entry(
                json!({"script_id": told["scriptId"], "url": start(text(&told["url"]), 300)}),
                told,
                is_inline,
            )
        };
        let scripts = page.with_scripts(|all| {
            Ok(all.iter().filter(|told| passes(&told["url"])).map(script).collect::<Value>())
        })?;
        let sheet = |told: &Value| {
            let named = json!({"stylesheet_id": told["styleSheetId"], "source_url": start(text(&told["sourceURL"]), 300)});
            entry(named, told, told["isInline"] == true)
        };
        let sheets: Value = page
            .sheets(&page.session)?
            .iter()
            .filter(|told| passes(&told["sourceURL"]))
            .map(sheet)
            .collect();
        Ok(Answer::within(
            json!({"url": url, "scripts": scripts, "stylesheets": sheets}),
            ROOM,
            "Pass filter_text",
        ))
    }

    /// At most `length` characters of a source from `offset`; with `capped`, a result's usual size.
    pub fn source(
        &self,
        id: Option<u64>,
        kind: SourceKind,
        source: &str,
        offset: usize,
        length: usize,
        capped: bool,
    ) -> Result<Answer> {
        let page = self.page(id)?;
        let name = if kind == SourceKind::Script { "script" } else { "stylesheet" };
        let read = |all: Vec<Value>, [id_key, url_key, method, text_key]: [&str; 4]| {
            let told = all.iter().find(|told| told[id_key] == source).ok_or_else(|| {
                let message = format!(
                    "The page has no {name} {}. Browser_ListPageSources gives the ids; mind kind.",
                    quote_start(source, 60)
                );
                Error::new(Code::NotFound, message)
            })?;
            self.check_address(text(&told[url_key]))?;
            Ok(page.call(method, json!({id_key: source}))?[text_key].take())
        };
        let whole = match kind {
            SourceKind::Script => page.with_scripts(|all| {
                read(all, ["scriptId", "url", "Debugger.getScriptSource", "scriptSource"])
            })?,
            SourceKind::Stylesheet => read(
                page.sheets(&page.session)?,
                ["styleSheetId", "sourceURL", "CSS.getStyleSheetText", "text"],
            )?,
        };
        let (shown, next) =
            part(text(&whole), offset, length, if capped { ROOM } else { usize::MAX });
        let mut json = json!({"kind": name, "id": source, "length": text(&whole).chars().count(), "truncated": next.is_some()});
        next.inspect(|next| json["next_offset"] = (*next).into());
        json["source"] = shown.into();
        Ok(Answer::whole(json))
    }
}
