//! Our scripts in a frame, and calling them.
//!
//! What is sent as script is fixed at build time. Selectors and values travel as arguments.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Page;
use crate::link::parse;
use crate::{items, text};

/// Each after those whose constants it needs while it loads.
const MODULES: [&str; 9] = [
    include_str!("../../js/dom.js"),
    include_str!("../../js/meaning.js"),
    include_str!("../../js/tree.js"),
    include_str!("../../js/find.js"),
    include_str!("../../js/aim.js"),
    include_str!("../../js/form.js"),
    include_str!("../../js/read.js"),
    include_str!("../../js/storage.js"),
    include_str!("../../js/main.js"),
];

/// The modules in one scope. So an import must fit on a line, and no two may share a name.
static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES.iter().flat_map(|module| module.lines()).map(str::trim_start);
    let code = lines
        .filter(|line| !["import ", "//", "/**", "* ", "*/"].iter().any(|s| line.starts_with(s)));
    let code: Vec<_> = code.map(|line| line.trim_start_matches("export ")).collect();
    format!("(() => {{'use strict';\n{}\nreturn library;}})()", code.join("\n"))
});

/// How many custom elements one reading asks about.
const MOST_HOSTS: usize = 200;

/// Our scripts in one document of one frame.
pub(crate) struct World {
    /// No other world has it.
    pub serial: u64,
    pub frame: String,
    pub session: String,
    /// Its address when it was made, and its origin, which `about:blank` inherits.
    addresses: [String; 2],
    /// The `<iframe>` that it is in.
    pub owner: Option<Element>,
    context: Value,
    library: Value,
}

#[derive(Clone)]
pub(crate) struct Element {
    pub world: Arc<World>,
    pub number: u64,
}

impl Element {
    pub fn key(&self) -> (u64, u64) {
        (self.world.serial, self.number)
    }

    /// The `<iframe>`s that it is in, innermost first.
    pub fn owners(&self) -> impl Iterator<Item = &Element> {
        std::iter::successors(self.world.owner.as_ref(), |owner| owner.world.owner.as_ref())
    }

    /// Another element of the same document, by the number in `value`.
    pub fn sibling(&self, value: &Value) -> Self {
        self.world.element(value)
    }
}

impl World {
    pub fn element(self: &Arc<Self>, number: &Value) -> Element {
        Element { world: self.clone(), number: number.as_u64().unwrap_or_default() }
    }
}

#[derive(Deserialize)]
struct Outcome<T> {
    value: Option<T>,
    refusal: Option<String>,
    #[serde(default)]
    why: String,
    #[serde(default)]
    about: Vec<String>,
}

/// The object in the answer to a script of ours.
fn returned(mut answer: Value) -> Result<Value> {
    match answer.get("exceptionDetails") {
        Some(details) => {
            let what = quote_start(text(&details["exception"]["description"]), 300);
            Err(Error::unsupported(format!("This page cannot be read: {what}.")))
        }
        None => Ok(answer["result"].take()),
    }
}

