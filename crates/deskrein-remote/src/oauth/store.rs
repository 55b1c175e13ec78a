//! Registered clients and grants, in `oauth.json`. Secrets are in it only as hashes.
//!
//! Servers and `deskrein auth` share the file, so every change starts from what is on the disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::client::Client;
use crate::{Identity, Scopes, secrets};

const VERSION: u32 = 1;
/// How many grants are kept, and how many clients without one. The oldest go first.
const KEPT: usize = 200;

pub(super) fn now() -> Timestamp {
    Timestamp::now()
}

/// Times as text, so that the owner can read the file.
mod time {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &jiff::Timestamp, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(time)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<jiff::Timestamp, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

/// One consent of the owner, and the tokens that came of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    /// A short name for it, which is no secret.
    pub id: String,
    /// What the client calls itself.
    pub name: String,
    /// The host or app that the code was sent to.
    pub destination: String,
    /// What it allows.
    pub scopes: Scopes,
    /// When the owner gave it.
    #[serde(with = "time")]
    pub created: Timestamp,
    #[serde(with = "time")]
    pub(super) expires: Timestamp,
    pub(super) client_id: String,
    pub(super) audience: String,
    /// The hash of the part that all its refresh tokens share, by which an old one is recognised.
    pub(super) family: String,
    /// The hash of the one refresh token that is good.
    pub(super) refresh: String,
    pub(super) access: Vec<Access>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Access {
    pub hash: String,
    pub scopes: Scopes,
    #[serde(with = "time")]
    pub expires: Timestamp,
}

/// A client that signs in again, for more scopes, stays who it was. A preset id that two apps
/// share still makes two.
pub(super) fn identity(client_id: &str, name: &str, destination: &str) -> Identity {
    let hash = secrets::hash(&format!("{destination} {client_id}"));
    let (id, name) = (format!("oauth:{}", &hash[..22]), format!("{name} ({destination})"));
    Identity { id, name, oauth: true }
}

impl Grant {
    pub(super) fn identity(&self) -> Identity {
        identity(&self.client_id, &self.name, &self.destination)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Book {
    version: u32,
    pub clients: Vec<Client>,
    pub grants: Vec<Grant>,
}

impl Book {
    fn tidy(&mut self) {
        let now = now();
        self.version = VERSION;
        self.grants.retain(|grant| now < grant.expires);
        while self.grants.len() > KEPT {
            let stalest = self.grants.iter().enumerate().min_by_key(|(_, grant)| grant.expires);
            self.grants.remove(stalest.map_or(0, |(index, _)| index));
        }
        let unused = |client: &Client| self.grants.iter().all(|grant| grant.client_id != client.id);
        let mut excess = self.clients.iter().filter(|c| unused(c)).count().saturating_sub(KEPT);
        self.clients.retain(|client| {
            let goes = excess > 0 && unused(client);
            excess -= usize::from(goes);
            !goes
        });
    }
}

/// When the file was last written, and its length.
type Stamp = Option<(SystemTime, u64)>;

/// The grants of one state folder.
pub struct Store {
    folder: PathBuf,
    path: PathBuf,
    cache: Mutex<Option<(Stamp, Arc<Book>)>>,
}

impl Store {
    /// Fails if there is a file that cannot be read. Makes none.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("oauth.json");
        let store = Self { folder: folder.to_owned(), path, cache: Mutex::default() };
        store.read()?;
        Ok(store)
    }

    /// The grants that are in force.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        Ok(self.read()?.grants.iter().filter(|grant| now() < grant.expires).cloned().collect())
    }

    /// Ends the grants that are `chosen`, in running servers too, and gives them.
    pub fn revoke(&self, chosen: impl Fn(&Grant) -> bool) -> Result<Vec<Grant>> {
        if !self.read()?.grants.iter().any(&chosen) {
            return Ok(Vec::new());
        }
        self.update(|book| book.grants.extract_if(.., |grant| chosen(grant)).collect())
    }

    pub(super) fn read(&self) -> Result<Arc<Book>> {
        let mut cache = self.cache.lock();
        let stamp = fs::metadata(&self.path).and_then(|m| Ok((m.modified()?, m.len()))).ok();
        if let Some((_, book)) = cache.as_ref().filter(|(cached, _)| *cached == stamp) {
            return Ok(book.clone());
        }
        // Windows cannot replace a file that is being read.
        let _lock = stamp.map(|_| self.lock());
        Ok(cache.insert((stamp, Arc::new(self.load()?))).1.clone())
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut Book) -> T) -> Result<T> {
        let lock = self.lock().map_err(|cause| self.failed("lock", &cause))?;
        let mut book = self.load()?;
        let outcome = change(&mut book);
        book.tidy();
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec_pretty(&book)?)?;
            file.as_file().sync_all()?;
            file.persist(&self.path).map_err(|failure| failure.error)
        };
        write().map_err(|cause| self.failed("write", &cause))?;
        drop(lock);
        self.cache.lock().take();
        Ok(outcome)
    }

    fn lock(&self) -> io::Result<File> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        let file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(self.path.with_extension("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn load(&self) -> Result<Book> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let bytes = match fs::read(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Book::default()),
            read => read.map_err(|cause| self.failed("read", &cause))?,
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let unusable = |why: String| {
            let name = quote(&self.path.to_string_lossy());
            let message = format!("{name} {why}. If you delete it, clients must sign in again.");
            Error::new(Code::IoError, message)
        };
        if serde_json::from_slice(bytes).is_ok_and(|head: Head| head.version > VERSION) {
            return Err(unusable("needs a newer deskrein".into()));
        }
        serde_json::from_slice(bytes).map_err(|cause| unusable(format!("is damaged: {cause}")))
    }

    fn failed(&self, verb: &str, cause: &io::Error) -> Error {
        Error::io(format_args!("{verb} {}", quote(&self.path.to_string_lossy())), cause)
    }
}
