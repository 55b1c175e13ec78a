//! The three kinds of client: the preset one, those that registered, and those whose id is the URL
//! of their own description.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{AUTH_METHODS, Form, OAuth, Visit, bad, broken, store};
use crate::door::is_loopback;
use crate::wire::{self, Refusal, Response, With, header, problem};
use crate::{log, secrets};

/// Schemes that a browser would run or open itself, and not hand to an app.
const UNSAFE_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"];
const MOST_REDIRECTS: usize = 10;
const LONGEST_URL: usize = 1000;
const LONGEST_NAME: usize = 50;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    pub name: String,
    redirect_uris: Vec<String>,
    secret_hash: Option<String>,
}

/// Whether a code may ever be sent to `uri`: HTTPS, loopback, or an app's own scheme.
pub(crate) fn is_redirect(uri: &str) -> bool {
    let plain = uri.len() <= LONGEST_URL && uri.bytes().all(|byte| byte.is_ascii_graphic());
    Url::parse(uri).is_ok_and(|url| {
        let scheme = match url.scheme() {
            "http" => is_loopback(&url),
            other => !UNSAFE_SCHEMES.contains(&other),
        };
        let anonymous = url.username().is_empty() && url.password().is_none();
        plain && scheme && anonymous && url.fragment().is_none()
    })
}

/// Equal, but for the port on loopback, which a native app learns only when it runs (RFC 8252).
fn is_same_redirect(registered: &str, given: &str) -> bool {
    let portless = |uri: &str| {
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "http" && is_loopback(url))?;
        let rest = uri.strip_prefix("http://")?.strip_prefix(url.host_str()?)?;
        let port =
            rest.strip_prefix(':').map(|r| r.trim_start_matches(|c: char| c.is_ascii_digit()));
        Some(format!("{}{}", url.host_str()?, port.unwrap_or(rest)))
    };
    registered == given || portless(given).is_some_and(|given| portless(registered) == Some(given))
}

/// The URL of a client's own description, if that is what `id` is.
pub(super) fn document_url(id: &str) -> Option<Url> {
    let url = Url::parse(id).ok().filter(|url| url.scheme() == "https" && url.path() != "/")?;
    (url.as_str() == id && is_redirect(id)).then_some(url)
}

impl Client {
    /// From what a client says of itself. The error is an OAuth code and its description.
    fn described(id: String, metadata: &Value) -> Result<Self, (&'static str, &'static str)> {
        let uri = |uri: &Value| uri.as_str().filter(|uri| is_redirect(uri)).map(str::to_owned);
        let uris = metadata["redirect_uris"].as_array();
        let uris = uris.filter(|uris| (1..=MOST_REDIRECTS).contains(&uris.len()));
        let redirect_uris = uris.and_then(|uris| uris.iter().map(uri).collect()).ok_or((
            "invalid_redirect_uri",
            "redirect_uris must list 1 to 10 URIs with no fragment: https, http on loopback, or \
             an app's own scheme.",
        ))?;
        // The name stands in prompts and lists, where it must not pass for words of ours.
        let harmless = |c: &char| c.is_alphanumeric() || " .-_+&'/".contains(*c);
        let name = metadata["client_name"].as_str().unwrap_or_default().chars().filter(harmless);
        let name = name.take(LONGEST_NAME).collect::<String>().trim().to_owned();
        let name = if name.is_empty() { "An unnamed app".into() } else { name };
        Ok(Self { id, name, redirect_uris, secret_hash: None })
    }

    /// Where its code goes, if it may go to `given`.
    pub fn redirect<'a>(&'a self, given: Option<&'a str>) -> Option<&'a str> {
        match (given, &self.redirect_uris[..]) {
            (None, [only]) => Some(only),
            _ => given.filter(|given| {
                is_redirect(given) && self.redirect_uris.iter().any(|r| is_same_redirect(r, given))
            }),
        }
    }
}

impl OAuth {
    /// The client with this id, which asks to be sent to `redirect`. The error is for a person.
    pub(super) fn client(
        &self,
        id: &str,
        redirect: Option<&str>,
        visit: &Visit,
    ) -> Result<Client, String> {
        if self.settings.client_id.as_deref() == Some(id) {
            let local = |uri: &&str| Url::parse(uri).is_ok_and(|url| is_loopback(&url));
            let mut redirect_uris = self.settings.redirect_uris.clone();
            redirect_uris.extend(redirect.filter(local).map(str::to_owned));
            return Ok(Client { id: id.into(), name: id.into(), redirect_uris, secret_hash: None });
        }
        if document_url(id).is_some() {
            return self.fetch_client(id, visit);
        }
        let book = self.store.read().inspect_err(|error| log(error)).unwrap_or_default();
        let found = book.clients.iter().find(|client| client.id == id).cloned();
        found.ok_or_else(|| "The app is not registered here. Remove it and add it again.".into())
    }

    fn fetch_client(&self, url: &str, visit: &Visit) -> Result<Client, String> {
        let refused = |_| "There were too many requests from your address. Try again later.";
        self.errands.count(visit.visitor.address).map_err(refused)?;
        // Why a fetch failed would tell a stranger about this machine's network.
        let bytes = self.machine.fetch(url, &visit.cancel).map_err(|error| {
            log(format!("cannot fetch an OAuth client's description: {error}"));
            "The app's description cannot be fetched. The server's log says why."
        })?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let document: Value = serde_json::from_slice(bytes).unwrap_or_default();
        if document["client_id"] != url {
            return Err("The app's description is not JSON with this client_id.".into());
        }
        let method = document["token_endpoint_auth_method"].as_str().unwrap_or("none");
        let others = document["token_endpoint_auth_methods_supported"].as_array();
        if method != "none" && !others.is_some_and(|methods| methods.contains(&json!("none"))) {
            return Err("The app's description must allow token_endpoint_auth_method none.".into());
        }
        Client::described(url.to_owned(), &document).map_err(|(_, why)| why.into())
    }

