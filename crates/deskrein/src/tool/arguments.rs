//! Brings the arguments that clients really send to the types that a schema declares.
//!
//! No message here repeats a string argument other than an enum's: it may be a password.

use deskrein_core::{Error, Result, text};
use serde_json::{Map, Value};

/// Arguments of their declared types.
#[derive(Debug)]
pub struct Coerced {
    pub values: Map<String, Value>,
    /// The names whose value is not the default.
    pub given: Vec<String>,
}

pub fn coerce(
    schema: &Map<String, Value>,
    aliases: &[(&str, &str)],
    arguments: Map<String, Value>,
) -> Result<Coerced> {
    let properties = &schema["properties"];
    let mut coerced = Coerced { values: Map::new(), given: Vec::new() };
    for (spelling, value) in arguments {
        let alias = aliases.iter().find(|(alias, _)| *alias == spelling);
        let name = alias.map_or(spelling.as_str(), |(_, name)| name);
        let Some(property) = properties.get(name) else {
            let known = properties.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
            return Err(Error::invalid(text::unknown("parameter", name, known)));
        };
        if is_absent(property, &value) {
            continue;
        }
        let value = convert(name, property, value, false)?;
        if !is_default(property, &value) {
            coerced.given.push(name.to_owned());
        }
        if coerced.values.insert(name.to_owned(), value).is_some() {
            return Err(Error::invalid(format!("{name} is given twice, under two names.")));
        }
    }
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    match required.filter_map(Value::as_str).find(|name| !coerced.values.contains_key(*name)) {
        Some(name) => Err(Error::invalid(format!("{name} is required."))),
        None => Ok(coerced),
    }
}

fn is_absent(property: &Value, value: &Value) -> bool {
    let free_text = property["type"] == "string" && property.get("enum").is_none();
    let blank = |text: &str| matches!(text.trim(), "" | "null");
    value.is_null() || (!free_text && value.as_str().is_some_and(blank))
}

fn is_default(property: &Value, value: &Value) -> bool {
    match (property.get("default"), value) {
        (Some(default), Value::Number(number)) => default.as_f64() == number.as_f64(),
        (Some(default), _) => default == value,
        (None, Value::Array(items)) => items.is_empty(),
        (None, _) => *value == false || value == "",
    }
}

fn convert(name: &str, property: &Value, value: Value, in_list: bool) -> Result<Value> {
    let wrong = |wanted: &str| {
        let subject = if in_list { "Each item of " } else { "" };
        Error::invalid(format!("{subject}{name} must be {wanted}."))
    };
    match property["type"].as_str() {
        Some("boolean") => boolean(&value).map(Value::from).ok_or_else(|| wrong("true or false")),
        Some("integer") => {
            let number = number(&value).ok_or_else(|| wrong("a whole number"))?;
            // Models give coordinates such as 412.5; elsewhere a fraction is a mistake.
            if (number.fract() != 0.0 && !in_list) || number.abs() > 2f64.powi(53) {
                return Err(wrong("a whole number"));
            }
            within(property, number.round()).map_err(|limits| wrong(&limits))?;
            Ok((number.round() as i64).into())
        }
        Some("number") => {
            let number = number(&value).ok_or_else(|| wrong("a number"))?;
            within(property, number).map_err(|limits| wrong(&limits))?;
            Ok(number.into())
        }
        Some("array") => {
            let items = list(&property["items"], value).ok_or_else(|| wrong("a JSON array"))?;
            let limit = |key: &str| property[key].as_u64().map(|limit| limit as usize);
            let (least, most) =
                (limit("minItems").unwrap_or(0), limit("maxItems").unwrap_or(usize::MAX));
            if !(least..=most).contains(&items.len()) {
                let count = match most {
                    usize::MAX => format!("at least {least}"),
                    _ if least == most => least.to_string(),
                    _ => format!("{least} to {most}"),
                };
                return Err(wrong(&format!("a list of {count} items, not {}", items.len())));
            }
            items.into_iter().map(|item| convert(name, &property["items"], item, true)).collect()
        }
        Some("object") => {
            parsed(value).filter(Value::is_object).ok_or_else(|| wrong("a JSON object"))
        }
        _ => {
            let text = match value {
                Value::String(text) => text,
                Value::Null => return Err(wrong("text")),
                other => other.to_string(),
            };
            let Some(words) = property["enum"].as_array() else { return Ok(text.into()) };
            let words = || words.iter().filter_map(Value::as_str);
            // British spellings too: minimise, maximise.
            let spelling = |word: &str| text::squash(word).replace("ise", "ize");
            let found = words().find(|word| spelling(word) == spelling(&text));
            found
                .map(Value::from)
                .ok_or_else(|| Error::invalid(text::unknown(name, &text, words())))
        }
    }
}

