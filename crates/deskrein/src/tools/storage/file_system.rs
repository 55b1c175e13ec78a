use deskrein_core::{Error, Result};
use deskrein_imaging::{Format, Limits};
use deskrein_storage::files::{self, Contents, Edit, Page, Query, Write};
use deskrein_storage::path::Place;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{journalled, keep, required};
use crate::pipeline::Call;
use crate::tool::{Class, Effect, Given, Image, Prepared, Reply, Tool, Toolset};

const JPEG_QUALITY: u8 = 85;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Read,
    Write,
    Edit,
    Copy,
    Move,
    Delete,
    List,
    Search,
    Info,
}

impl Mode {
    /// The parameters that it heeds. A write always overwrites, and a folder always goes whole, so
    /// saying so is no mistake.
    fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["offset", "limit", "skip_bytes", "encoding"],
            Self::Write => &["content", "append", "encoding", "permanent", "overwrite"],
            Self::Edit => &["old_text", "new_text", "replace_all", "encoding", "permanent"],
            Self::Copy | Self::Move => &["destination", "overwrite", "permanent", "recursive"],
            Self::Delete => &["recursive", "permanent"],
            Self::List => &["pattern", "recursive", "show_hidden", "offset", "limit"],
            Self::Search => &["pattern", "content", "recursive", "show_hidden", "offset", "limit"],
            Self::Info => &[],
        }
    }
}

/// Read text or images; write, edit, copy, move, delete, list or search files. Encoding and line
/// ends are detected and kept. Undo reverts changes.
#[derive(Deserialize, JsonSchema)]
pub struct FileSystem {
    mode: Mode,
    /// ~ and variables work; relative to the Desktop. write to a path ending in / makes a folder.
    path: String,
    /// The full new path.
    destination: Option<String>,
    /// write: the text. search: text or regex to find in files, at any depth.
    content: Option<String>,
    /// edit: must match once unless replace_all.
    old_text: Option<String>,
    new_text: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// Glob for names, like *.rs
    pattern: Option<String>,
    #[serde(default)]
    recursive: bool,
    #[serde(default)]
    append: bool,
    #[serde(default)]
    overwrite: bool,
    /// First line or row, from 1. read: negative counts from the end.
    offset: Option<i64>,
    limit: Option<u64>,
    /// Continues a cut line.
    #[serde(default)]
    skip_bytes: u64,
    /// Omit to keep the file's own.
    #[schemars(extend("default" = "utf-8"))]
    encoding: Option<String>,
    /// Include dot files; in a content search, git-ignored ones too.
    #[serde(default)]
    show_hidden: bool,
    /// Keep nothing for Undo.
    #[serde(default)]
    permanent: bool,
}

impl Tool for FileSystem {
    const NAME: &'static str = "FileSystem";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const OPEN_WORLD: bool = false;
    const ALIASES: &'static [(&'static str, &'static str)] =
        &[("file_path", "path"), ("old_string", "old_text"), ("new_string", "new_text")];

    fn classes(&self) -> &'static [Class] {
        if self.mode == Mode::Delete { &[Class::Delete] } else { &[Class::Write] }
    }

    fn prepare(mut self, given: &Given) -> Result<Prepared> {
        let mode = format!("{:?}", self.mode).to_lowercase();
        given.only(
            &[&["mode", "path"], self.mode.parameters()].concat(),
            &format!("with mode={mode}"),
        )?;
        for text in [&mut self.destination, &mut self.pattern, &mut self.encoding] {
            text.take_if(|text| text.is_empty());
        }
        let keep = keep(self.permanent);
        match self.mode {
            Mode::Read => Prepared::observe(move |call| self.read(call)),
            Mode::Info => Prepared::observe(move |call| {
                Ok(Reply::text(files::info(&place(call, &self.path)?)?))
            }),
            Mode::List | Mode::Search => {
                self.content.take_if(|text| text.is_empty());
                if self.offset.is_some_and(|offset| offset < 0) {
                    return Err(Error::invalid(format!("offset counts from 1 with mode={mode}.")));
                } else if self.mode == Mode::Search
                    && self.content.is_none()
                    && self.pattern.is_none()
                {
                    return Err(Error::invalid(
                        "Give pattern to search by name, content to search within files, or both.",
                    ));
                }
                Prepared::observe(move |call| self.find(call).map(Reply::text))
            }
            Mode::Write => {
                let folder = self.path.ends_with(std::path::is_separator).then(String::new);
                let content = required(self.content.or(folder), "content", &mode)?;
                journalled(move |call, journal| {
                    let what = Write {
                        content: &content,
                        append: self.append,
                        encoding: self.encoding.as_deref(),
                    };
                    files::write(journal, &place(call, &self.path)?, what, keep, &call.cancel)
                })
            }
            Mode::Edit => {
                let old = required(self.old_text, "old_text", &mode)?;
                let new = required(self.new_text, "new_text", &mode)?;
                journalled(move |call, journal| {
                    let encoding = self.encoding.as_deref();
                    let what = Edit { old: &old, new: &new, all: self.replace_all, encoding };
                    files::edit(journal, &place(call, &self.path)?, what, keep, &call.cancel)
                })
            }
            Mode::Copy | Mode::Move => {
                let destination = required(self.destination, "destination", &mode)?;
                let transfer = if self.mode == Mode::Copy { files::copy } else { files::rename };
                journalled(move |call, journal| {
                    let (from, to) = (place(call, &self.path)?, place(call, &destination)?);
                    transfer(journal, &from, &to, self.overwrite, keep, &call.cancel)
                })
            }
            Mode::Delete => journalled(move |call, journal| {
                files::delete(
                    journal,
                    &place(call, &self.path)?,
                    self.recursive,
                    keep,
                    &call.cancel,
                )
            }),
        }
    }
}

fn place(call: &Call, given: &str) -> Result<Place> {
    Ok(Place::new(given, call.caller.working_folder())?.within(call.fence()))
}

impl FileSystem {
    fn read(&self, call: &Call) -> Result<Reply> {
        let Self { offset, limit, skip_bytes, .. } = *self;
        let page = Page { offset, limit, skip_bytes, encoding: self.encoding.as_deref() };
        let Contents { mut text, picture } =
            files::read(&place(call, &self.path)?, page, &call.cancel)?;
        let Some(frame) = picture else { return Ok(Reply::text(text)) };
        let fitted = deskrein_imaging::fit(&frame, Limits::default())?;
        let encoded = deskrein_imaging::encode(
            fitted.as_ref().unwrap_or(&frame),
            Format::Auto,
            JPEG_QUALITY,
            true,
        )?;
        if encoded.mapping.width != frame.width || encoded.mapping.height != frame.height {
            text += &format!(", shown at {}x{}", encoded.mapping.width, encoded.mapping.height);
        }
        Ok(Reply::text(text).with_image(Image { bytes: encoded.bytes, mime: encoded.mime }))
    }

    fn find(&self, call: &Call) -> Result<String> {
        let Self { recursive, show_hidden, limit, .. } = *self;
        let (pattern, offset) = (self.pattern.as_deref(), self.offset.map(i64::unsigned_abs));
        let query = Query { pattern, recursive, show_hidden, offset, limit };
        let place = place(call, &self.path)?;
        match &self.content {
            _ if self.mode == Mode::List => files::list(&place, query, &call.cancel),
            Some(content) => files::grep(&place, content, query, &call.cancel),
            None => files::search(&place, query, &call.cancel),
        }
    }
}
