//! The result of a tool call, with assertions that print it when they fail.

use std::fmt;
use std::time::Duration;

use base64::Engine;
use serde_json::Value;

use crate::Image;

/// The result of a tool call. Assertions take and return it, so that they chain:
/// `client.call("Click", json!({"name": "Send"})).ok().has("Sent");`
#[derive(Clone)]
pub struct Reply {
    /// The tool and its arguments, for messages.
    pub call: String,
    /// The text blocks, joined by line breaks; or the message of a JSON-RPC error.
    pub text: String,
    /// The image blocks.
    pub images: Vec<Image>,
    /// Whether `isError` was set, or the answer was a JSON-RPC error.
    pub is_error: bool,
    /// The whole JSON-RPC message.
    pub message: Value,
    /// The length of that message on the wire.
    pub wire_bytes: usize,
    /// From the request's writing to the answer's arrival.
    pub elapsed: Duration,
}

impl Reply {
    /// Reads the JSON-RPC answer to `call`.
    pub fn new(call: String, message: Value, wire_bytes: usize, elapsed: Duration) -> Self {
        let blocks = message["result"]["content"].as_array().map_or(&[][..], Vec::as_slice);
        let texts = blocks.iter().filter_map(|block| block["text"].as_str());
        let text = texts.chain(message["error"]["message"].as_str()).collect::<Vec<_>>().join("\n");
        let images = blocks.iter().filter(|block| block["type"] == "image").map(|block| {
            let data = block["data"].as_str().expect("an image block has data");
            let bytes = base64::engine::general_purpose::STANDARD.decode(data).expect("base64");
            let image = Image::from_bytes(bytes);
            assert_eq!(block["mimeType"], image.mime, "{call} gave an image of another type");
            image
        });
        let images = images.collect();
        let is_error = message["result"]["isError"] == true || message.get("error").is_some();
        Self { call, text, images, is_error, message, wire_bytes, elapsed }
    }

    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(!self.is_error, "expected success from {self}");
        self
    }

    /// Asserts failure with this `code=` in the last line.
    #[track_caller]
    pub fn fails(self, code: &str) -> Self {
        let failed = self.is_error && self.trailer("code") == Some(code);
        assert!(failed, "expected {code} from {self}");
        self
    }

    /// Asserts failure with this code, with nothing sent and a retry called safe.
    #[track_caller]
    pub fn refused(self, code: &str) -> Self {
        self.fails(code).delivery("not_delivered").has("retry=safe")
    }

    /// Asserts this `delivery=` in the last line.
    #[track_caller]
    pub fn delivery(self, delivery: &str) -> Self {
        assert!(self.trailer("delivery") == Some(delivery), "expected {delivery} from {self}");
        self
    }

    /// Asserts that the text contains `part`.
    #[track_caller]
    pub fn has(self, part: &str) -> Self {
        assert!(self.text.contains(part), "expected {part:?} from {self}");
        self
    }

    /// Asserts that the text does not contain `part`.
    #[track_caller]
    pub fn lacks(self, part: &str) -> Self {
        assert!(!self.text.contains(part), "expected no {part:?} from {self}");
        self
    }

    /// The value of `key=` in a last line like `[disposition …]` or `[error …]`.
    pub fn trailer(&self, key: &str) -> Option<&str> {
        let inside = self.text.lines().last()?.strip_prefix('[')?.strip_suffix(']')?;
        inside.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    /// The first line that contains `part`.
    #[track_caller]
    pub fn line(&self, part: &str) -> &str {
        let found = self.text.lines().find(|line| line.contains(part));
        let Some(line) = found else { panic!("expected a line with {part:?} from {self}") };
        line
    }

    /// The word after the first `marker`: `after("image=")`, `after("PID: ")`.
    #[track_caller]
    pub fn after(&self, marker: &str) -> &str {
        let rest = self.line(marker).split_once(marker).unwrap_or_default().1;
        let word = rest.split_whitespace().next().unwrap_or_default();
        word.trim_end_matches([',', '.', ';', ':', ')', ']'])
    }

    /// The ref, such as `@e4`, in the first line that contains `part` and a ref.
    #[track_caller]
    pub fn ref_of(&self, part: &str) -> String {
        let found = self.refs_of(part).into_iter().next();
        let Some(found) = found else { panic!("expected a ref for {part:?} from {self}") };
        found
    }

    /// The first ref in each line that contains `part`.
    pub fn refs_of(&self, part: &str) -> Vec<String> {
        let first_ref = |line: &str| {
            line.split("@e").skip(1).find_map(|rest| {
                let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
                (!digits.is_empty()).then(|| format!("@e{digits}"))
            })
        };
        self.text.lines().filter(|line| line.contains(part)).filter_map(first_ref).collect()
    }

    /// The point after the ref in the first line that contains `part` and has one.
    #[track_caller]
    pub fn point_of(&self, part: &str) -> [i64; 2] {
        let found = self.text.lines().filter(|line| line.contains(part)).find_map(point_in);
        let Some(point) = found else { panic!("expected a point for {part:?} from {self}") };
        point
    }

    /// The JSON value that the text starts with.
    #[track_caller]
    pub fn json(&self) -> Value {
        let first = serde_json::Deserializer::from_str(&self.text).into_iter().next();
        let Some(Ok(value)) = first else { panic!("expected JSON from {self}") };
        value
    }

    /// The one image.
    #[track_caller]
    pub fn image(&self) -> &Image {
        assert!(self.images.len() == 1, "expected one image from {self}");
        &self.images[0]
    }
}

/// The point in a line such as `button "Send" @e4 (500,210)`.
pub fn point_in(line: &str) -> Option<[i64; 2]> {
    let (_, after_ref) = line.split_once("@e")?;
    after_ref.split(" (").skip(1).find_map(|rest| {
        let (x, y) = rest.split_once(')')?.0.split_once(',')?;
        Some([x.parse().ok()?, y.parse().ok()?])
    })
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = if self.is_error { "failed" } else { "succeeded" };
        let Self { call, elapsed, text, .. } = self;
        write!(f, "{call:.600}, which {outcome} after {elapsed:.0?}:\n{text:.8000}")
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
