//! From a request at the door to its answer: routes, credentials and their challenges.

use std::net::IpAddr;
use std::sync::Arc;

use hyper::body::{Body as _, Incoming};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use serde_json::json;

use crate::attempts::Attempts;
use crate::door::{Door, Visitor};
use crate::listen::Connection;
use crate::oauth::{self, OAuth};
use crate::wire::{self, Refusal, Response, With, header, problem};
use crate::{Endpoint, Identity, Scopes, Settings};

/// A request whose sender is known.
pub struct Request {
    /// Its method.
    pub method: Method,
    /// One of the endpoint's paths.
    pub path: &'static str,
    /// Its headers.
    pub headers: HeaderMap,
    /// All of its body.
    pub body: Vec<u8>,
    /// Who sent it.
    pub identity: Identity,
    /// What its credential allows.
    pub scopes: Scopes,
    /// What a proxy puts before our paths; usually empty.
    pub prefix: String,
    query: String,
    base: String,
}

impl Request {
    /// A parameter of the URL.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut all = url::form_urlencoded::parse(self.query.as_bytes());
        all.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// Lets work that needs `needed` pass, or gives the challenge that makes a client ask for more.
    pub fn require(&self, needed: Scopes) -> Result<(), Refusal> {
        if self.scopes.allow(needed) {
            return Ok(());
        }
        let why = format!("This call needs the scope: {needed}. Sign in again to get it.");
        // With those it has, since some clients ask for exactly what is named here.
        let challenge = format!(
            "Bearer error=\"insufficient_scope\", {}, error_description=\"{why}\"",
            oauth::directions(&self.base, self.path, self.scopes | needed)
        );
        let response = problem(StatusCode::FORBIDDEN, "insufficient_scope", &why);
        Err(response.with("www-authenticate", &challenge).into())
    }
}

pub struct Front<E> {
    pub settings: Arc<Settings>,
    pub wildcard: bool,
    pub failures: Arc<Attempts>,
    pub oauth: Option<Arc<OAuth>>,
    pub endpoint: E,
}

impl<E: Endpoint> Front<E> {
    pub async fn answer(&self, request: hyper::Request<Incoming>, on: &Connection) -> Response {
        let (parts, mut body) = request.into_parts();
        let door = Door { settings: &self.settings, wildcard: self.wildcard };
        let path = self.own_path(parts.uri.path());
        let mut response = match door.admit(on.peer, &parts.headers, path == oauth::CONSENT) {
            Ok(visitor) => {
                let routed = self.route(path, &parts, &mut body, &visitor, on).await;
                with_cors(routed.unwrap_or_else(|refusal| *refusal), &parts, &visitor)
            }
            Err(refusal) => *refusal,
        };
        if self.settings.debug {
            let path = deskrein_core::text::quote_start(path, 80);
            crate::log(format!("{} {} {path} {}", on.peer, parts.method, response.status()));
        }
        if !body.is_end_stream() && response.status().is_client_error() {
            response = response.with("connection", "close");
        }
        response
    }

    fn prefix(&self) -> &str {
        self.settings.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    /// `path` without the public URL's own, which a proxy may or may not have taken off.
    fn own_path<'a>(&self, path: &'a str) -> &'a str {
        let path = path.trim_end_matches('/');
        path.strip_prefix(self.prefix()).filter(|rest| rest.starts_with('/')).unwrap_or(path)
    }

    async fn route(
        &self,
        path: &str,
        parts: &Parts,
        body: &mut Incoming,
        visitor: &Visitor,
        connection: &Connection,
    ) -> Result<Response, Refusal> {
        if parts.method == Method::OPTIONS {
            return Ok(wire::empty(StatusCode::OK));
        }
        if path == "/health" {
            return Ok(wire::json(StatusCode::OK, &json!({"status": "ok"})));
        }
        if let Some(oauth) = &self.oauth
            && let Some(response) = oauth.answer(path, parts, body, visitor, connection).await?
        {
            return Ok(response);
        }
        let Some(path) = E::PATHS.iter().copied().find(|own| *own == path) else {
            let why = format!("Nothing is here. The endpoint is {}{}.", visitor.base, E::PATHS[0]);
            return Ok(problem(StatusCode::NOT_FOUND, "not_found", &why));
        };
        let (identity, scopes) = self.identify(path, &parts.headers, visitor)?;
        let request = Request {
            method: parts.method.clone(),
            path,
            headers: parts.headers.clone(),
            body: wire::read(body, self.settings.max_body_bytes).await?,
            identity,
            scopes,
            prefix: self.prefix().to_owned(),
            query: parts.uri.query().unwrap_or_default().to_owned(),
            base: visitor.base.clone(),
        };
        let busy = connection.busy();
        let mut response = self.endpoint.answer(request).await;
        response.body_mut().busy = Some(busy);
        Ok(response)
    }

    fn identify(
        &self,
        path: &str,
        headers: &HeaderMap,
        visitor: &Visitor,
    ) -> Result<(Identity, Scopes), Refusal> {
        let full = |id: &str, name: &str| {
            Ok((Identity { id: id.into(), name: name.into(), oauth: false }, Scopes::ALL))
        };
        if !self.settings.needs_credential() {
            return full("http:open", "An HTTP client");
        }
        let credential = header(headers, "authorization").and_then(|value| value.split_once(' '));
        let bearer = credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let bearer = bearer.map(|(_, token)| token.trim());
        if let Some(token) = bearer {
            if self.is_key(token, visitor.address)? {
                return full("http:key", "An HTTP client with your key");
            }
            if let Some(found) = self.oauth.as_ref().and_then(|o| o.holder(token, &visitor.base)) {
                return Ok(found);
            }
        }
        let (code, why) = match bearer {
            Some(_) => ("invalid_token", "The key or token is wrong, expired or revoked."),
            None => ("unauthorized", "Send the key or a token as Authorization: Bearer."),
        };
        let mut challenge = "Bearer realm=\"deskrein\"".to_owned();
        if bearer.is_some() {
            challenge += &format!(", error=\"{code}\", error_description=\"{why}\"");
        }
        if self.oauth.is_some() {
            challenge += &format!(", {}", oauth::directions(&visitor.base, path, Scopes::ALL));
        }
        Err(problem(StatusCode::UNAUTHORIZED, code, why)
            .with("www-authenticate", &challenge)
            .into())
    }

    /// An expired token is no failed attempt: its client needs the 401, to refresh it.
    fn is_key(&self, bearer: &str, from: IpAddr) -> Result<bool, Refusal> {
        let is_token = |text: &str| text.starts_with(oauth::ACCESS_PREFIX);
        match &self.settings.key {
            Some(key) if !is_token(bearer) || is_token(key.reveal()) => {
                Ok(self.failures.prove(from, bearer, key)?)
            }
            _ => Ok(false),
        }
    }
}

fn with_cors(response: Response, request: &Parts, visitor: &Visitor) -> Response {
    let Some(origin) = &visitor.cors else { return response };
    let response = response.with("access-control-allow-origin", origin).with("vary", "origin");
    if request.method != Method::OPTIONS {
        let exposed = "mcp-session-id, www-authenticate, retry-after";
        return response.with("access-control-expose-headers", exposed);
    }
    let asked = header(&request.headers, "access-control-request-headers").unwrap_or_default();
    response
        .with("access-control-allow-methods", "GET, POST, DELETE, OPTIONS")
        .with("access-control-allow-headers", asked)
        .with("access-control-max-age", "600")
}
