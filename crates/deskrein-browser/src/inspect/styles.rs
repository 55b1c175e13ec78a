//! An element's styles: as computed, and as the rules that match it.

use deskrein_core::Result;
use serde_json::{Map, Value, json};

use super::cascade::{Block, winners};
use super::content::after;
use crate::answer::ROOM;
use crate::{Answer, Selector, Visit, items, start, text};

fn rule_blocks(matches: &Value, distance: usize) -> impl Iterator<Item = Block> {
    items(matches).iter().map(move |matched| {
        let mut rule = matched["rule"].clone();
        let selectors = items(&rule["selectorList"]["selectors"]);
        let matching = items(&matched["matchingSelectors"])
            .iter()
            .filter_map(|at| selectors.get(at.as_u64()? as usize));
        rule["matching"] = matching.map(|selector| selector["text"].clone()).collect();
        Block::new(&matched["rule"]["style"], rule, distance)
    })
}

/// A cascade, ready to be shown.
struct Rules<'a> {
    blocks: Vec<Block>,
    sheets: &'a [Value],
}

impl Rules<'_> {
    /// Where a rule stands: `url:line`.
    fn source(&self, rule: &Value) -> String {
        let Some(sheet) =
            self.sheets.iter().find(|sheet| sheet["styleSheetId"] == rule["styleSheetId"])
        else {
            return rule["origin"].as_str().unwrap_or("attribute").to_owned();
        };
        let lines =
            [&sheet["startLine"], &rule["selectorList"]["selectors"][0]["range"]["startLine"]];
        let line = lines.iter().filter_map(|line| line.as_f64()).sum::<f64>() + 1.0;
        let url = text(&sheet["sourceURL"]);
        format!("{}:{line}", if url.is_empty() { "<style>".into() } else { start(url, 200) })
    }

    /// Each block as JSON, and for each property that the page sets, what wins.
    fn shown(&self) -> (Vec<Value>, Map<String, Value>) {
        let winners = winners(&self.blocks);
        let (mut all, mut winning) = (Vec::new(), Map::new());
        for (at, block) in self.blocks.iter().enumerate() {
            let rule = &block.rule;
            let is_default = rule["origin"] == "user-agent";
            let selector =
                if is_default { &rule["matching"][0] } else { &rule["selectorList"]["text"] };
            let selector = selector.as_str().unwrap_or("element.style");
            let (mut style, mut overridden, mut invalid) = (Map::new(), Map::new(), Vec::new());
            for (index, declaration) in block.declarations.iter().enumerate() {
                let rivals: Vec<_> = declaration
                    .longhands
                    .iter()
                    .map(|longhand| winners[longhand.as_str()])
                    .collect();
                let wins = rivals.contains(&(at, index));
                // The browser's own rules are long, and of interest only where they hold.
                if is_default && (!wins || declaration.value.is_empty()) {
                    continue;
                }
                if wins || !style.contains_key(&declaration.name) {
                    style.insert(declaration.name.clone(), declaration.value.as_str().into());
                }
                match rivals.first().map(|(other, _)| &self.blocks[*other].rule) {
                    None => invalid.push(&declaration.name),
                    Some(other) if !wins && rivals[0].0 != at => {
                        let by = other["selectorList"]["text"].as_str().unwrap_or("element.style");
                        overridden.insert(declaration.name.clone(), start(by, 100).into());
                    }
                    Some(_) if wins && !is_default && block.distance == 0 => {
                        let won = format!(
                            "{} ({}, {})",
                            declaration.value,
                            start(selector, 100),
                            self.source(rule)
                        );
                        winning.insert(declaration.name.clone(), won.into());
                    }
                    Some(_) => {}
                }
            }
            let mut json = json!({
                "selector_text": start(selector, 300), "matching_selectors": rule["matching"],
                "origin": rule["origin"], "source": self.source(rule), "style": style,
            });
            let conditions = ["layers", "media", "containerQueries", "supports", "scopes"]
                .iter()
                .flat_map(|key| {
                    items(&rule[key])
                        .iter()
                        .map(move |condition| format!("{key} {}", text(&condition["text"])))
                });
            for (key, value) in [
                ("within", json!(conditions.collect::<Vec<_>>())),
                ("overridden_by", json!(overridden)),
                ("invalid", json!(invalid)),
            ] {
                if value != json!([]) && value != json!({}) {
                    json[key] = value;
                }
            }
            all.push(json);
        }
        (all, winning)
    }
}

