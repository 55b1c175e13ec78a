use std::path::PathBuf;

use crate::Result;

/// An app that the system's launcher knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledApp {
    /// What the back end launches it by: the path of a desktop entry or shortcut, an app id.
    pub id: String,
    /// Its name in the user's language.
    pub name: String,
    /// Its other names: translations, the name of its executable.
    pub other_names: Vec<String>,
    /// What kind of app it is, such as "Text Editor", in any language. Weaker than a name.
    pub kinds: Vec<String>,
    /// What [`crate::Window::app`] may be for its windows.
    pub window_apps: Vec<String>,
}

/// A program to start with no shell and no search of `PATH`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The absolute path of its file.
    pub executable: PathBuf,
    /// Its arguments, each passed as it is.
    pub args: Vec<String>,
    /// Its working folder.
    pub cwd: Option<PathBuf>,
}

/// Starting apps. A started app shares no standard stream with the server and outlives it.
pub trait Apps: Send + Sync {
    /// Every installed app.
    fn installed(&self) -> Result<Vec<InstalledApp>>;

    /// Starts `app` and gives its process id where that is known.
    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>>;

    /// Starts `program` and gives its process id.
    fn spawn(&self, program: &Program) -> Result<u32>;
}
