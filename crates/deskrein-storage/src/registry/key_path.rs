//! The path of a registry key, in the spellings of PowerShell, `reg` and the Registry Editor.

use std::fmt;

use deskrein_core::text::quote_start;
use deskrein_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::path::strip_caseless;
use crate::wording::one_line;

/// A root of the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hive {
    /// `HKCU`
    CurrentUser,
    /// `HKLM`
    LocalMachine,
    /// `HKCR`
    ClassesRoot,
    /// `HKU`
    Users,
    /// `HKCC`
    CurrentConfig,
}

const HIVES: [(Hive, &str, &str); 5] = [
    (Hive::CurrentUser, "HKCU", "HKEY_CURRENT_USER"),
    (Hive::LocalMachine, "HKLM", "HKEY_LOCAL_MACHINE"),
    (Hive::ClassesRoot, "HKCR", "HKEY_CLASSES_ROOT"),
    (Hive::Users, "HKU", "HKEY_USERS"),
    (Hive::CurrentConfig, "HKCC", "HKEY_CURRENT_CONFIG"),
];

/// Which programs' registry is meant, where the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// That of 64-bit programs.
    Bits64,
    /// That of 32-bit programs, which is kept under `WOW6432Node`.
    Bits32,
}

/// A key. No character in it is a wildcard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPath {
    /// Its root.
    pub hive: Hive,
    /// The names from there down.
    pub names: Vec<String>,
    /// The view that it is in.
    pub view: View,
}

impl KeyPath {
    /// Reads `HKCU:\A`, `HKEY_CURRENT_USER\A`, `Computer\HKEY_…` or `Registry::HKEY_…`.
    pub fn parse(given: &str, view: View) -> Result<Self> {
        let mut rest = given.trim_start();
        for prefix in [r"Microsoft.PowerShell.Core\", "Registry::", r"Computer\"] {
            rest = strip_caseless(rest, prefix).unwrap_or(rest);
        }
        // Names may hold a slash, as those of media types do.
        let separator = if rest.contains('\\') { '\\' } else { '/' };
        let (root, rest) = rest.split_once([':', separator]).unwrap_or((rest, ""));
        let named = |name: &str| root.eq_ignore_ascii_case(name);
        let Some(&(hive, ..)) = HIVES.iter().find(|(_, short, long)| named(short) || named(long))
        else {
            return Err(Error::invalid(format!(
                r"{} starts with no hive. Write it like HKCU:\Software\Name, with HKCU, HKLM, HKCR, HKU or HKCC.",
                quote_start(given, 80)
            )));
        };
        let names: Vec<String> =
            rest.split(separator).filter(|name| !name.is_empty()).map(Into::into).collect();
        let unfit = |name: &String| name.contains('\0') || name.encode_utf16().count() > 255;
        if names.len() > 512 || names.iter().any(unfit) {
            return Err(Error::invalid(
                "A key's name has up to 255 characters and no NUL, and keys nest 512 deep.",
            ));
        }
        Ok(Self { hive, names, view })
    }

    /// Whether it is the root of a hive, or a key without which the user cannot sign in.
    pub fn is_root(&self) -> bool {
        let within_user = match self.hive {
            Hive::CurrentUser => &self.names[..],
            Hive::Users if !self.names.is_empty() => &self.names[1..],
            // SOFTWARE and SYSTEM are each a hive of their own.
            Hive::LocalMachine => return self.names.len() <= 1,
            _ => return self.names.is_empty(),
        };
        let spine = ["Software", "Classes"];
        within_user.len() <= 2
            && within_user.iter().zip(spine).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    /// For a key of `HKCR`, the user's key and the machine's, which it shows merged.
    pub fn merged_from(&self) -> Option<[Self; 2]> {
        let names = [&["Software".into(), "Classes".into()], &self.names[..]].concat();
        let within = |hive| Self { hive, names: names.clone(), view: self.view };
        (self.hive == Hive::ClassesRoot)
            .then(|| [Hive::CurrentUser, Hive::LocalMachine].map(within))
    }

    /// Whether its values are the variables that new programs get.
    pub fn is_environment(&self) -> bool {
        let names = self.names.join(r"\").to_lowercase();
        match self.hive {
            Hive::CurrentUser => names == "environment",
            Hive::LocalMachine => names.ends_with(r"\control\session manager\environment"),
            _ => false,
        }
    }

    /// The key that has the first `depth` of its names.
    pub fn up_to(&self, depth: usize) -> Self {
        Self { names: self.names[..depth].to_vec(), ..*self }
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hive =
            HIVES.iter().find(|(hive, ..)| *hive == self.hive).map_or("", |(_, short, _)| short);
        let view = if self.view == View::Bits32 { " (32-bit view)" } else { "" };
        write!(f, "{}{view}", one_line(&format!(r"{hive}:\{}", self.names.join(r"\"))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(given: &str) -> KeyPath {
        KeyPath::parse(given, View::Bits64).unwrap()
    }

    #[test]
    fn every_spelling_names_the_same_key() {
        for given in [
            r"HKCU:\Software\A b",
            r"hkcu\Software\\A b\",
            r"HKCU:Software\A b",
            "HKCU:/Software/A b",
            r"Computer\HKEY_CURRENT_USER\Software\A b",
            r"Microsoft.PowerShell.Core\Registry::HKEY_CURRENT_USER\Software\A b",
        ] {
            assert_eq!(parsed(given).to_string(), r"HKCU:\Software\A b", "{given}");
        }
        assert_eq!(parsed(r"HKCR\*\text/html\C:").names, ["*", "text/html", "C:"]);
        assert!(KeyPath::parse(r"Software\A", View::Bits64).is_err());
    }

    #[test]
    fn only_two_keys_are_the_environment() {
        let machine = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment";
        assert!(parsed(machine).is_environment() && parsed(r"HKCU\environment").is_environment());
        assert!(!parsed(r"HKCU\Software\A\Environment").is_environment());
    }

    #[test]
    fn roots_are_known_however_they_are_spelt() {
        for root in [
            "HKCU:",
            r"HKCR:\\",
            r"HKLM\software\",
            r"HKU\S-1-5-18",
            r"HKU\.DEFAULT\Software",
            r"HKCU\SOFTWARE\classes",
        ] {
            assert!(parsed(root).is_root(), "{root}");
        }
        for other in [r"HKCU\Software\A", r"HKCU\Mine", r"HKLM\Software\A", r"HKCR\.txt"] {
            assert!(!parsed(other).is_root(), "{other}");
        }
    }
}
