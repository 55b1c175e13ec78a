//! Console messages, uncaught errors and the browser's own complaints.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::{items, start, text};

const MOST: usize = 500;
const LONGEST: usize = 4000;

pub(crate) struct Entry {
    pub number: u64,
    pub tab: u64,
    /// The address of its tab at the time.
    pub page: String,
    pub uncaught: bool,
    /// As a result shows it.
    pub json: Value,
}

#[derive(Default)]
pub(crate) struct Console {
    pub entries: VecDeque<Entry>,
    /// How many there have been.
    pub count: u64,
}

/// The time of day in UTC.
pub(crate) fn clock(seconds: f64) -> String {
    let time = jiff::Timestamp::from_millisecond((seconds * 1e3) as i64).unwrap_or_default();
    time.strftime("%H:%M:%S%.3fZ").to_string()
}

/// A logged value, about as DevTools shows it before it is opened.
fn shown(object: &Value) -> String {
    let preview = &object["preview"];
    let is_list = object["subtype"] == "array";
    if preview.is_object() && (is_list || object["subtype"].is_null()) {
        let property = |property: &Value| {
            let value = if property["type"] == "string" {
                property["value"].to_string()
            } else {
                text(&property["value"]).to_owned()
            };
            if is_list { value } else { format!("{}: {value}", text(&property["name"])) }
        };
        let mut parts: Vec<_> = items(&preview["properties"]).iter().map(property).collect();
        parts.extend((preview["overflow"] == true).then(|| "…".to_owned()));
        return if is_list {
            format!("[{}]", parts.join(", "))
        } else {
            format!("{{{}}}", parts.join(", "))
        };
    }
    match (object.get("value"), object["description"].as_str()) {
        (Some(Value::String(text)), _) => start(text, LONGEST),
        (_, Some(description)) => start(description, LONGEST),
        (Some(value), _) => value.to_string(),
        (None, None) => text(&object["type"]).to_owned(),
    }
}

/// The arguments of `console.log`, with the first as a format if it is text.
fn formatted(arguments: &[Value]) -> String {
    let mut rest = arguments.iter().map(shown);
    let Some(first) = rest.next() else { return String::new() };
    let mut pieces = first.split('%');
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let takes = arguments[0]["type"] == "string"
            && piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']);
        match takes.then(|| rest.next()).flatten() {
            Some(_) if piece.starts_with('c') => line += &piece[1..],
            Some(argument) => line += &(argument + &piece[1..]),
            None => line += &format!("%{piece}"),
        }
    }
    rest.fold(line, |line, argument| format!("{line} {argument}"))
}

impl Console {
    pub(super) fn on_event(&mut self, tab: u64, page: &str, method: &str, params: &Value) {
        let (details, entry) = (&params["exceptionDetails"], &params["entry"]);
        let (kind, line, place) = match method {
            "Runtime.consoleAPICalled" => {
                let kind = match text(&params["type"]) {
                    "endGroup" => return,
                    "assert" => "error",
                    other => other,
                };
                (kind, formatted(items(&params["args"])), &params["stackTrace"]["callFrames"][0])
            }
            "Runtime.exceptionThrown" => {
                let thrown = details.get("exception").map(shown).unwrap_or_default();
                let place = if details["url"].is_string() {
                    details
                } else {
                    &details["stackTrace"]["callFrames"][0]
                };
                ("error", format!("{} {thrown}", text(&details["text"])), place)
            }
            // A worker's messages come by its own session too.
            _ if entry["source"] == "worker" => return,
            _ if entry["level"] == "verbose" => ("debug", text(&entry["text"]).to_owned(), entry),
            _ => (text(&entry["level"]), text(&entry["text"]).to_owned(), entry),
        };
        let seconds = params["timestamp"]
            .as_f64()
            .or(entry["timestamp"].as_f64())
            .unwrap_or_default()
            .round()
            / 1e3;
        let mut location = json!({"url": start(text(&place["url"]), 300)});
        for key in ["lineNumber", "columnNumber"] {
            if let Some(number) = place[key].as_u64() {
                location[key] = number.into();
            }
        }
        let json = json!({
            "timestamp": seconds, "time_str": clock(seconds), "type": kind,
            "text": start(line.trim_end(), LONGEST), "location": location, "page_id": tab,
        });
        self.count += 1;
        let uncaught = method == "Runtime.exceptionThrown";
        self.entries.push_back(Entry {
            number: self.count,
            tab,
            page: start(page, 300),
            uncaught,
            json,
        });
        self.entries.drain(..self.entries.len().saturating_sub(MOST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_takes_its_arguments_and_the_rest_follow() {
        let word = |text: &str| json!({"type": "string", "value": text});
        let object = json!({"type": "object", "preview": {"properties": [{"name": "a", "type": "string", "value": "b"}]}});
        let arguments = [
            word("%c%s is 5% é%"),
            word("color: red"),
            word("tax"),
            object,
            json!({"type": "undefined"}),
        ];
        assert_eq!(formatted(&arguments), "tax is 5% é% {a: \"b\"} undefined");
    }
}
