//! What a credential allows.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

/// A set of scopes. As text, their names with spaces between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Scopes(u8);

impl Scopes {
    /// None.
    pub const NONE: Self = Self(0);
    /// Seeing the screen.
    pub const OBSERVE: Self = Self(1);
    /// Operating apps, which shows the screen too.
    pub const DESKTOP: Self = Self(2);
    /// Commands, files and the rest of the machine.
    pub const SYSTEM: Self = Self(4);
    /// The browser.
    pub const BROWSER: Self = Self(8);
    /// All.
    pub const ALL: Self = Self(15);

    const NAMED: [(Self, &str, &str); 4] = [
        (Self::OBSERVE, "observe", "See the screen and read any window"),
        (Self::DESKTOP, "desktop", "See the screen, and click and type in any app as you can"),
        (Self::SYSTEM, "system", "Run commands; read and change files, the clipboard and settings"),
        (Self::BROWSER, "browser", "Read and operate the browser, with its sign-ins"),
    ];

    /// Those that `text` names. Clients also ask for scopes of other servers, which are left out.
    pub fn parse(text: &str) -> Self {
        let named = Self::NAMED.iter().filter(|(_, name, _)| text.split(' ').any(|w| w == *name));
        named.fold(Self::NONE, |all, (scope, ..)| all | *scope)
    }

    /// Whether these are enough for work that needs `needed`.
    pub fn allow(self, needed: Self) -> bool {
        let implied = if self & Self::DESKTOP == Self::NONE { Self::NONE } else { Self::OBSERVE };
        (self | implied) & needed == needed
    }

    /// The name of each, and what it allows in the owner's words.
    pub(crate) fn each(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let held = Self::NAMED.into_iter().filter(move |(scope, ..)| self & *scope != Self::NONE);
        held.map(|(_, name, meaning)| (name, meaning))
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        self.each().map(|(name, _)| name).collect()
    }
}

impl BitOr for Scopes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Scopes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().join(" "))
    }
}

impl From<String> for Scopes {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl From<Scopes> for String {
    fn from(scopes: Scopes) -> Self {
        scopes.to_string()
    }
}
