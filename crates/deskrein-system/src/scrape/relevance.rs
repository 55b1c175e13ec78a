//! Picking the parts of a page that bear on a query.

use std::collections::BTreeSet;

use crate::paging;

/// The size at which a passage ends at the next blank line,
const PASSAGE: usize = 600;
/// and at which it ends anyway.
const LONGEST: usize = 2400;
/// How much is picked.
const PICKED: usize = paging::BUDGET / 3;

/// A run of lines, and the last heading before it.
struct Passage<'a> {
    heading: &'a str,
    text: &'a str,
}

/// `markdown` cut at headings and between paragraphs, but not inside code where that can be helped.
fn passages(markdown: &str) -> Vec<Passage<'_>> {
    let (mut all, mut heading, mut in_code) = (Vec::new(), "", false);
    let (mut start, mut end) = (0, 0);
    while end < markdown.len() {
        let line =
            paging::head(&markdown[end..], LONGEST).split_inclusive('\n').next().unwrap_or("");
        let is_heading =
            !in_code && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        let at_break = !in_code && line.trim().is_empty() && end - start >= PASSAGE;
        if end > start && (is_heading || at_break || end - start + line.len() > LONGEST) {
            all.push(Passage { heading, text: &markdown[start..end] });
            start = end;
        }
        if is_heading {
            heading = line;
        }
        in_code ^= line.trim_start().starts_with("```");
        end += line.len();
    }
    all.push(Passage { heading, text: &markdown[start..] });
    all
}

/// `text` in lower case without the backslashes of Markdown.
fn folded(text: &str) -> String {
    text.to_lowercase().replace('\\', "")
}

/// What to look for: words without their endings, and pairs of characters in unspaced scripts.
fn terms(query: &str) -> BTreeSet<String> {
    let filler =
        "a an and are can do does for how i in is it of on or the to what when where which with";
    let query = folded(query);
    let words = query.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty());
    let mut terms = BTreeSet::new();
    for word in words.filter(|word| !filler.split(' ').any(|common| common == *word)) {
        let letters: Vec<char> = word.chars().collect();
        if letters.len() > 2 && letters.iter().any(|c| ('\u{2e80}'..='\u{9fff}').contains(c)) {
            terms.extend(letters.windows(2).map(String::from_iter));
        } else {
            let stems = ["ing", "ies", "es", "ed", "s", "e", "y"].map(|end| word.strip_suffix(end));
            let stem = stems.into_iter().flatten().find(|stem| stem.len() >= 4);
            terms.insert(stem.unwrap_or(word).to_owned());
        }
    }
    terms.into_iter().take(50).collect()
}

/// How often `term` starts a word of `text`.
fn occurrences(text: &str, term: &str) -> usize {
    let inside_word = |at: usize| text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    text.match_indices(term).filter(|(at, _)| !term.is_ascii() || !inside_word(*at)).count()
}

/// The passages that match `query` best, by BM25, in the page's order. `None` if none matches.
pub(super) fn pick(markdown: &str, query: &str) -> Option<String> {
    let passages = passages(markdown);
    let texts: Vec<String> =
        passages.iter().map(|p| folded(&[p.heading, p.text].concat())).collect();
    let (count, mut scores) = (texts.len() as f64, vec![0.0; texts.len()]);
    let mean = texts.iter().map(String::len).sum::<usize>() as f64 / count;
    for term in terms(query) {
        let hits: Vec<f64> = texts.iter().map(|text| occurrences(text, &term) as f64).collect();
        let holders = hits.iter().filter(|hits| **hits > 0.0).count() as f64;
        let rarity = (1.0 + (count - holders + 0.5) / (holders + 0.5)).ln();
        for ((score, hits), text) in scores.iter_mut().zip(hits).zip(&texts) {
            *score += rarity * hits / (hits + 0.3 + 0.9 * text.len() as f64 / mean);
        }
    }

    let mut ranked: Vec<usize> = (0..passages.len()).filter(|n| scores[*n] > 0.0).collect();
    ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    let (best, mut size) = (scores[*ranked.first()?], 0);
    ranked.retain(|n| {
        size += passages[*n].text.len() + passages[*n].heading.len();
        size <= PICKED && scores[*n] >= best / 4.0
    });
    ranked.sort_unstable();

    let (mut out, mut previous) = (String::new(), None);
    for n in ranked {
        let Passage { heading, text } = passages[n];
        if previous.is_some_and(|previous| previous + 1 < n) {
            out = out.trim_end().to_owned() + "\n\n[…]\n\n";
        }
        let same_section =
            previous.is_some_and(|p: usize| std::ptr::eq(passages[p].heading, heading));
        if !same_section && !text.starts_with(heading) {
            out.push_str(heading);
        }
        out.push_str(text);
        previous = Some(n);
    }
    Some(out.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PAGE: &str = "# Manual\n\nIt is for the impatient.\n\n## Installing\n\n```\n# as root\n\
        make\n```\n\n## Limits\n\nSet max\\_size.\n\n## 設定\n\n保存先を変更できます。\n";

    #[test]
    fn a_query_finds_its_section_in_other_forms_of_its_words() {
        let pick = |query| pick(PAGE, query);
        assert_eq!(
            pick("how to INSTALL it").unwrap(),
            "## Installing\n\n```\n# as root\nmake\n```"
        );
        assert_eq!(pick("max_size").unwrap(), "## Limits\n\nSet max\\_size.");
        assert_eq!(pick("保存先の変更").unwrap(), "## 設定\n\n保存先を変更できます。");
        assert_eq!(pick("the patient"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn passages_are_the_whole_page_in_bounded_parts(page in "(\n|\n# |\n```|é{1,900}){0,20}") {
            let parts = passages(&page);
            prop_assert!(parts.iter().all(|part| part.text.len() <= LONGEST));
            prop_assert_eq!(parts.iter().map(|part| part.text).collect::<String>(), page.as_str());
        }
    }
}
