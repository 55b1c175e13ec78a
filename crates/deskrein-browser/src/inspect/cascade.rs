//! Which declaration wins. The browser lists the rules that match from the weakest to the
//! strongest; what is left to work out is importance, and the parts of shorthands.

use std::collections::HashMap;

use serde_json::Value;

use crate::{items, text};

/// Properties that pass from an element to its children, by the start of their names.
const INHERITED: &str = "-- accent-color border-collapse border-spacing caption-side caret-color color cursor \
    direction empty-cells fill font hyphens letter-spacing line-height list-style overflow-wrap \
    pointer-events quotes stroke tab-size text-align text-indent text-rendering text-shadow \
    text-transform text-wrap visibility white-space word-break word-spacing writing-mode";

pub(super) struct Declaration {
    pub name: String,
    /// With its `!important`.
    pub value: String,
    important: bool,
    /// What it sets. Empty if the browser cannot parse it.
    pub longhands: Vec<String>,
}

/// The declarations of one rule, or of a `style` attribute.
pub(super) struct Block {
    pub declarations: Vec<Declaration>,
    /// The protocol's account of its rule; null for an attribute.
    pub rule: Value,
    /// How many elements up it applies: 0 for the element itself.
    pub distance: usize,
}

/// What a logical side is in text that runs from left to right, as most does.
fn physical(name: &str) -> String {
    let sides = [
        ("block-start", "top"),
        ("block-end", "bottom"),
        ("inline-start", "left"),
        ("inline-end", "right"),
        ("inline-size", "width"),
        ("block-size", "height"),
    ];
    let side = sides.iter().find(|(logical, _)| name.contains(logical) && !name.starts_with("--"));
    side.map_or(name.to_owned(), |(logical, side)| {
        name.replace(logical, side).replace("inset-", "")
    })
}

impl Block {
    pub fn new(style: &Value, rule: Value, distance: usize) -> Self {
        let all = items(&style["cssProperties"]);
        // What the author wrote has a range. The browser's own expansion follows it.
        let is_authored = all.iter().any(|told| told["range"].is_object());
        let written = all
            .iter()
            .filter(|told| told["range"].is_object() == is_authored && told["disabled"] != true);
        let declaration = |told: &Value| {
            let (name, value) = (text(&told["name"]), text(&told["value"]));
            let parts =
                items(&told["longhandProperties"]).iter().map(|part| physical(text(&part["name"])));
            let mut longhands: Vec<_> = parts.collect();
            if told["parsedOk"] == false {
                longhands.clear();
            } else if longhands.is_empty() {
                longhands.push(physical(&if name.starts_with("--") {
                    name.to_owned()
                } else {
                    name.to_ascii_lowercase()
                }));
            }
            Declaration {
                name: name.to_owned(),
                value: value.to_owned(),
                important: told["important"] == true,
                longhands,
            }
        };
        let passes_down = |declaration: &Declaration| {
            distance == 0 || INHERITED.split(' ').any(|start| declaration.name.starts_with(start))
        };
        Self {
            declarations: written.map(declaration).filter(passes_down).collect(),
            rule,
            distance,
        }
    }

    fn layer(&self) -> Vec<&str> {
        items(&self.rule["layers"]).iter().map(|layer| text(&layer["text"])).collect()
    }
}

/// For each longhand, the block and the declaration that set it. Within one element, `blocks` run
/// from the weakest to the strongest.
pub(super) fn winners(blocks: &[Block]) -> HashMap<&str, (usize, usize)> {
    let mut best = HashMap::new();
    for (at, block) in blocks.iter().enumerate() {
        let is_peer = |other: &Block| {
            other.distance == block.distance && other.rule["origin"] == block.rule["origin"]
        };
        let layer_start = blocks
            .iter()
            .position(|other| is_peer(other) && other.layer() == block.layer())
            .unwrap_or(at);
        for (index, declaration) in block.declarations.iter().enumerate() {
            // Importance reverses the order of origins and of layers, but not that within one.
            let weight = match (declaration.important, block.rule.is_null()) {
                (false, _) => 0,
                _ if block.rule["origin"] == "user-agent" => usize::MAX,
                (true, true) => usize::MAX - 1,
                (true, false) => usize::MAX - 2 - layer_start,
            };
            let strength = (std::cmp::Reverse(block.distance), weight, at, index);
            for longhand in &declaration.longhands {
                let known = best.entry(longhand.as_str()).or_insert(strength);
                *known = strength.max(*known);
            }
        }
    }
    best.into_iter().map(|(longhand, (_, _, at, index))| (longhand, (at, index))).collect()
}
