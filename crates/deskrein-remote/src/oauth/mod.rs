//! An OAuth 2.1 authorization server with one user, the machine's owner.
//!
//! Anyone may register a client, which gives it nothing. A grant needs the owner: the key on the
//! consent page, or Allow at the desktop.

mod authorize;
mod client;
mod page;
mod store;
mod token;

use std::sync::Arc;

pub(crate) use client::is_redirect;
use deskrein_core::Cancel;
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
pub use store::{Grant, Store};
use tokio::sync::Semaphore;
use url::Url;

use crate::attempts::Attempts;
use crate::door::Visitor;
use crate::listen::Connection;
use crate::wire::{self, Refusal, Response, problem};
use crate::{Identity, Machine, Scopes, Settings, secrets};

pub(crate) const ACCESS_PREFIX: &str = "dra_";
pub(crate) const CONSENT: &str = "/oauth/consent";
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";

/// The paths, under the server's URL, by which a client may name it as a resource.
const RESOURCES: [&str; 4] = ["/mcp", "/mcp/", "/sse", "/sse/"];
const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
const LARGEST_BODY: usize = 16 << 10;
/// How many registrations and fetches one address may cause in ten minutes.
const ERRANDS: usize = 30;
/// How many prompts that were not allowed everyone together may cause in ten minutes.
const PROMPTS: usize = 3;
/// How many requests may have a thread at once, so that strangers cannot take those of tools.
const WORKERS: usize = 16;

pub(crate) struct OAuth {
    settings: Arc<Settings>,
    store: Store,
    machine: Box<dyn Machine>,
    failures: Arc<Attempts>,
    errands: Attempts,
    prompts: Attempts,
    /// Held while a prompt is open.
    asking: Mutex<()>,
    workers: Arc<Semaphore>,
    codes: Mutex<Vec<token::Code>>,
    /// Keeps strangers from finding a request whose match code is that of the owner's.
    salt: String,
}

/// A request to one of OAuth's endpoints.
struct Visit {
    visitor: Visitor,
    headers: HeaderMap,
    /// The body of a POST, or the query of a GET.
    content: Vec<u8>,
    cancel: Cancel,
}

type Handler = fn(&OAuth, &Visit) -> Result<Response, Refusal>;

impl OAuth {
    pub fn new(
        settings: Arc<Settings>,
        store: Store,
        failures: Arc<Attempts>,
        machine: impl Machine,
    ) -> Self {
        Self {
            settings,
            store,
            machine: Box::new(machine),
            failures,
            errands: Attempts::new(ERRANDS),
            prompts: Attempts::new(PROMPTS),
            asking: Mutex::default(),
            workers: Arc::new(Semaphore::new(WORKERS)),
            codes: Mutex::default(),
            salt: secrets::random(),
        }
    }

    /// The answer, if `path` is one of OAuth's.
    pub async fn answer(
        self: &Arc<Self>,
        path: &str,
        parts: &Parts,
        body: &mut Incoming,
        visitor: &Visitor,
        connection: &Connection,
    ) -> Result<Option<Response>, Refusal> {
        let (method, handler): (Method, Handler) = match path {
            "/oauth/authorize" => (Method::GET, Self::authorize),
            CONSENT => (Method::POST, Self::consent),
            "/oauth/token" => (Method::POST, Self::token),
            "/oauth/revoke" => (Method::POST, Self::revoke),
            "/oauth/register" => (Method::POST, Self::register),
            _ => return Ok(metadata(parts.uri.path(), &visitor.base)),
        };
        if parts.method != method {
            return Ok(Some(wire::wrong_method(method.as_str())));
        }
        let content = match method {
            Method::GET => parts.uri.query().unwrap_or_default().into(),
            _ => wire::read(body, LARGEST_BODY).await?,
        };
        let (visitor, headers) = (visitor.clone(), parts.headers.clone());
        let visit = Visit { visitor, headers, content, cancel: Cancel::default() };
        let worker = self.workers.clone().acquire_owned().await;
        let (this, _busy) = (self.clone(), connection.busy());
        let _cancels_if_dropped = Leaving(visit.cancel.clone());
        let done = tokio::task::spawn_blocking(move || (handler(&this, &visit), worker).0).await;
        done.unwrap_or_else(|_| Ok(wire::empty(StatusCode::INTERNAL_SERVER_ERROR))).map(Some)
    }

