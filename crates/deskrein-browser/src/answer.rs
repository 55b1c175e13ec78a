//! What a call gives back, and keeping that within a result's size.

use deskrein_core::{Delivery, Result};
use deskrein_imaging::Picture;
use serde_json::Value;

use crate::{Visit, start};

/// The bytes of JSON in a result, unless the caller asks for more: with the notes, about 10,000 tokens.
pub(crate) const ROOM: usize = 26_000;

/// The outcome of a call.
#[derive(Default)]
pub struct Answer {
    /// For programs.
    pub json: Option<Value>,
    /// Lines for the model. The page's text in them is quoted.
    pub lines: Vec<String>,
    /// A screenshot.
    pub picture: Option<Picture>,
    /// How far an action got; `None` for a reading.
    pub delivery: Option<Delivery>,
}

impl Answer {
    /// `json`, whatever its size.
    pub(crate) fn whole(json: Value) -> Self {
        Self { json: Some(json), ..Self::default() }
    }

    /// `json` within `room` bytes. If it had to be cut, `hint` says how to get the rest.
    pub(crate) fn within(json: Value, room: usize, hint: &str) -> Self {
        if size(&json) <= room {
            return Self::whole(json);
        }
        let mut most = room;
        let fitting = loop {
            let cut = shortened(&json, most);
            if size(&cut) <= room || most == 0 {
                break cut;
            }
            most = most * 3 / 4;
        };
        Self::whole(fitting).note(format!("[truncated: long texts and lists are cut at …. {hint}]"))
    }

    pub(crate) fn note(mut self, line: impl Into<String>) -> Self {
        self.lines.push(line.into());
        self
    }

    pub(crate) fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery: Some(delivery), ..self }
    }
}

pub(crate) fn size(json: &Value) -> usize {
    json.to_string().len()
}

/// `json` with no text over `most` characters, and with lists cut in step.
fn shortened(json: &Value, most: usize) -> Value {
    let count = most / 4;
    let more =
        |length: usize| (length > count).then(|| Value::from(format!("… {} more", length - count)));
    match json {
        Value::String(text) => start(text, most.max(80)).into(),
        Value::Array(all) => all
            .iter()
            .take(count)
            .map(|item| shortened(item, most))
            .chain(more(all.len()))
            .collect(),
        Value::Object(all) => {
            let kept =
                all.iter().take(count).map(|(key, item)| (start(key, 200), shortened(item, most)));
            kept.chain(more(all.len()).map(|rest| ("…".to_owned(), rest))).collect()
        }
        other => other.clone(),
    }
}

/// The part of `text` from character `offset`: at most `length` characters and, as JSON, `room`
/// bytes. With it, where the next part starts.
pub(crate) fn part(
    text: &str,
    offset: usize,
    length: usize,
    room: usize,
) -> (String, Option<usize>) {
    let (mut kept, mut bytes) = (String::new(), 0);
    for (index, character) in text.chars().skip(offset).enumerate() {
        bytes += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            other => other.len_utf8(),
        };
        if index == length || bytes > room {
            return (kept, Some(offset + index));
        }
        kept.push(character);
    }
    (kept, None)
}

/// The last `limit` of `all` that fit in a result, with a note on those left out.
pub(crate) fn newest(mut all: Vec<Value>, limit: usize) -> Answer {
    let mut bytes = 0;
    let fits = |item: &&Value| {
        bytes += size(item) + 1;
        bytes <= ROOM
    };
    let older = all.len() - all.iter().rev().take(limit).take_while(fits).count();
    let answer = Answer::whole(all.split_off(older).into());
    match older {
        0 => answer,
        _ => answer.note(format!("[truncated: {older} older ones. Filter, or raise limit]")),
    }
}

impl Visit<'_> {
    /// Runs `work`, and adds what has happened beside it: popups, downloads, refused addresses.
    pub fn report(&self, work: impl FnOnce(&Self) -> Result<Answer>) -> Result<Answer> {
        let mut outcome = work(self);
        let link = self.browser.connector.current();
        let news = link.map(|link| link.state().take_news(&self.sites)).unwrap_or_default();
        let secrets = self.browser.secrets.lock();
        let news = news.iter().map(|line| secrets.hidden_in(line));
        match &mut outcome {
            Ok(answer) => answer.lines.extend(news),
            Err(error) => news.for_each(|line| error.message += &format!("\n{line}")),
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn parts_fit_and_add_up(text in "(?s).{0,80}", length in 1usize..30, room in 6usize..40) {
            let (mut whole, mut next) = (String::new(), Some(0));
            while let Some(offset) = next {
                let (piece, after) = part(&text, offset, length, room);
                prop_assert!(size(&piece.as_str().into()) <= room + 2);
                whole += &piece;
                next = after;
            }
            prop_assert_eq!(whole, text);
        }

        #[test]
        fn any_value_is_brought_within_its_room(count in 0usize..60, length in 0usize..300) {
            let json = json!({"rows": vec![json!({"cells": vec!["é".repeat(length); count / 8]}); count]});
            let answer = Answer::within(json.clone(), 2000, "");
            prop_assert!(size(answer.json.as_ref().unwrap()) <= 2000);
            prop_assert_eq!(answer.lines.is_empty(), answer.json == Some(json));
        }
    }
}
