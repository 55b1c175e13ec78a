//! The shared libraries that a process has loaded, which tell its toolkit.

/// The list of a process's mappings. It is empty if that cannot be read.
pub(crate) struct Libraries(String);

impl Libraries {
    pub fn of(pid: u32) -> Self {
        let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        Self(String::from_utf8_lossy(&maps).into_owned())
    }

    /// Whether the name of one of them starts with `name`.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&format!("/{name}"))
    }
}
