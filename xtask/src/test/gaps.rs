//! The lists of tests that cannot run on some desktop, each with its reason.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Args;
use crate::command::Run;
use crate::lab::Lab;

/// The test runner's options that leave out what `xtask/PLACE-gaps.txt` lists. It says what those
/// are, and fails on an entry that matches none of `names`, unless only one suite runs.
pub fn skips(lab: &Lab, place: &str, names: &[String], args: &Args) -> Result<Vec<String>> {
    let file = format!("xtask/{place}-gaps.txt");
    let list = fs::read_to_string(lab.root.join(&file)).context(file.clone())?;
    let mut skips = Vec::new();
    for Gap { tests, reason } in parse(&list).context(file.clone())? {
        let count = names.iter().filter(|name| name.contains(tests)).count();
        let narrowed = args.suite.is_some();
        ensure!(count > 0 || narrowed, "{file} lists {tests}, but no test has that name");
        if count > 0 && args.filters.is_empty() {
            eprintln!("Left out on {place}: {tests} ({count}): {reason}");
        }
        skips.extend(["--skip", tests].map(str::to_owned));
    }
    Ok(skips)
}

/// The names of the tests that `cargo_test` would run with `selection`.
pub fn names(mut cargo_test: Command, selection: &[String]) -> Result<Vec<String>> {
    let listing = cargo_test.args(["--quiet", "--", "--list"]).args(selection).read()?;
    Ok(listing.lines().filter_map(|l| l.strip_suffix(": test")).map(str::to_owned).collect())
}

/// Tests that cannot run.
#[derive(Debug, PartialEq)]
struct Gap<'a> {
    /// A part of their names.
    tests: &'a str,
    reason: &'a str,
}

/// Reads the list of gaps: a reason at the start of a line, then its tests, indented.
fn parse(list: &str) -> Result<Vec<Gap<'_>>> {
    let (mut gaps, mut reason) = (Vec::new(), None);
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        match line.trim() {
            "" => reason = None,
            tests if line.starts_with(char::is_whitespace) => {
                let reason = reason.with_context(|| format!("{tests} has no reason"))?;
                gaps.push(Gap { tests, reason });
            }
            text => reason = Some(text),
        }
    }
    Ok(gaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gap_has_the_reason_above_it() {
        let gaps = parse("# note\r\nNo patterns.\r\n  a::b\r\n\tc\r\n").unwrap();
        let gap = |tests| Gap { tests, reason: "No patterns." };
        assert_eq!(gaps, [gap("a::b"), gap("c")]);
        let error = parse("No patterns.\n  a\n\n  b\n").unwrap_err();
        assert!(error.to_string().ends_with("b has no reason"));
    }
}
