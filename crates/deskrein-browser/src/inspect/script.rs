//! Running the caller's own script in the page's own world.

use std::time::Duration;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::{Value, json};

use crate::answer::ROOM;
use crate::link::parse;
use crate::page::Page;
use crate::{Answer, Visit, text};

const PATIENCE: Duration = Duration::from_secs(30);
/// A page that does not answer within this is taken to be stuck in the script.
const PROBE_PATIENCE: Duration = Duration::from_millis(500);
const GROUP: &str = "deskrein-script";

/// The ways to read `script`, to be tried until one compiles. Each keeps its variables to itself.
fn readings(script: &str) -> Vec<String> {
    let script = script.trim();
    let is_value =
        ["function", "async function", "{"].iter().any(|start| script.starts_with(start));
    let value = is_value.then(|| format!("({}\n)", script.trim_end_matches(';')));
    value
        .into_iter()
        .chain([format!("{{{script}\n}}"), format!("async (arg) => {{{script}\n}}")])
        .collect()
}

fn thrown(answer: &Value) -> Option<&str> {
    let exception = &answer.get("exceptionDetails")?["exception"];
    Some(
        exception["description"]
            .as_str()
            .or(exception["value"].as_str())
            .unwrap_or("a value that is no error"),
    )
}

impl Page<'_> {
    fn run_script(&self, script: &str, argument: Value) -> Result<Value> {
        let mut complaint = String::new();
        let mut compiled = None;
        for reading in readings(script) {
            // A fault found by compiling alone leaves the page untouched.
            let trial = format!("if (0) {reading}");
            match thrown(&self.call(
                "Runtime.evaluate",
                json!({"expression": trial, "replMode": true, "objectGroup": GROUP}),
            )?) {
                Some(why) => complaint = why.to_owned(),
                None => {
                    compiled = Some(reading);
                    break;
                }
            }
        }
        let reading = compiled.ok_or_else(|| {
            Error::invalid(format!(
                "The script does not compile: {}.",
                quote_start(&complaint, 300)
            ))
        })?;
        self.visit.commit()?;
        let run = json!({"expression": reading, "replMode": true, "userGesture": true, "objectGroup": GROUP});
        let mut answer = self.call("Runtime.evaluate", run)?;
        let is_object = thrown(&answer).is_none()
            && answer["result"]["objectId"].is_string()
            && answer["result"]["type"] != "symbol";
        if is_object {
            let module = include_str!("../../js/result.js");
            let function = module.split_once("export ").map_or(module, |(_, function)| function);
            let finish = json!({
                "objectId": answer["result"]["objectId"], "functionDeclaration": function,
                "arguments": [{"value": argument}], "awaitPromise": true, "userGesture": true, "objectGroup": GROUP,
            });
            answer = self.call("Runtime.callFunctionOn", finish)?;
        }
        if let Some(what) = thrown(&answer) {
            let what = self.visit.browser.secrets.lock().hidden_in(what);
            return Err(Error::new(
                Code::ActionFailed,
                format!("The script threw {}.", quote_start(&what, 1500)),
            ));
        }
        let result = &mut answer["result"];
        Ok(match result.get_mut("value") {
            Some(json) if is_object => parse(text(json)).unwrap_or_default(),
            Some(value) => value.take(),
            None => result["description"].take(),
        })
    }

    /// Ends a script that keeps the page from answering.
    fn unstick(&self) -> bool {
        let probe = self.link.send(&self.session, "Runtime.evaluate", json!({"expression": "0"}));
        let (until, go_on) =
            (std::time::Instant::now() + PROBE_PATIENCE, deskrein_core::Cancel::default());
        let is_stuck = matches!(self.link.wait(until, &go_on, |state| probe.take(state)), Ok(None));
        if is_stuck {
            self.link.post(&self.session, "Runtime.terminateExecution", json!({}));
        }
        is_stuck
    }
}

impl Visit<'_> {
    /// Runs an expression, statements or a function, which is given `argument`.
    pub fn evaluate(&self, id: Option<u64>, script: &str, argument: Value) -> Result<Answer> {
        let page = self.page(id)?;
        // Only this world can tell for certain which site the script would run in.
        page.steadily(|| page.top())?;
        page.allow(PATIENCE);
        let outcome = page.run_script(script, argument);
        page.link.post(&page.session, "Runtime.releaseObjectGroup", json!({"objectGroup": GROUP}));
        let mut value = outcome.map_err(|error| match error.code {
            Code::Timeout | Code::Cancelled
                if page.tab(|tab| !tab.is_leaving()).unwrap_or(false) =>
            {
                let fate =
                    if page.unstick() { "It was stopped" } else { "What it awaits may still come" };
                Error::new(error.code, format!("The script has not finished. {fate}."))
            }
            Code::StaleRef => Error::new(
                Code::ActionFailed,
                "The page went elsewhere before the script had finished.",
            ),
            _ => error,
        })?;
        self.browser.secrets.lock().hide(&mut value);
        Ok(Answer::within(value, ROOM, "Return less").delivered(Delivery::Unverified))
    }
}