    /// Dynamic registration (RFC 7591).
    pub(super) fn register(&self, visit: &Visit) -> Result<Response, Refusal> {
        let metadata: Value = serde_json::from_slice(&visit.content)
            .map_err(|_| bad("invalid_client_metadata", "The body is not JSON."))?;
        let mut client = Client::described(format!("drc_{}", secrets::random()), &metadata)
            .map_err(|(code, why)| bad(code, why))?;
        let method = metadata["token_endpoint_auth_method"].as_str().unwrap_or(AUTH_METHODS[1]);
        if !AUTH_METHODS.contains(&method) {
            let why = format!("token_endpoint_auth_method must be {}.", AUTH_METHODS.join(" or "));
            return Err(bad("invalid_client_metadata", &why));
        }
        self.errands.count(visit.visitor.address)?;
        let mut answer = json!({
            "client_id": client.id,
            "client_id_issued_at": store::now().as_second(),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "token_endpoint_auth_method": method,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
        });
        if method != "none" {
            let secret = secrets::random();
            client.secret_hash = Some(secrets::hash(&secret));
            answer["client_secret"] = secret.into();
            answer["client_secret_expires_at"] = 0.into();
        }
        self.store.update(|book| book.clients.push(client)).map_err(broken)?;
        Ok(wire::json(StatusCode::CREATED, &answer))
    }

    /// The id of the client that sent `form`, once it has shown its secret if it has one.
    pub(super) fn authenticate(&self, form: &Form, visit: &Visit) -> Result<String, Refusal> {
        let basic = header(&visit.headers, "authorization").and_then(basic_credentials);
        let posted = || Some((form.get("client_id")?, form.get("client_secret").unwrap_or("")));
        let given = basic.as_ref().map(|(id, secret)| (&**id, &**secret)).or_else(posted);
        let (mut id, mut secret) =
            given.map_or_else(Default::default, |(i, s)| (i.into(), s.into()));
        // The standard has both form-encoded inside Basic, and many clients skip that.
        let preset = self.settings.client_id.as_ref().zip(self.settings.client_secret.as_ref());
        if let Some((preset_id, preset_secret)) = preset.filter(|_| basic.is_some()) {
            decode_unless(&mut id, preset_id);
            decode_unless(&mut secret, preset_secret.reveal());
        }
        let proven = match preset.filter(|(preset_id, _)| **preset_id == id) {
            Some((_, right)) => self.failures.prove(visit.visitor.address, &secret, right)?,
            None if document_url(&id).is_some() => true,
            None => self.store.read().map_err(broken)?.clients.iter().any(|client| {
                let is_right = |hash: &String| secrets::equal(hash, &secrets::hash(&secret));
                client.id == id && client.secret_hash.as_ref().is_none_or(is_right)
            }),
        };
        if proven && form.get("client_id").is_none_or(|posted| posted == id) {
            return Ok(id);
        }
        let why = "The client is unknown, or its secret is wrong.";
        let response = problem(StatusCode::UNAUTHORIZED, "invalid_client", why);
        Err(response.with("www-authenticate", "Basic realm=\"deskrein\"").into())
    }
}

fn basic_credentials(header: &str) -> Option<(String, String)> {
    let (_, encoded) = header.split_once(' ').filter(|(s, _)| s.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(STANDARD.decode(encoded.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(id, secret)| (id.to_owned(), secret.to_owned()))
}

fn decode_unless(text: &mut String, already: &str) {
    if !secrets::equal(text, already) {
        let decoded = url::form_urlencoded::parse(text.as_bytes()).next();
        *text = decoded.map(|(name, _)| name.into_owned()).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn client() -> Client {
        let uris = ["https://app.example/cb", "http://127.0.0.1/cb", "http://localhost:1/cb"];
        Client::described("id".into(), &json!({"redirect_uris": uris})).unwrap()
    }

    #[test]
    fn only_a_loopback_port_may_differ() {
        for same in ["https://app.example/cb", "http://127.0.0.1:5000/cb", "http://localhost/cb"] {
            assert_eq!(client().redirect(Some(same)), Some(same));
        }
        for other in ["https://app.example:444/cb", "https://APP.example/cb", "http://[::1]/cb"] {
            assert_eq!(client().redirect(Some(other)), None);
        }
        assert_eq!(client().redirect(None), None);
    }

    #[test]
    fn a_code_goes_nowhere_that_others_can_read_or_a_browser_would_run() {
        assert!(is_redirect("cursor://app/callback") && is_redirect("com.example.app:/done"));
        for uri in ["http://app.example/", "JavaScript:1", "https://a.example/#x", "/cb", "a b:c"] {
            assert!(!is_redirect(uri), "{uri}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn no_insertion_leads_a_redirect_elsewhere(which in 0..3usize, at in 0..24usize, text in "[:@/.\\\\?#0-9a%]{1,4}") {
            let client = client();
            let registered = Url::parse(&client.redirect_uris[which]).unwrap();
            let mut given = client.redirect_uris[which].clone();
            given.insert_str(at.min(given.len()), &text);
            if client.redirect(Some(&given)).is_some() {
                let url = Url::parse(&given).unwrap();
                prop_assert_eq!((url.host(), url.path(), url.query()), (registered.host(), "/cb", None));
            }
        }
    }
}
