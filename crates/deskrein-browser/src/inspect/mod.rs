//! Reading a page, as DevTools does.

mod accessibility;
mod cascade;
mod content;
mod picture;
mod records;
mod script;
mod sources;
mod storage;
mod styles;

pub use self::content::Form;
pub use self::picture::Shot;
pub use self::records::RequestFilter;
pub use self::sources::SourceKind;
pub use self::storage::StorageKind;