fn matched(told: &Value, sheets: &[Value]) -> Value {
    let attribute = |style: &Value, distance| Block::new(style, Value::Null, distance);
    let mut blocks: Vec<_> = rule_blocks(&told["matchedCSSRules"], 0).collect();
    // Attributes such as `width` count as the weakest of the author's rules.
    let attributes_at =
        blocks.iter().take_while(|block| block.rule["origin"] == "user-agent").count();
    blocks.insert(attributes_at, attribute(&told["attributesStyle"], 0));
    let inline_at = blocks.len();
    blocks.push(attribute(&told["inlineStyle"], 0));
    for (index, ancestor) in items(&told["inherited"]).iter().enumerate() {
        blocks.extend(rule_blocks(&ancestor["matchedCSSRules"], index + 1));
        blocks.push(attribute(&ancestor["inlineStyle"], index + 1));
    }
    // A design system puts hundreds of variables on the root. Those that the element uses are kept.
    let used: String = blocks
        .iter()
        .flat_map(|block| &block.declarations)
        .filter(|d| !d.name.starts_with("--"))
        .map(|d| d.value.as_str())
        .collect();
    for block in blocks.iter_mut().filter(|block| block.distance > 0) {
        block.declarations.retain(|declaration| {
            !declaration.name.starts_with("--") || used.contains(&declaration.name)
        });
    }
    let rules = Rules { blocks, sheets };
    let (shown, winning) = rules.shown();
    let each = || rules.blocks.iter().zip(&shown).filter(|(_, json)| json["style"] != json!({}));
    let own = each()
        .filter(|(block, _)| block.distance == 0 && !block.rule.is_null())
        .map(|(_, json)| json);
    let inherited = each().filter(|(block, _)| block.distance > 0);
    let inherited =
        inherited.map(|(block, json)| after(json!({"levels_up": block.distance}), json.clone()));
    let pseudo = items(&told["pseudoElements"]).iter().filter_map(|pseudo| {
        let blocks: Vec<_> = rule_blocks(&pseudo["matches"], 0).collect();
        let is_styled = blocks.iter().any(|block| block.rule["origin"] != "user-agent");
        is_styled.then(|| json!({"pseudo_type": pseudo["pseudoType"], "matched_rules": Rules { blocks, sheets }.shown().0.iter().rev().collect::<Vec<_>>()}))
    });
    json!({
        "winning": winning, "inline_style": shown[inline_at]["style"], "attributes_style": shown[attributes_at]["style"],
        "matched_rules": own.rev().collect::<Vec<_>>(), "inherited": inherited.collect::<Vec<_>>(),
        "pseudo_elements": pseudo.collect::<Vec<_>>(),
    })
}

fn answer((json, notes): (Value, Vec<String>)) -> Answer {
    let mut answer = Answer::within(json, ROOM, "Browser_GetCssStyles gives single properties");
    answer.lines.extend(notes);
    answer
}

impl Visit<'_> {
    /// The computed values of `properties`, or of the usual ones.
    pub fn styles(
        &self,
        id: Option<u64>,
        selector: &Selector,
        properties: Option<&[String]>,
    ) -> Result<Answer> {
        let page = self.page_for(id, Some(selector))?;
        page.read_target(selector, "read", |element| {
            page.ask(element, "styles", json!([properties]))
        })
        .map(answer)
    }

    /// The computed style, with that of pseudo-elements and the running animations if asked for.
    pub fn computed_style(
        &self,
        id: Option<u64>,
        selector: &Selector,
        pseudo: bool,
        animations: bool,
    ) -> Result<Answer> {
        let page = self.page_for(id, Some(selector))?;
        let read = |element: &_| {
            Ok(after(
                json!({"selector": selector.as_str()}),
                page.ask(element, "computed", json!([pseudo, animations]))?,
            ))
        };
        page.read_target(selector, "read", read).map(answer)
    }

    /// The rules that match, the strongest first, and which declarations win.
    pub fn matched_styles(&self, id: Option<u64>, selector: &Selector) -> Result<Answer> {
        let page = self.page_for(id, Some(selector))?;
        let read = |element: &crate::page::Element| {
            let session = &element.world.session;
            page.sheets(session)?;
            page.call_in(session, "DOM.getDocument", json!({"depth": 0}))?;
            let node = page.with_handle(element, "DOM.requestNode", json!({}))?;
            let told = page.call_in(session, "CSS.getMatchedStylesForNode", node.clone())?;
            let named = json!({"selector": selector.as_str(), "node_id": node["nodeId"]});
            Ok(after(named, matched(&told, &page.sheets(session)?)))
        };
        page.read_target(selector, "read", read).map(answer)
    }
}