fn boolean(value: &Value) -> Option<bool> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
    match text.as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n: &f64| n.is_finite())
}

fn within(property: &Value, number: f64) -> std::result::Result<(), String> {
    match (property["minimum"].as_f64(), property["maximum"].as_f64()) {
        (Some(min), Some(max)) if number < min || number > max => {
            Err(format!("from {min} to {max}, not {number}"))
        }
        (Some(min), _) if number < min => Err(format!("at least {min}, not {number}")),
        (_, Some(max)) if number > max => Err(format!("at most {max}, not {number}")),
        _ => Ok(()),
    }
}

fn parsed(value: Value) -> Option<Value> {
    match value {
        Value::String(text) => serde_json::from_str(&text).ok(),
        other => Some(other),
    }
}

/// A list from a list, its JSON text, `10,20` or `(10, 20)` for numbers, or one bare item.
fn list(item: &Value, value: Value) -> Option<Vec<Value>> {
    let Value::String(text) = value else {
        return Some(if let Value::Array(items) = value { items } else { vec![value] });
    };
    match (serde_json::from_str(&text), item["type"].as_str()) {
        (Ok(Value::Array(items)), _) => Some(items),
        (_, Some("integer" | "number")) => {
            let bare = text.trim().trim_start_matches('(').trim_end_matches(')');
            Some(bare.split(',').map(Value::from).collect())
        }
        // Broken JSON must not pass as one item.
        _ if text.trim_start().starts_with('[') => None,
        _ => Some(vec![text.into()]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn run(arguments: Value) -> Result<Coerced> {
        let schema = json!({"properties": {
            "on": {"type": "boolean"},
            "count": {"type": "integer", "default": 1, "minimum": 0, "maximum": 3},
            "loc": {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2},
            "rows": {"type": "array", "items": {"type": "array", "items": {"type": "string"}}},
            "side": {"type": "string", "enum": ["left", "far_right"]},
            "text": {"type": "string"},
        }});
        coerce(
            schema.as_object().unwrap(),
            &[("n", "count")],
            arguments.as_object().unwrap().clone(),
        )
    }

    fn values(arguments: Value) -> Value {
        run(arguments).unwrap().values.into()
    }

    #[test]
    fn what_clients_send_is_accepted() {
        assert_eq!(
            values(
                json!({"on": "Yes", "n": "3", "loc": "[10, 20.4]", "side": "Far-Right", "text": 7})
            ),
            json!({"on": true, "count": 3, "loc": [10, 20], "side": "far_right", "text": "7"})
        );
        assert_eq!(values(json!({"loc": "(1, -2)", "on": null})), json!({"loc": [1, -2]}));
        assert_eq!(values(json!({"rows": "[[1, \"a\"]]"})), json!({"rows": [["1", "a"]]}));
    }

    #[test]
    fn text_is_left_alone() {
        for text in ["null", "", " true ", "[1, 2]"] {
            assert_eq!(values(json!({"text": text})), json!({"text": text}));
        }
    }

    #[test]
    fn defaults_do_not_count_as_given() {
        assert_eq!(run(json!({"on": "false", "count": 1.0, "text": "x"})).unwrap().given, ["text"]);
    }

    #[test]
    fn errors_name_the_parameter_and_the_way_out() {
        let message = |arguments| run(arguments).unwrap_err().message;
        assert_eq!(
            message(json!({"cuont": 1})),
            "Unknown parameter \"cuont\". Did you mean count?"
        );
        assert_eq!(message(json!({"count": 4})), "count must be from 0 to 3, not 4.");
        assert_eq!(message(json!({"count": 1.5})), "count must be a whole number.");
        assert_eq!(message(json!({"loc": [1]})), "loc must be a list of 2 items, not 1.");
        assert_eq!(message(json!({"rows": "[[1, hunter2]]"})), "rows must be a JSON array.");
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            (-5i64..5).prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "[\\[\\](),\"0-3a ]{0,8}|true|LEFT|NaN".prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop::collection::vec(inner, 0..3).prop_map(Value::from)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn coercing_twice_changes_nothing(name in "on|count|loc|rows|side|text", value in any_json()) {
            if let Ok(once) = run(json!({name: value})) {
                let once = Value::from(once.values);
                prop_assert_eq!(values(once.clone()), once);
            }
        }
    }
}
