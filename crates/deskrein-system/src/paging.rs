//! Cutting long text into results of a bounded size.

use deskrein_core::{Error, Result};

/// The most bytes of other people's text in one result: under about 10,000 tokens in any script.
pub(crate) const BUDGET: usize = 24_000;

/// The start of `text` within `budget` bytes, up to a line's end if one is in the second half.
pub(crate) fn head(text: &str, budget: usize) -> &str {
    if text.len() <= budget {
        return text;
    }
    let fits = &text[..text.floor_char_boundary(budget)];
    fits.rfind('\n').filter(|end| *end >= budget / 2).map_or(fits, |end| &fits[..=end])
}

/// The end of `text` within `budget` bytes, from a line's start if one is in the first half.
pub(crate) fn tail(text: &str, budget: usize) -> &str {
    if text.len() <= budget {
        return text;
    }
    let fits = &text[text.ceil_char_boundary(text.len() - budget)..];
    fits.find('\n').filter(|end| *end < budget / 2).map_or(fits, |end| &fits[end + 1..])
}

/// `text` from its character number `offset` on.
pub(crate) fn skip(text: &str, offset: usize) -> &str {
    text.char_indices().nth(offset).map_or("", |(at, _)| &text[at..])
}

/// One result's worth of `text` from character `offset`, and a line on how to get the rest.
pub(crate) fn page(text: &str, offset: usize) -> Result<String> {
    let (rest, total) = (skip(text, offset), text.chars().count());
    if rest.is_empty() && offset > 0 {
        return Err(Error::invalid(format!(
            "offset {offset} is past the end: there are {total} characters."
        )));
    }
    let shown = head(rest, BUDGET);
    if shown.len() == rest.len() {
        return Ok(shown.to_owned());
    }
    let next = offset + shown.chars().count();
    let shown = shown.strip_suffix('\n').unwrap_or(shown);
    Ok(format!("{shown}\n[truncated at character {next} of {total}: repeat with offset={next}]"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cuts_fit_and_make_progress(text in "[aé😀\n]{1,60}", budget in 4..40_usize) {
            let (start, end) = (head(&text, budget), tail(&text, budget));
            prop_assert!(text.starts_with(start) && (1..=budget).contains(&start.len()));
            prop_assert!(text.ends_with(end) && end.len() <= budget);
        }
    }
}
