//! The spellings of a target: a ref, CSS, `text=`, XPath, and the common parts of Playwright's.

use std::fmt;
use std::str::FromStr;

use deskrein_core::text::{quote, quote_start};
use deskrein_core::{Error, Result};
use serde::Serialize;

const LONGEST: usize = 10_000;

/// One search or filter, on what the steps before it found. `js/find.js` runs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Step {
    Css { css: String },
    Text { text: String, exact: bool },
    Xpath { path: String },
    Role { role: String, name: Option<String> },
    HasText { text: String },
    Visible,
    Nth { index: i64 },
}

/// Which element a call means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    given: String,
    /// The ref that it starts from.
    pub(super) origin: Option<u64>,
    pub(super) steps: Vec<Step>,
}

impl Selector {
    /// As the caller wrote it.
    pub(crate) fn as_str(&self) -> &str {
        &self.given
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_start(&self.given, 200))
    }
}

/// Where `sought` first stands outside quotes and brackets.
fn find_outside(text: &str, sought: &str) -> Option<usize> {
    let (mut depth, mut quote, mut escaped) = (0usize, None, false);
    for (at, character) in text.char_indices() {
        match (character, quote) {
            _ if std::mem::take(&mut escaped) => {}
            ('\\', _) => escaped = true,
            (_, Some(open)) => quote = (character != open).then_some(open),
            _ if depth == 0 && text[at..].starts_with(sought) => return Some(at),
            ('"' | '\'', _) => quote = Some(character),
            ('(' | '[', _) => depth += 1,
            (')' | ']', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// The text between the quotes, if `text` has them.
fn unquoted(text: &str) -> Option<String> {
    let inner =
        ['"', '\''].iter().find_map(|mark| text.strip_prefix(*mark)?.strip_suffix(*mark))?;
    let mut characters = inner.chars();
    let next =
        || characters.next().map(|c| if c == '\\' { characters.next().unwrap_or(c) } else { c });
    Some(std::iter::from_fn(next).collect())
}

fn bare(text: &str) -> String {
    unquoted(text.trim()).unwrap_or_else(|| text.trim().to_owned())
}

fn reference(part: &str) -> Option<u64> {
    let digits = part.strip_prefix('@').unwrap_or(part).strip_prefix(['e', 'E'])?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

/// CSS, cut at each `:has-text()` and `:visible`, which browsers do not know.
fn css_steps(mut css: &str, steps: &mut Vec<Step>) -> Option<()> {
    let (mut first, is_list) = (true, find_outside(css, ",").is_some());
    loop {
        let at = [":has-text(", ":visible"].iter().filter_map(|name| find_outside(css, name)).min();
        let (plain, rest) = css.split_at(at.unwrap_or(css.len()));
        let combinators = [' ', '>', '+', '~'];
        let all = if plain.is_empty() || plain.ends_with(combinators) { "*" } else { "" };
        if first {
            steps.push(Step::Css { css: format!("{plain}{all}") });
        } else if !plain.is_empty() {
            plain
                .starts_with([' ', '>'])
                .then(|| steps.push(Step::Css { css: format!(":scope {plain}{all}") }))?;
        }
        first = false;
        css = match (rest.strip_prefix(":visible"), rest.strip_prefix(":has-text(")) {
            (None, None) => return Some(()),
            _ if is_list => return None,
            (Some(after), _) => {
                steps.push(Step::Visible);
                after
            }
            (_, Some(inner)) => {
                let end = find_outside(inner, ")")?;
                steps.push(Step::HasText { text: bare(&inner[..end]) });
                &inner[end + 1..]
            }
        };
    }
}

fn part_steps(part: &str, steps: &mut Vec<Step>) -> Option<()> {
    let (engine, body) =
        part.split_once('=').map_or(("", part), |(engine, body)| (engine.trim(), body.trim()));
    let step = match engine {
        _ if body.is_empty() => return None,
        "text" => Step::Text { text: bare(body), exact: unquoted(body).is_some() },
        "xpath" => Step::Xpath { path: body.to_owned() },
        "css" => return css_steps(body, steps),
        "nth" => Step::Nth { index: body.parse().ok()? },
        "visible" if body == "true" => Step::Visible,
        "id" | "data-testid" | "data-test-id" | "data-test" => {
            Step::Css { css: format!("[{engine}={}]", quote(&bare(body))) }
        }
        "role" => {
            let (role, name) = match body.split_once('[') {
                Some((role, rest)) => (
                    role,
                    Some(
                        rest.trim()
                            .strip_prefix("name")?
                            .trim()
                            .strip_prefix('=')?
                            .strip_suffix(']')?,
                    ),
                ),
                None => (body, None),
            };
            Step::Role { role: role.trim().to_lowercase(), name: name.map(bare) }
        }
        _ if ["/", "./", "..", "(/", "(./"].iter().any(|start| part.starts_with(start)) => {
            Step::Xpath { path: part.to_owned() }
        }
        _ => match unquoted(part) {
            Some(text) => Step::Text { text, exact: true },
            None => return css_steps(part, steps),
        },
    };
    steps.push(step);
    Some(())
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        if given.len() > LONGEST {
            return Err(Error::invalid(format!("The selector is longer than {LONGEST} bytes.")));
        }
        let mut selector = Self { given: given.trim().to_owned(), origin: None, steps: Vec::new() };
        let mut rest = Some(given.trim());
        while let Some(text) = rest {
            // In bare text, an apostrophe or bracket opens nothing.
            let is_bare =
                text.strip_prefix("text=").is_some_and(|body| !body.starts_with(['"', '\'']));
            let end = if is_bare { text.find(" >> ") } else { find_outside(text, ">>") };
            let part = text[..end.unwrap_or(text.len())].trim();
            rest = end.map(|end| text[end..].trim_start()[2..].trim_start());
            match reference(part).filter(|_| selector.origin.is_none() && selector.steps.is_empty())
            {
                Some(number) => selector.origin = Some(number),
                None => part_steps(part, &mut selector.steps).ok_or_else(|| {
                    Error::invalid(format!(
                        "The selector {} is malformed. Give a ref (@e4), CSS, text=Save, \
                         role=button[name=\"Save\"] or XPath (//a).",
                        quote_start(given, 100)
                    ))
                })?,
            }
        }
        Ok(selector)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    /// Each step as the values of its fields.
    fn steps(given: &str) -> Value {
        let steps = json!(given.parse::<Selector>().unwrap().steps);
        steps
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step.as_object().unwrap().values().cloned().collect::<Value>())
            .collect()
    }

    #[test]
    fn each_spelling_becomes_its_steps() {
        assert_eq!(steps("a[title='x >> y'] > b"), json!([["css", "a[title='x >> y'] > b"]]));
        assert_eq!(
            steps("text=Don't (go >> nth=-1"),
            json!([["text", "Don't (go", false], ["nth", -1]])
        );
        assert_eq!(steps("text=Next >>"), json!([["text", "Next >>", false]]));
        assert_eq!(steps("(//a[@b='c'])[2]"), json!([["xpath", "(//a[@b='c'])[2]"]]));
        assert_eq!(steps("role=Button[name='A]']"), json!([["role", "button", "A]"]]));
        assert_eq!(steps("data-testid=a\"b"), json!([["css", "[data-testid=\"a\\\"b\"]"]]));
        assert_eq!(
            steps("tr:has-text(\"a)\") > td :visible"),
            json!([["css", "tr"], ["has_text", "a)"], ["css", ":scope  > td *"], ["visible"]])
        );
        let scoped: Selector = " @e12 >> a".parse().unwrap();
        assert_eq!((scoped.origin, scoped.steps.len()), (Some(12), 1));
        for given in
            ["", "a >>", "text=", "nth=x", "a:has-text(b", "a, b:visible", "role=a[checked]"]
        {
            assert!(given.parse::<Selector>().is_err(), "{given}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_text_arrives_whole(text in r#"([ -~é]|>>|:visible){0,20}"#) {
            let quoted = text.replace('\\', "\\\\").replace('"', "\\\"");
            prop_assert_eq!(steps(&format!("p >> text=\"{quoted}\"")), json!([["css", "p"], ["text", text, true]]));
        }

        #[test]
        fn nothing_panics(given in r#"(text=|role=|:has-text\(|:visible|>>|@e1|[ é"'()\[\]\\=a]){0,10}"#) {
            let _ = given.parse::<Selector>();
        }
    }
}
