//! Keeping passwords out of results.
//!
//! A field's own text is never read. But a page sends it on, logs it and stores it, so what was
//! typed into a password field is hidden wherever it turns up, and so is any value that a request
//! calls a password.

use std::collections::VecDeque;

use serde_json::Value;
use url::form_urlencoded;

const MASK: &str = "[password]";
const MOST: usize = 200;
/// Anything shorter would match all over the place.
const SHORTEST: usize = 4;

/// What one client has typed into password fields, in each spelling that a page may give it.
#[derive(Default)]
pub(crate) struct Secrets(VecDeque<String>);

impl Secrets {
    pub fn keep(&mut self, secret: &str) {
        if secret.chars().count() < SHORTEST {
            return;
        }
        let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let unreserved =
            [("+", "%20"), ("%21", "!"), ("%27", "'"), ("%28", "("), ("%29", ")"), ("%7E", "~")];
        let in_url =
            unreserved.iter().fold(in_form.clone(), |text, (from, to)| text.replace(from, to));
        let in_json = Value::from(secret).to_string();
        for spelling in [&in_form, &in_url, &in_json[1..in_json.len() - 1], secret] {
            if !self.0.iter().any(|known| known == spelling) {
                self.0.push_back(spelling.to_owned());
            }
        }
        self.0.drain(..self.0.len().saturating_sub(MOST));
    }

    pub fn hidden_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn hide(&self, json: &mut Value) {
        match json {
            _ if self.0.is_empty() => {}
            Value::String(text) => *text = self.hidden_in(text),
            Value::Array(all) => all.iter_mut().for_each(|item| self.hide(item)),
            Value::Object(all) => all.values_mut().for_each(|item| self.hide(item)),
            _ => {}
        }
    }
}

fn names_a_password(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["passw", "passphrase", "passcode", "pwd"].iter().any(|word| key.contains(word))
        || key == "pass"
}

/// `payload`, a form, JSON or multipart body, without the values that it calls passwords.
pub(crate) fn without_passwords(payload: &str) -> String {
    fn mask(json: &mut Value) -> bool {
        match json {
            Value::Array(all) => all.iter_mut().fold(false, |any, item| mask(item) | any),
            Value::Object(all) => all.iter_mut().fold(false, |any, (key, item)| {
                let secret = names_a_password(key) && (item.is_string() || item.is_number());
                if secret {
                    *item = MASK.into();
                }
                secret | mask(item) | any
            }),
            _ => false,
        }
    }
    if let Ok(mut json) = serde_json::from_str::<Value>(payload) {
        return if mask(&mut json) { json.to_string() } else { payload.to_owned() };
    }
    if let Some((boundary, _)) = payload.split_once("\r\n").filter(|_| payload.starts_with("--")) {
        let field = |part: &str| match part.split_once("\r\n\r\n") {
            Some((head, _)) if head.split('"').nth(1).is_some_and(names_a_password) => {
                format!("{head}\r\n\r\n{MASK}\r\n")
            }
            _ => part.to_owned(),
        };
        return payload.split(boundary).map(field).collect::<Vec<_>>().join(boundary);
    }
    let field = |pair: &str| match pair.split_once('=') {
        Some((key, _)) if names_a_password(key) && !key.contains(char::is_whitespace) => {
            format!("{key}={MASK}")
        }
        _ => pair.to_owned(),
    };
    payload.split('&').map(field).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typed_password_is_hidden_in_each_spelling() {
        let mut secrets = Secrets::default();
        secrets.keep("a \"b\"!");
        secrets.keep("abc");
        let text = r#"a "b"! a+%22b%22%21 a%20%22b%22! a \"b\"! abc"#;
        assert_eq!(secrets.hidden_in(text), format!("{MASK} {MASK} {MASK} {MASK} abc"));
    }

    #[test]
    fn a_payload_keeps_all_but_its_passwords() {
        let part = |name, value| {
            format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        for (payload, shown) in [
            (
                "user=ada&new_Password=x%21&n=1".to_owned(),
                "user=ada&new_Password=[password]&n=1".to_owned(),
            ),
            (
                r#"[{"a":{"pwd":1,"pass":"x"}}]"#.into(),
                r#"[{"a":{"pwd":"[password]","pass":"[password]"}}]"#.into(),
            ),
            (r#"{ "passenger": "Ada" }"#.into(), r#"{ "passenger": "Ada" }"#.into()),
            (
                part("a", "1") + &part("password", "x") + "--x--",
                part("a", "1") + &part("password", MASK) + "--x--",
            ),
        ] {
            assert_eq!(without_passwords(&payload), shown);
        }
    }
}
