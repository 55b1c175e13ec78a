use std::path::PathBuf;
use std::time::Duration;

use deskrein_browser::{Form, Selector, Shot};
use deskrein_core::text::quote;
use deskrein_core::{Error, Result};
use deskrein_imaging::Format;
use deskrein_storage::Access;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{acting, filled, number, reading, reply, selector, visit, yes};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FormatType {
    #[default]
    CleanHtml,
    Text,
    Tree,
}

/// Read the page. To act on it, pass format_type=tree: roles, names and refs, frames included.
#[derive(Deserialize, JsonSchema)]
pub struct GetPageSnapshot {
    selector: Option<String>,
    #[serde(default)]
    format_type: FormatType,
    #[serde(default = "number::<15_000, usize>")]
    #[schemars(range(min = 1, max = 1_000_000))]
    max_length: usize,
    #[serde(default)]
    offset: usize,
    page_id: Option<u64>,
}

impl Tool for GetPageSnapshot {
    const NAME: &'static str = "Browser_GetPageSnapshot";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Observe;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let (root, capped) = (selector(self.selector)?, !given.has("max_length"));
        let form = match self.format_type {
            FormatType::CleanHtml => Form::CleanHtml,
            FormatType::Text => Form::Text,
            FormatType::Tree => Form::Tree,
        };
        reading(move |visit| {
            visit.snapshot(self.page_id, root.as_ref(), form, self.offset, self.max_length, capped)
        })
    }
}

/// List the elements that match a selector, with refs, text, attributes and boxes.
#[derive(Deserialize, JsonSchema)]
pub struct QueryElements {
    selector: String,
    #[serde(default)]
    attributes: Vec<String>,
    #[serde(default = "number::<50, usize>")]
    #[schemars(range(min = 1, max = 1000))]
    limit: usize,
    page_id: Option<u64>,
}

impl Tool for QueryElements {
    const NAME: &'static str = "Browser_QueryElements";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Observe;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let selector: Selector = self.selector.parse()?;
        let attributes = Some(self.attributes).filter(|names| !names.is_empty());
        reading(move |visit| {
            visit.query(self.page_id, &selector, attributes.as_deref(), self.limit)
        })
    }
}

/// Take a picture of the viewport, one element or the whole page.
#[derive(Deserialize, JsonSchema)]
pub struct TakeScreenshot {
    selector: Option<String>,
    #[serde(default)]
    full_page: bool,
    /// Write it to this .png or .jpg file instead.
    save_path: Option<String>,
    page_id: Option<u64>,
}

impl Tool for TakeScreenshot {
    const NAME: &'static str = "Browser_TakeScreenshot";
    const SET: Toolset = Toolset::Browser;
    /// `save_path` writes a file, and may replace an earlier picture.
    const EFFECT: Effect = Effect::Change;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let shot = match selector(self.selector)? {
            Some(selector) => {
                given.refuse(&["full_page"], "with selector").map(|()| Shot::Element(selector))?
            }
            None if self.full_page => Shot::FullPage,
            None => Shot::Viewport,
        };
        let Some(path) = filled(self.save_path).map(PathBuf::from) else {
            return reading(move |visit| visit.screenshot(self.page_id, &shot, None));
        };
        // The ending also keeps this tool from overwriting anything but a picture.
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Format::Png,
            Some("jpg" | "jpeg") => Format::Jpeg,
            _ => return Err(Error::invalid("save_path must end in .png or .jpg.")),
        };
        Prepared::change(move |call, permit| {
            let path = call.allowed_path(&path, Access::Write)?;
            let mut answer =
                visit(call, None, |visit| visit.screenshot(self.page_id, &shot, Some(format)))?;
            permit.check()?;
            let (name, bytes) =
                (path.to_string_lossy(), answer.picture.take().map(|picture| picture.bytes));
            crate::tools::desktop::save_picture(&path, &bytes.unwrap_or_default())
                .map_err(|cause| Error::io(format_args!("write {}", quote(&name)), &cause))?;
            answer.json.iter_mut().for_each(|json| json["save_path"] = name.as_ref().into());
            Ok(reply(answer))
        })
    }
}

/// Draw a frame around an element, to show it to the user.
#[derive(Deserialize, JsonSchema)]
pub struct Highlight {
    selector: String,
    #[serde(default = "red")]
    color: String,
    /// 0 keeps it.
    #[serde(default = "number::<5000, u64>")]
    #[schemars(range(max = 3_600_000))]
    duration_ms: u64,
    #[serde(default = "yes")]
    scroll_into_view: bool,
    page_id: Option<u64>,
}

fn red() -> String {
    "#ef4444".into()
}

impl Tool for Highlight {
    const NAME: &'static str = "Browser_Highlight";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;
    const DESTRUCTIVE: bool = false;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let (selector, duration) =
            (self.selector.parse()?, Duration::from_millis(self.duration_ms));
        let color = filled(Some(self.color)).unwrap_or_else(red);
        acting(move |visit| {
            visit.highlight(self.page_id, &selector, &color, duration, self.scroll_into_view)
        })
    }
}

/// Run JavaScript in the page and return its value: an expression, statements, or a function that
/// receives arg. Promises are awaited for 30 s.
#[derive(Deserialize, JsonSchema)]
pub struct EvaluateScript {
    script: String,
    /// JSON, or plain text.
    arg: Option<String>,
    page_id: Option<u64>,
}

impl Tool for EvaluateScript {
    const NAME: &'static str = "Browser_EvaluateScript";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let script = filled(Some(self.script)).ok_or_else(|| Error::invalid("script is empty."))?;
        let argument =
            self.arg.map_or(Value::Null, |arg| serde_json::from_str(&arg).unwrap_or(arg.into()));
        acting(move |visit| visit.evaluate(self.page_id, &script, argument))
    }
}
