//! The browser's own accessibility tree, as a screen reader gets it.

use std::collections::{HashMap, HashSet};

use deskrein_core::{Code, Error, Result};
use serde_json::{Map, Value, json};

use crate::answer::{ROOM, size};
use crate::{Answer, Visit, items, start, text};

struct Nodes<'a> {
    by_id: HashMap<&'a str, &'a Value>,
    /// The DOM nodes of password fields.
    secret: HashSet<u64>,
}

impl<'a> Nodes<'a> {
    fn is_secret(&self, node: &Value) -> bool {
        node["backendDOMNodeId"].as_u64().is_some_and(|id| self.secret.contains(&id))
    }

    /// The children that a screen reader meets: wrappers give way to what they hold.
    fn children(&self, node: &'a Value) -> Vec<&'a Value> {
        let of = |node: &'a Value| {
            items(&node["childIds"]).iter().rev().filter_map(|id| self.by_id.get(text(id)).copied())
        };
        let mut pending: Vec<_> = of(node).filter(|_| !self.is_secret(node)).collect();
        let mut children = Vec::new();
        while let Some(child) = pending.pop() {
            let (role, name) = (text(&child["role"]["value"]), text(&child["name"]["value"]));
            if child["ignored"] == true || (matches!(role, "generic" | "none") && name.is_empty()) {
                pending.extend(of(child));
            } else if role != "InlineTextBox"
                && !(role == "StaticText" && child["name"]["value"] == node["name"]["value"])
            {
                children.push(child);
            }
        }
        children
    }

    fn own(&self, node: &Value) -> Value {
        let told = items(&node["properties"]).iter().filter_map(|property| {
            let value = property["value"]
                .get("value")
                .filter(|value| **value != false && *value != "false");
            let is_state = matches!(text(&property["name"]), "checked" | "expanded" | "pressed");
            Some((
                text(&property["name"]).to_owned(),
                value.or(property["value"].get("value").filter(|_| is_state))?.clone(),
            ))
        });
        let properties: Map<_, _> = told
            .filter(|(name, _)| name != "url" && !(name == "valuetext" && self.is_secret(node)))
            .collect();
        let mut json = json!({
            "node_id": node["backendDOMNodeId"], "role": node["role"]["value"],
            "name": start(text(&node["name"]["value"]), 200), "ignored": node["ignored"],
        });
        if let Some(value) = node["value"].get("value").filter(|_| !self.is_secret(node)) {
            json["value"] = value.as_str().map_or(value.clone(), |value| start(value, 200).into());
        }
        if !properties.is_empty() {
            json["properties"] = properties.into();
        }
        json
    }

    /// The tree of `root`, a level at a time for as long as it fits.
    fn nested(&self, root: &'a Value, max_depth: usize) -> (Value, usize, bool) {
        // Each node with its parent's place here and its depth.
        let mut flat = vec![(root, self.own(root), 0, 0)];
        let (mut next, mut bytes, mut cut) = (0, 0, false);
        while let Some(&(node, _, _, depth)) = flat.get(next) {
            let children = self.children(node);
            let mut left = children.len();
            for child in children.into_iter().filter(|_| depth < max_depth) {
                let json = self.own(child);
                bytes += size(&json) + 24;
                if bytes > ROOM {
                    break;
                }
                flat.push((child, json, next, depth + 1));
                left -= 1;
            }
            if left > 0 {
                (flat[next].1["children_not_shown"], cut) = (left.into(), true);
            }
            next += 1;
        }
        let count = flat.len();
        while let Some((_, json, parent, _)) = flat.pop() {
            let Some((_, above, ..)) = flat.get_mut(parent) else { return (json, count, cut) };
            match above["children"].as_array_mut() {
                Some(children) => children.insert(0, json),
                None => above["children"] = json!([json]),
            }
        }
        (Value::Null, count, cut)
    }
}

impl Visit<'_> {
    /// The accessibility tree of the main frame, or the part of it below the node `root`.
    pub fn accessibility(
        &self,
        id: Option<u64>,
        root: Option<u64>,
        max_depth: usize,
    ) -> Result<Answer> {
        let page = self.page(id)?;
        let (url, _) = page.heading()?;
        let top = page.top()?;
        page.open_closed_roots(&top)?;
        let mut secret = HashSet::new();
        for number in page.invoke::<Vec<Value>>(&top, "passwordFields", json!([]))? {
            secret.extend(page.node(&top.element(&number), false)?["backendNodeId"].as_u64());
        }
        let told = page.call("Accessibility.getFullAXTree", json!({}))?;
        let all = items(&told["nodes"]);
        let nodes =
            Nodes { by_id: all.iter().map(|node| (text(&node["nodeId"]), node)).collect(), secret };
        let in_secret = |node: &Value| {
            let mut above = std::iter::successors(Some(node), |node| {
                nodes.by_id.get(text(&node["parentId"])).copied()
            })
            .skip(1);
            above.any(|ancestor| nodes.is_secret(ancestor))
        };
        let start = all.iter().find(|node| {
            root.map_or(node["parentId"].is_null(), |root| {
                node["backendDOMNodeId"] == root && !in_secret(node)
            })
        });
        let start = start.ok_or_else(|| {
            Error::new(
                Code::ElementNotFound,
                "The tree has no such root_node_id. Read it again without one.",
            )
        })?;
        let (tree, count, cut) = nodes.nested(start, max_depth);
        let answer = Answer::whole(json!({"url": url, "node_count": count, "tree": tree}));
        Ok(if cut {
            answer.note("[truncated at children_not_shown. Pass that node_id as root_node_id]")
        } else {
            answer
        })
    }
}
