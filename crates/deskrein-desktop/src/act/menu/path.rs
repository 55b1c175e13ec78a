//! A path such as `File > Export > As PDF`, and following one through any kind of menu.

use std::fmt::Write;

use deskrein_core::text::{nearest, quote_start};
use deskrein_core::{Code, Error, Node, Result, States};

/// How many items of one menu a result names.
const MOST_LISTED: usize = 120;
const MOST_STEPS: usize = 12;

/// The names that lead through a menu. With none, it stands for the top level.
#[derive(Clone, Debug, Default)]
pub struct MenuPath(pub(super) Vec<String>);

impl MenuPath {
    /// Reads names that are joined by `>`. One at the end, as in a listing, is left out.
    pub fn parse(text: &str) -> Result<Self> {
        match steps(text) {
            steps if steps.len() > MOST_STEPS => {
                Err(Error::invalid(format!("path has more than {MOST_STEPS} steps.")))
            }
            steps if steps.is_empty() && !text.trim().is_empty() => {
                Err(Error::invalid("path names no item. It reads like File > Save As."))
            }
            steps => Ok(Self(steps)),
        }
    }
}

fn steps(text: &str) -> Vec<String> {
    let text = text.replace("->", ">");
    let parts = text.split(['>', '→', '▸']).map(str::trim).filter(|part| !part.is_empty());
    parts.map(str::to_owned).collect()
}

/// An item's name without the shortcut that follows a tab.
pub(super) fn label(name: &str) -> &str {
    name.split('\t').next().unwrap_or_default().trim()
}

/// What is left of a name without its case, ellipsis, access key, quotes and spacing.
fn key(name: &str) -> String {
    let name = label(name).replace(['&', '_', '~', '"'], "").replace('’', "'").to_lowercase();
    let bare = |text: &str| text.trim_end_matches(['.', '…', ' ', '\u{a0}']).to_owned();
    let mut name = bare(&name);
    // Chinese and Japanese menus add the access key, as in 文件(F).
    if let [.., before, b'(', letter, b')'] = *name.as_bytes()
        && letter.is_ascii_alphanumeric()
        && !before.is_ascii()
    {
        name = bare(&name[..name.len() - 3]);
    }
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The same, less a shortcut that is joined by a space, as in `Copy Ctrl+C`.
fn key_without_shortcut(name: &str) -> String {
    let whole = key(name);
    let starts_shortcut = |word: &str| {
        let function = word.strip_prefix('f').is_some_and(|number| number.parse::<u8>().is_ok());
        function || ["ctrl+", "strg+", "alt+", "shift+"].iter().any(|held| word.starts_with(held))
    };
    let kept = whole.split(' ').enumerate().take_while(|(at, it)| *at == 0 || !starts_shortcut(it));
    key(&kept.map(|(_, word)| word).collect::<Vec<_>>().join(" "))
}

/// The items that `rest` begins with, each with the number of steps in its name. Part of a name is
/// never enough: where there is no `Delete`, `Delete All` is not what was meant.
pub(super) fn matching<'a>(items: &'a [Node], rest: &[String]) -> Vec<(&'a Node, usize)> {
    let forms: [fn(&str) -> String; 3] = [str::to_owned, key, key_without_shortcut];
    let fitting = |form: fn(&str) -> String| {
        let fit = |item: &'a Node| {
            let own = steps(label(&item.name));
            let same = own.iter().zip(rest).all(|(own, step)| form(own) == form(step));
            (same && (1..=rest.len()).contains(&own.len())).then_some((item, own.len()))
        };
        items.iter().filter_map(fit).collect::<Vec<_>>()
    };
    forms.into_iter().map(fitting).find(|found| !found.is_empty()).unwrap_or_default()
}

/// `"New", "Export" >, "Wrap" checked`; with no `states`, only the marks of submenus.
pub(super) fn listing(items: &[Node], states: bool) -> String {
    let words = [
        (States::EXPANDABLE, " >", true),
        (States::CHECKED, " checked", states),
        (States::DISABLED, " disabled", states),
    ];
    let told = |item: &Node| {
        let mut text = quote_start(label(&item.name), 80);
        text.extend(words.iter().filter(|it| it.2 && item.is(it.0)).map(|it| it.1));
        text
    };
    let mut text = items.iter().take(MOST_LISTED).map(told).collect::<Vec<_>>().join(", ");
    if items.len() > MOST_LISTED {
        let _ = write!(text, " [truncated: {} more]", items.len() - MOST_LISTED);
    }
    text
}

