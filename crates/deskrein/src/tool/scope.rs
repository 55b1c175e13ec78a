//! Which of OAuth's scopes a call needs.

use deskrein_remote::Scopes;

use super::{Class, Effect, Toolset};

pub fn needed(set: Toolset, effect: Effect, classes: &[Class]) -> Scopes {
    match set {
        Toolset::Common => Scopes::NONE,
        Toolset::System => Scopes::SYSTEM,
        Toolset::Browser | Toolset::Devtools => Scopes::BROWSER,
        Toolset::Desktop if effect == Effect::Observe => Scopes::OBSERVE,
        // Saving a screenshot writes a file, and starting a program by its path is a shell.
        Toolset::Desktop if classes.contains(&Class::Write) => Scopes::OBSERVE | Scopes::SYSTEM,
        Toolset::Desktop if classes.contains(&Class::Shell) => Scopes::DESKTOP | Scopes::SYSTEM,
        Toolset::Desktop => Scopes::DESKTOP,
    }
}