impl Page<'_> {
    fn known_world(&self, is_it: impl Fn(&World) -> bool) -> Result<Option<Arc<World>>> {
        self.tab(|tab| tab.worlds.values().find(|world| is_it(world)).cloned())
    }

    fn new_world(&self, frame: &str, session: &str, owner: Option<Element>) -> Result<Arc<World>> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let isolated = json!({"frameId": frame, "worldName": "deskrein"});
        let context =
            self.call_in(session, "Page.createIsolatedWorld", isolated)?["executionContextId"]
                .take();
        let script = json!({"expression": *LIBRARY, "contextId": context});
        let library =
            returned(self.call_in(session, "Runtime.evaluate", script)?)?["objectId"].take();
        let (serial, frame, session) =
            (SERIALS.fetch_add(1, Ordering::Relaxed), frame.to_owned(), session.to_owned());
        let mut world = World {
            serial,
            frame,
            session,
            addresses: Default::default(),
            owner,
            context,
            library,
        };
        let address: Value = self.invoke(&world, "address", json!([]))?;
        world.addresses = ["url", "origin"].map(|key| text(&address[key]).to_owned());
        self.tab(|tab| {
            tab.frames.insert(world.frame.clone());
            tab.worlds.entry(world.frame.clone()).or_insert_with(|| Arc::new(world)).clone()
        })
    }

    fn permitted(&self, world: Arc<World>) -> Result<Arc<World>> {
        let [url, origin] = &world.addresses;
        self.visit.check_address(url)?;
        if origin.starts_with("http") {
            self.visit.check_address(origin)?;
        }
        Ok(world)
    }

    /// The world of the main frame.
    pub fn top(&self) -> Result<Arc<World>> {
        let known = self.known_world(|world| world.owner.is_none())?;
        self.permitted(known.map_or_else(|| self.new_world(&self.target, &self.session, None), Ok)?)
    }

    /// The world inside the `<iframe>` `owner`.
    pub fn inside(&self, owner: &Element) -> Result<Arc<World>> {
        if let Some(world) =
            self.known_world(|w| w.owner.as_ref().is_some_and(|o| o.key() == owner.key()))?
        {
            return self.permitted(world);
        }
        let node = self.node(owner, false)?;
        let frame = text(&node["frameId"]);
        let own = self
            .link
            .state()
            .sessions
            .iter()
            .find(|(_, s)| s.target == frame)
            .map(|(id, _)| id.clone());
        let session = own.as_ref().unwrap_or(&owner.world.session);
        self.permitted(self.new_world(frame, session, Some(owner.clone()))?)
    }

    /// Whether `world` is still that of its frame.
    pub fn is_current(&self, world: &World) -> Result<bool> {
        Ok(self.known_world(|known| known.serial == world.serial)?.is_some())
    }

    fn on_library(&self, world: &World, function: &str, arguments: Value) -> Result<Value> {
        let call = json!({
            "objectId": world.library, "functionDeclaration": function, "arguments": arguments,
            "awaitPromise": true,
        });
        let answer = self.call_in(&world.session, "Runtime.callFunctionOn", call);
        if answer.as_ref().is_err_and(|error| error.code == Code::StaleRef) {
            self.tab(|tab| tab.worlds.retain(|_, known| known.serial != world.serial))?;
        }
        returned(answer?)
    }

    /// Calls a function of `js/main.js`. A refusal's message is a clause about "it".
    pub fn invoke<T: DeserializeOwned + Default>(
        &self,
        world: &World,
        name: &str,
        values: Value,
    ) -> Result<T> {
        let function = "function(name, values) { return this.call(name, values) }";
        let answer =
            self.on_library(world, function, json!([{"value": name}, {"value": values}]))?;
        let outcome: Outcome<T> = parse(text(&answer["value"])).map_err(|cause| {
            Error::new(Code::Internal, format!("Cannot read the page's answer: {cause}."))
        })?;
        let code = match outcome.refusal.as_deref() {
            None => return Ok(outcome.value.unwrap_or_default()),
            Some("gone") => {
                return Err(Error::new(Code::StaleRef, "The element is no longer in the page."));
            }
            Some("wait") => Code::ElementNotActionable,
            Some("missing") => Code::ElementNotFound,
            Some("ambiguous") => Code::AmbiguousTarget,
            Some("unsupported") => Code::ActionNotSupported,
            Some(_) => Code::InvalidArgs,
        };
        let about: Vec<_> = outcome.about.iter().map(|text| quote_start(text, 120)).collect();
        let colon = if about.is_empty() { "" } else { ": " };
        Err(Error::new(code, format!("{}{colon}{}", outcome.why, about.join(", "))))
    }

    /// Calls a function with `element` and then `more`.
    pub fn ask(&self, element: &Element, name: &str, more: Value) -> Result<Value> {
        let values = [json!(element.number)].into_iter().chain(items(&more).iter().cloned());
        self.invoke(&element.world, name, values.collect())
    }

    /// Runs `work` again if the document changes under it.
    pub fn steadily<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let mut outcome = work();
        for _ in 0..3 {
            if outcome.as_ref().is_err_and(|error| error.code == Code::StaleRef) {
                outcome = work();
            }
        }
        outcome
    }

    /// Calls a function in the main frame.
    pub fn ask_top(&self, name: &str, values: Value) -> Result<Value> {
        self.steadily(|| self.invoke(&*self.top()?, name, values.clone()))
    }

    /// Sends `method` with the protocol's own handle on `element`.
    pub fn with_handle(&self, element: &Element, method: &str, mut params: Value) -> Result<Value> {
        let function = "function(number) { try { return this.element(number) } catch { } }";
        let handle = self.on_library(
            &element.world,
            function,
            json!([{"value": element.number}]),
        )?["objectId"]
            .take();
        if handle.is_null() {
            return Err(Error::new(Code::StaleRef, "The element is no longer in the page."));
        }
        params["objectId"] = handle.clone();
        let answer = self.call_in(&element.world.session, method, params);
        self.link.post(
            &element.world.session,
            "Runtime.releaseObject",
            json!({"objectId": handle}),
        );
        answer
    }

    /// The protocol's description of `element`.
    pub fn node(&self, element: &Element, pierce: bool) -> Result<Value> {
        Ok(self.with_handle(element, "DOM.describeNode", json!({"depth": 0, "pierce": pierce}))?["node"].take())
    }

    /// Shows our scripts the closed shadow roots of custom elements. True if there were new ones.
    pub fn open_closed_roots(&self, world: &Arc<World>) -> Result<bool> {
        let hosts: Vec<Value> = self.invoke(world, "possibleHosts", json!([MOST_HOSTS]))?;
        let mut opened = false;
        for host in &hosts {
            let node = match self.node(&world.element(host), true) {
                Err(error) if error.code == Code::StaleRef => continue,
                other => other?,
            };
            for root in
                items(&node["shadowRoots"]).iter().filter(|root| root["shadowRootType"] == "closed")
            {
                let wanted = json!({"backendNodeId": root["backendNodeId"], "executionContextId": world.context});
                let handle = json!({"objectId": self.call_in(&world.session, "DOM.resolveNode", wanted)?["object"]["objectId"]});
                self.on_library(world, "function(root) { this.adopt(root) }", json!([handle]))?;
                self.link.post(&world.session, "Runtime.releaseObject", handle);
                opened = true;
            }
        }
        Ok(opened)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A second function of the same name would silently replace the first.
    #[test]
    fn no_two_modules_share_a_name() {
        let declared = |line: &'static str| {
            let line = line.trim_start_matches("export ").trim_start_matches("async ");
            let kinds = ["function ", "function* ", "const ", "let ", "class "];
            kinds.iter().find_map(|kind| line.strip_prefix(kind))?.split([' ', '(', ';']).next()
        };
        let mut names = std::collections::HashSet::new();
        for name in MODULES.iter().flat_map(|module| module.lines()).filter_map(declared) {
            assert!(names.insert(name), "{name} is declared twice");
        }
        assert!(names.contains("library"));
    }
}