/// The way that was gone, in the app's spelling.
#[derive(Clone, Default)]
pub(super) struct Trail(pub Vec<String>);

impl std::fmt::Display for Trail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.is_empty() {
            true => f.write_str("The menu"),
            false => f.write_str(&quote_start(&self.0.join(" > "), 200)),
        }
    }
}

/// Where a path leads.
pub(super) enum End {
    Items(Vec<Node>),
    Command(Node),
}

/// Follows `steps`. `items_of` gives the items under one, or the top ones. With `list`, the end is
/// never taken for a command.
pub(super) fn follow(
    steps: &[String],
    list: bool,
    mut items_of: impl FnMut(Option<&Node>) -> Result<Vec<Node>>,
) -> Result<(Trail, End)> {
    let (mut trail, mut rest, mut level) = (Trail::default(), steps, items_of(None)?);
    while let Some(step) = rest.first() {
        let (item, used) = match matching(&level, rest)[..] {
            [(item, used)] => (item.clone(), used),
            [] => return Err(missing(&trail, step, &level)),
            ref twins => {
                let twins: Vec<Node> = twins.iter().map(|(item, _)| (*item).clone()).collect();
                let message = format!(
                    "{trail} has several such items: {}. Spell one exactly, or open the menu with \
                     Click and use its ref. Nothing was chosen.",
                    listing(&twins, true)
                );
                return Err(Error::new(Code::AmbiguousTarget, message));
            }
        };
        rest = &rest[used..];
        trail.0.push(label(&item.name).to_owned());
        if item.is(States::DISABLED) {
            let message = format!("{trail} is disabled. Nothing was chosen.");
            return Err(Error::new(Code::ElementNotActionable, message));
        } else if rest.is_empty() && !list && !item.is(States::EXPANDABLE) {
            return Ok((trail, End::Command(item)));
        }
        level = items_of(Some(&item))?;
        if level.is_empty() {
            let message = format!("{trail} shows no submenu. Nothing was chosen.");
            return Err(Error::new(Code::ElementNotFound, message));
        }
    }
    Ok((trail, End::Items(level)))
}

fn missing(trail: &Trail, step: &str, level: &[Node]) -> Error {
    let near = nearest(step, level.iter().map(|item| label(&item.name)));
    let hint = near.map(|name| format!(" Did you mean {}?", quote_start(name, 80)));
    let message = format!(
        "{trail} has no {}, so nothing was chosen.{} It has: {}.",
        quote_start(step, 80),
        hint.unwrap_or_default(),
        listing(level, true)
    );
    Error::new(Code::ElementNotFound, message)
}

#[cfg(test)]
mod tests {
    use deskrein_core::{ElementId, Role};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn chosen(names: &[&str], path: &str) -> Result<String, Code> {
        let item = |name: &&str| Node::new(ElementId((*name).into()), Role::MenuItem, *name);
        let top = |parent: Option<&Node>| {
            Ok(names.iter().filter(|_| parent.is_none()).map(item).collect())
        };
        match follow(&steps(path), false, top).map_err(|error| error.code)? {
            (_, End::Command(item)) => Ok(item.name),
            (_, End::Items(_)) => Ok(String::new()),
        }
    }

    #[test]
    fn spelling_is_free_but_part_of_a_name_is_not_enough() {
        let names =
            ["Save As...\tCtrl+S", "另存为(A)…", "Copy Ctrl+C", "Cut & Run", "A > B", "Plan (A)"];
        let paths = ["save _as…", "另存为", "COPY", "cut && run", "a>b", "\"plan (a)\" >"];
        for (name, path) in names.iter().zip(paths) {
            assert_eq!(chosen(&names, path).as_deref(), Ok(*name));
        }
        for path in ["Save", "Plan", "Plan (B)", "A", "Copy > More"] {
            assert_eq!(chosen(&names, path), Err(Code::ElementNotFound), "{path}");
        }
    }

    #[test]
    fn twins_need_their_exact_spelling() {
        let names = ["Print", "Print..."];
        assert_eq!(chosen(&names, "Print...").as_deref(), Ok("Print..."));
        assert_eq!(chosen(&names, "print"), Err(Code::AmbiguousTarget));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_item_is_found_by_its_own_name(name in "[aÉ文][aÉ文&_ .…>()+-]{0,8}") {
            prop_assert_eq!(chosen(&["Other", &name], &name), Ok(name.clone()));
        }

        #[test]
        fn no_path_panics(name in "\\PC{0,8}", path in "\\PC{0,12}") {
            let _ = chosen(&[&name], &path);
        }
    }
}