    /// Whose access token this is and what it allows, if it is good for the server at `base`.
    pub fn holder(&self, token: &str, base: &str) -> Option<(Identity, Scopes)> {
        let (hash, now) = (secrets::hash(token), store::now());
        let book = self.store.read().inspect_err(|error| crate::log(error)).ok()?;
        book.grants.iter().filter(|grant| grant.audience == base).find_map(|grant| {
            let access = grant.access.iter().find(|it| it.hash == hash && now < it.expires)?;
            Some((grant.identity(), access.scopes))
        })
    }
}

struct Leaving(Cancel);

impl Drop for Leaving {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// The part of a challenge that says where to sign in for the endpoint at `path`, and for what.
pub(crate) fn directions(base: &str, path: &str, scopes: Scopes) -> String {
    let path = if path == "/mcp" { path } else { "/sse" };
    format!("scope=\"{scopes}\", resource_metadata=\"{base}{RESOURCE_METADATA}{path}\"")
}

/// The well-known name stands before or after the public URL's own path, as clients differ.
fn metadata(path: &str, base: &str) -> Option<Response> {
    let document = if let Some((_, rest)) = path.split_once(RESOURCE_METADATA) {
        let endpoint = RESOURCES.into_iter().find(|endpoint| rest.ends_with(endpoint));
        json!({
            "resource": format!("{base}{}", endpoint.unwrap_or_default()),
            "resource_name": "deskrein",
            "authorization_servers": [base],
            "scopes_supported": Scopes::ALL.names(),
            "bearer_methods_supported": ["header"],
        })
    } else if path.contains(SERVER_METADATA) {
        json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/oauth/authorize"),
            "token_endpoint": format!("{base}/oauth/token"),
            "registration_endpoint": format!("{base}/oauth/register"),
            "revocation_endpoint": format!("{base}/oauth/revoke"),
            "scopes_supported": Scopes::ALL.names(),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "client_id_metadata_document_supported": true,
            "authorization_response_iss_parameter_supported": true,
        })
    } else {
        return None;
    };
    Some(wire::json(StatusCode::OK, &document))
}

/// Whether `resource` names the server at `base`, and no other on the same host.
fn is_resource(resource: &str, base: &str) -> bool {
    let url = Url::parse(resource).ok();
    let path = url.as_ref().and_then(|url| url.as_str().strip_prefix(base));
    path.is_some_and(|path| matches!(path, "" | "/") || RESOURCES.contains(&path))
}

fn bad(code: &str, description: &str) -> Refusal {
    problem(StatusCode::BAD_REQUEST, code, description).into()
}

/// The cause names paths of this machine, so it goes to the log alone.
fn broken(error: deskrein_core::Error) -> Refusal {
    crate::log(error);
    let description = "The server cannot keep its grants. Its log says why.";
    problem(StatusCode::INTERNAL_SERVER_ERROR, "server_error", description).into()
}

/// The parameters of a query or form.
struct Form(Vec<(String, String)>);

impl Form {
    /// An empty parameter counts as absent, and one that stands twice is an error.
    fn parse(content: &[u8]) -> Result<Self, &'static str> {
        let mut form = Self(Vec::new());
        for (name, value) in url::form_urlencoded::parse(content).into_owned().take(64) {
            if form.get(&name).is_some_and(|earlier| earlier != value) {
                return Err("A parameter is given twice.");
            }
            form.0.extend((!value.is_empty()).then_some((name, value)));
        }
        Ok(form)
    }

    /// A form, or a JSON object, which clients of the older servers send.
    fn posted(visit: &Visit) -> Result<Self, Refusal> {
        if !wire::is_json(&visit.headers) {
            return Self::parse(&visit.content).map_err(|why| bad("invalid_request", why));
        }
        let object: Map<String, Value> = serde_json::from_slice(&visit.content)
            .map_err(|_| bad("invalid_request", "The body is no JSON object."))?;
        let text = |(name, value): (String, Value)| Some((name, value.as_str()?.to_owned()));
        Ok(Self(object.into_iter().filter_map(text).filter(|(_, v)| !v.is_empty()).collect()))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| bad("invalid_request", &format!("{name} is missing.")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_server_is_the_resource() {
        let base = "https://pc.example";
        for ours in ["https://pc.example", "HTTPS://PC.example:443/mcp", "https://pc.example/mcp/"]
        {
            assert!(is_resource(ours, base), "{ours}");
        }
        for tail in [".test/mcp", ":8443/mcp", "/other/mcp", "/mcp#a", "/mcpx", "@a.test/mcp"] {
            assert!(!is_resource(&format!("{base}{tail}"), base), "{tail}");
        }
    }
}
