//! Changing our `config.toml`, with its comments and order kept.

use std::io::Write;
use std::path::{Path, PathBuf};

use deskrein_control::Home;
use deskrein_core::text::{quote, squash};
use deskrein_core::{Error, Result};
use toml_edit::{DocumentMut, Item, Value};

use super::flags::Form;
use super::{Config, Flags, Places, file};

/// The file as it will be.
pub struct Draft {
    pub path: PathBuf,
    /// The older server's file whose settings it starts with.
    pub copied_from: Option<PathBuf>,
    document: DocumentMut,
}

impl Draft {
    /// What applies now, with `flags` written into it.
    pub fn new<const FOR: u8>(flags: &Flags<FOR>) -> Result<Self> {
        let named = flags.config.clone().or_else(|| super::variable("CONFIG").map(|(_, p)| p));
        let places = Places::new(named.as_deref())?;
        let ours = || Ok(Home::from_env().path()?.join(super::FILE_NAME));
        let path = places.named.clone().map_or_else(ours, Ok)?;
        if places.old.contains(&path) {
            let message = "That is an older server's file, which is never changed. Leave out \
                           --config, and its settings are copied to ours.";
            return Err(Error::invalid(message));
        }
        let source = places.chosen().filter(|source| source.symlink_metadata().is_ok());
        let copied_from = source.clone().filter(|source| *source != path);
        let (mut before, mut text) = (Config::default(), format!("version = {}\n", file::VERSION));
        if let Some(source) = &source {
            text = file::read(source)?;
            file::apply(&mut before, &text, source, copied_from.is_some())?;
        }
        let document = text.parse().map_err(|_| Error::invalid("The settings are not TOML."))?;
        let mut draft = Self { path, copied_from, document };
        if draft.copied_from.is_some() {
            draft.adopt(&before);
        }
        flags.apply(&mut before)?;
        for (setting, text) in &flags.given {
            match (&setting.flag.form, text.parse::<i64>()) {
                (Form::On | Form::OnOrOff(_), _) => draft.set(setting.key, text == "true"),
                (Form::Value("PORT"), Ok(port)) => draft.set(setting.key, port),
                _ => draft.set(setting.key, text.as_str()),
            }
        }
        Ok(draft)
    }

    /// Makes an older server's text mean the same in our folder and under our stricter reading.
    fn adopt(&mut self, meant: &Config) {
        self.document.retain(|section, item| {
            let Some(table) = item.as_table_like_mut() else { return false };
            let names: Vec<_> = table.iter().map(|(name, _)| name.to_owned()).collect();
            for name in names.iter().filter(|name| file::find(section, name).is_none()) {
                table.remove(name);
            }
            !table.is_empty()
        });
        self.document.insert("version", toml_edit::value(file::VERSION));
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        for (key, path) in [
            ("server.ssl_certfile", &meant.remote.certificate),
            ("server.ssl_keyfile", &meant.remote.private_key),
            ("trace.directory", &meant.settings.trace.directory),
        ] {
            path.iter().for_each(|path| self.set(key, text(path)));
        }
        if let Some(folders) = &meant.settings.limits.folders {
            self.set("limits.folders", Value::from_iter(folders.iter().map(text)));
        }
    }

    /// Sets `section.name`, under the spelling that the file already has.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let mut item = self.document.as_item_mut();
        for name in key.split('.') {
            let present = item.as_table_like().and_then(|table| {
                table.iter().map(|(key, _)| key.to_owned()).find(|key| squash(key) == squash(name))
            });
            if item.is_none() {
                *item = toml_edit::table();
            }
            item = &mut item[present.as_deref().unwrap_or(name)];
        }
        let mut value = value.into();
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }

    /// What the file alone will say.
    pub fn config(&self) -> Result<Config> {
        let mut config = Config::default();
        file::apply(&mut config, &self.document.to_string(), &self.path, false).map(|()| config)
    }

    /// Writes it, as UTF-8.
    pub fn save(&self) -> Result<()> {
        let had_crlf = std::fs::read(&self.path).is_ok_and(|bytes| bytes.contains(&b'\r'));
        let text = self.document.to_string();
        write_private(&self.path, &if had_crlf { text.replace('\n', "\r\n") } else { text })
    }
}

/// Replaces the file at `path`, or that it links to, with one that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let (folder, mut builder) = (target.parent().unwrap_or(path), std::fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|c| Error::io(format_args!("write {}", quote(&path.to_string_lossy())), &c))
}
