//! From HTML to the Markdown of its main content.

use std::cell::Cell;

use deskrein_core::{Code, Error, Result};
use dom_query::{Document, NodeId, NodeRef};
use dom_smoothie::Readability;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use url::Url;

/// Browsers flatten a page at about this depth. Parsing takes time by the square of it.
const DEEPEST: usize = 512;
const MOST_TAGS: usize = 400_000;

/// What a reader never sees.
const UNSEEN: &str = "script, style, template, svg, canvas, iframe, select, dialog:not([open]), \
    [hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']";
/// What surrounds the content. The last is an entry in a menu of translations.
const FRAME: &str = "nav, body > header, body > footer, body > aside, [role=navigation], \
    [role=banner], [role=contentinfo], [role=search], li:has(> a[hreflang][lang])";

/// Counts the elements that the parser holds open.
#[derive(Default)]
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}

fn parse(html: &str) -> Result<Document> {
    let too_large = |what: String| {
        Error::new(Code::TooLarge, format!("The HTML has {what}. Download it in the shell."))
    };
    if html.matches('<').count() > MOST_TAGS {
        return Err(too_large(format!("over {MOST_TAGS} tags")));
    }
    let mut options = html5ever::ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(Document::default(), options);
    let mut rest = html;
    while !rest.is_empty() {
        let (now, later) = rest.split_at(rest.floor_char_boundary(2048));
        parser.process(now.into());
        let open = OpenElements::default();
        parser.tokenizer.sink.trace_handles(&open);
        if open.0.get() > DEEPEST {
            return Err(too_large(format!("elements nested over {DEEPEST} deep")));
        }
        rest = later;
    }
    Ok(parser.finish())
}

/// The text of `html` without its markup.
pub(crate) fn plain_text(html: &str) -> Result<String> {
    let document = parse(html)?;
    document.select(UNSEEN).remove();
    Ok(document.formatted_text().to_string())
}

/// Makes links absolute, and drops what would cost tokens and say nothing.
fn tidy(document: &Document, url: &Url) {
    let base = document.select("base[href]").attr("href").and_then(|href| url.join(&href).ok());
    let absolute = |link: &str| {
        let target = base.as_ref().unwrap_or(url).join(link).ok()?;
        matches!(target.scheme(), "http" | "https" | "mailto" | "tel").then_some(target)
    };
    document.select(UNSEEN).remove();
    for image in document.select("img").nodes() {
        let described = image.attr("alt").is_some_and(|alt| !alt.trim().is_empty());
        match image.attr("src").and_then(|source| absolute(&source)).filter(|_| described) {
            Some(source) => image.set_attr("src", source.as_str()),
            None => image.remove_from_parent(),
        }
    }
    for link in document.select("a").nodes() {
        let href = link.attr("href").unwrap_or_default();
        link.remove_attr("title");
        match absolute(&href).filter(|_| !href.is_empty() && !href.starts_with('#')) {
            Some(target) => link.set_attr("href", target.as_str()),
            // The mark beside a heading that links to the heading.
            None if matches!(link.text().trim(), "#" | "¶" | "§") => link.remove_from_parent(),
            None => link.rename("span"),
        }
    }
}

fn markdown(node: &NodeRef) -> String {
    node.md(None).trim().replace("\n\n\n|", "\n\n|")
}

/// What the page marks as its main content, else the article in it, else all but its frame.
fn main_content(document: &Document) -> Option<String> {
    if let [main] = document.select("main, [role=main]").nodes() {
        document.select(FRAME).remove();
        return Some(markdown(main));
    }
    let mut reader = Readability::with_document(document.clone(), None, None).ok()?;
    if reader.is_probably_readable()
        && let Ok(article) = reader.parse()
    {
        return Some(markdown(&Document::from(article.content).root()));
    }
    document.select(FRAME).remove();
    Some(markdown(&document.root()))
}

/// The page as Markdown under its title: its main content, or all of it if `whole`.
pub(super) fn convert(html: &str, url: &Url, whole: bool) -> Result<String> {
    let document = parse(html)?;
    tidy(&document, url);
    let title = document.select_single("title").text();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let main = if whole { None } else { main_content(&document.clone()) };
    let content =
        main.filter(|main| !main.is_empty()).unwrap_or_else(|| markdown(&document.root()));
    if title.is_empty() || content.starts_with("# ") {
        return Ok(content);
    }
    Ok(format!("# {title}\n\n{content}").trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Result<String> {
        convert(html, &Url::parse("https://example.org/docs/page").unwrap(), false)
    }

    #[test]
    fn an_article_is_found_among_unmarked_boxes() {
        let story = "<p>The tide came in, slowly at first, and covered the flats to the dyke.</p>";
        let story = story.repeat(3).replace("</p><p>", " ").repeat(8);
        let page = format!(
            "<title>Tides</title><div class=sidebar><a href=/a>Shop</a> <a href=/b>Log in</a></div>\
             <div class=post>{story}</div><div class=footer>Imprint</div>"
        );
        let text = read(&page).unwrap();
        assert!(text.starts_with("# Tides\n\nThe tide came in"), "{text}");
        assert_eq!(text.matches("dyke").count(), 24);
        assert!(!text.contains("Shop") && !text.contains("Imprint"), "{text}");
    }

    #[test]
    fn a_menu_of_translations_is_no_content() {
        let page = "<main><ul><li><a href=/fr lang=fr hreflang=fr>Français</a></ul><p>Tides</main>";
        assert_eq!(read(page).unwrap(), "Tides");
    }

    #[test]
    fn links_are_absolute_and_empty_ones_are_text() {
        let page = "<h1>API<a href=#api>¶</a></h1><p><a href=../faq>FAQ</a>, <a href=#top>top</a>, \
                    <a href='javascript:go()'>go</a><img src='data:image/png;base64,AAAA' alt=x>";
        assert_eq!(read(page).unwrap(), "# API\n\n[FAQ](https://example.org/faq), top, go");
    }

    #[test]
    fn endless_nesting_is_refused() {
        for tag in ["<div>", "<b>", "<table><td>", "<ul><li>", "<svg>", "<template>"] {
            // What does not belong in a table is put before it, not at the document's end.
            for start in ["", "<table>"] {
                let page = start.to_owned() + &tag.repeat(100_000);
                assert_eq!(read(&page).unwrap_err().code, Code::TooLarge, "{start}{tag}");
            }
        }
    }
}
