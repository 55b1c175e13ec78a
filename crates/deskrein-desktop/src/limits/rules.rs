//! Which app a name means, and which windows share its fate.

use deskrein_core::backend::{InstalledApp, Surface};
use deskrein_core::text::squash;
use deskrein_core::{Bar, WindowKind};

use super::AppLimits;

/// Names of apps, in the one form in which they are compared.
#[derive(Debug, Default)]
pub(super) struct Names(Vec<String>);

/// `C:\Apps\Key-Pass.EXE` and `key pass` are both `keypass`.
fn plain(name: &str) -> String {
    let name = name.trim().trim_end_matches(['/', '\\']);
    let file = squash(name.rsplit(['/', '\\']).next().unwrap_or(name));
    let stem = [".exe", ".app", ".desktop"].iter().find_map(|ending| file.strip_suffix(ending));
    stem.unwrap_or(&file).to_owned()
}

impl Names {
    /// All that these names can be taken for: `org.gnome.Calculator` is also `calculator`.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        let forms = |name: &String| {
            let whole = plain(name);
            let last = whole.rsplit('.').next().filter(|last| {
                whole.matches('.').count() >= 2 && last.starts_with(char::is_alphabetic)
            });
            [last.map(str::to_owned), Some(whole)]
        };
        Self(names.into_iter().flat_map(forms).flatten().filter(|name| !name.is_empty()).collect())
    }

    pub fn of_app(app: &InstalledApp) -> Self {
        Self::of([&app.name].into_iter().chain(&app.other_names).chain(&app.window_apps))
    }

    fn meet(&self, other: &Self) -> bool {
        self.0.iter().any(|name| other.0.contains(name))
    }
}

/// What the lists say of one app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Allowed,
    /// There is a list of allowed apps, and it is not on it.
    Unlisted,
    Denied,
}

impl Verdict {
    pub fn bar(self) -> Option<Bar> {
        match self {
            Self::Allowed => None,
            Self::Unlisted => Some(Bar::NotAllowed),
            Self::Denied => Some(Bar::Denied),
        }
    }
}

pub(super) struct Rules {
    allow: Option<Names>,
    deny: Names,
    skip_trees: Names,
    ours: Names,
}

impl Rules {
    /// A denied app may also go by its name in the launcher. An allowed one may not: anything that
    /// can write a file can add a launcher entry, and would so widen the list.
    pub fn new(limits: &AppLimits, installed: &[InstalledApp]) -> Self {
        let mut deny = Names::of(&limits.deny);
        let named = installed.iter().filter(|app| Names::of_app(app).meet(&deny));
        let windows = Names::of(named.flat_map(|app| &app.window_apps));
        deny.0.extend(windows.0);
        let ours = std::env::current_exe().map(|path| path.display().to_string());
        Self {
            allow: limits.allow.as_ref().map(Names::of),
            deny,
            skip_trees: Names::of(&limits.skip_trees),
            ours: Names::of(&ours),
        }
    }

    /// Our own overlays, which are not `listed`, need no permission to lie over the screen.
    pub fn judge(&self, names: &Names, listed: bool) -> Verdict {
        match &self.allow {
            _ if !listed && names.meet(&self.ours) => Verdict::Allowed,
            _ if names.meet(&self.deny) => Verdict::Denied,
            Some(allow) if !names.meet(allow) => Verdict::Unlisted,
            _ => Verdict::Allowed,
        }
    }

    pub fn skips_tree(&self, names: &Names) -> bool {
        names.meet(&self.skip_trees)
    }
}

/// What bars each of `surfaces`, given the verdict on its `own` app.
///
/// A denied window takes along its process, whose menus may have no name, and what it owns, such as
/// a file dialog that another process draws. An allowed one vouches for its dialogs and popups.
pub(super) fn spread(surfaces: &[Surface], own: &[Verdict]) -> Vec<Option<Bar>> {
    let window = |index: usize| &surfaces[index].window;
    let owner = |&index: &usize| {
        surfaces.iter().position(|other| Some(other.window.id) == window(index).owner)
    };
    let process_has = |index: usize, verdict| {
        let pid = window(index).pid;
        pid != 0 && (0..own.len()).any(|other| window(other).pid == pid && own[other] == verdict)
    };
    let bar = |index: usize| {
        // Apps can make owners go in a circle.
        let mut line = std::iter::successors(Some(index), owner).take(16);
        let vouched = |index: usize| {
            own[index] == Verdict::Allowed
                || (window(index).kind == WindowKind::Popup && process_has(index, Verdict::Allowed))
        };
        if line.clone().any(|i| own[i] == Verdict::Denied || process_has(i, Verdict::Denied)) {
            Some(Bar::Denied)
        } else {
            (!line.any(vouched)).then_some(Bar::NotAllowed)
        }
    };
    (0..surfaces.len()).map(bar).collect()
}

#[cfg(test)]
mod tests {
    use deskrein_core::{Window, WindowId};

    use super::*;
    use crate::windows::tests::window;

    fn verdict(limits: &AppLimits, installed: &[InstalledApp], app: &str) -> Verdict {
        Rules::new(limits, installed).judge(&Names::of([&app.to_owned()]), true)
    }

    #[test]
    fn a_name_matches_however_it_is_written_but_never_in_part() {
        for written in ["keepassxc", " KeePass XC ", "KEEPASSXC.EXE", r"C:\Apps\KeePassXC.exe"] {
            let limits = AppLimits { deny: vec![written.into()], ..AppLimits::default() };
            for app in ["KeePassXC", "org.keepassxc.KeePassXC", "/usr/bin/keepassxc"] {
                assert_eq!(verdict(&limits, &[], app), Verdict::Denied, "{written} {app}");
            }
            for app in ["keepass", "keepassxc-proxy", ""] {
                assert_eq!(verdict(&limits, &[], app), Verdict::Allowed, "{written} {app}");
            }
        }
    }

    #[test]
    fn a_launchers_name_widens_only_what_is_denied() {
        let word = [InstalledApp {
            id: "word".into(),
            name: "Word".into(),
            other_names: Vec::new(),
            kinds: Vec::new(),
            window_apps: vec!["WINWORD".into()],
        }];
        let denied = AppLimits { deny: vec!["word".into()], ..AppLimits::default() };
        assert_eq!(verdict(&denied, &word, "winword"), Verdict::Denied);
        let allowed = AppLimits { allow: Some(vec!["word".into()]), ..AppLimits::default() };
        assert_eq!(verdict(&allowed, &word, "winword"), Verdict::Unlisted);
    }

    #[test]
    fn dialogs_and_popups_share_the_fate_of_their_app() {
        use Verdict::*;
        use WindowKind::*;
        let cases = [
            (1, 10, Normal, None, Denied, Some(Bar::Denied)),
            (2, 10, Popup, None, Unlisted, Some(Bar::Denied)),
            (3, 11, Dialog, Some(1), Allowed, Some(Bar::Denied)),
            (4, 12, Normal, None, Allowed, None),
            (5, 12, Popup, None, Unlisted, None),
            (6, 13, Dialog, Some(4), Unlisted, None),
            (7, 12, Normal, None, Unlisted, Some(Bar::NotAllowed)),
            (8, 14, Dialog, Some(4), Denied, Some(Bar::Denied)),
            (9, 0, Dialog, Some(9), Unlisted, Some(Bar::NotAllowed)),
        ];
        let surfaces = cases.map(|(id, pid, kind, owner, ..)| Surface {
            window: Window { pid, kind, owner: owner.map(WindowId), ..window(id, "", "") },
            listed: true,
            solid: true,
        });
        assert_eq!(spread(&surfaces, &cases.map(|case| case.4)), cases.map(|case| case.5));
    }
}
