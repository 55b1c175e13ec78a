//! The steps of an OAuth client, and of its owner on the consent page.

use super::*;

pub const REDIRECT: &str = "https://app.example/done";
/// The example of RFC 7636.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

#[derive(Clone)]
pub struct App {
    pub id: String,
    pub redirect: String,
    pub scope: &'static str,
}

pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

impl Tokens {
    #[track_caller]
    pub fn of(response: Response) -> Self {
        let tokens = response.is(200).json();
        let text = |name: &str| tokens[name].as_str().unwrap().to_owned();
        Self { access: text("access_token"), refresh: text("refresh_token") }
    }
}

/// A parameter of the URL that `response` redirects to.
#[track_caller]
pub fn returned(response: &Response, name: &str) -> String {
    let mut pairs = response.header("location").split(['?', '&']);
    let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    value.unwrap_or_else(|| panic!("no {name} in {response:?}")).to_owned()
}

impl App {
    pub fn named(id: &str) -> Self {
        Self { id: id.into(), redirect: REDIRECT.into(), scope: "" }
    }

    pub fn register(server: &HttpServer) -> Self {
        let metadata = json!({
            "client_name": "Helper", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none",
        });
        let client = server.send(Request::json("/oauth/register", &metadata)).is(201).json();
        Self::named(client["client_id"].as_str().unwrap())
    }

    pub fn query(&self) -> String {
        format!(
            "response_type=code&client_id={}&redirect_uri={}&scope={}&state=a%26b\
             &code_challenge={CHALLENGE}&code_challenge_method=S256",
            encode(&self.id),
            encode(&self.redirect),
            encode(self.scope),
        )
    }

    /// The consent page's form, with everything ticked.
    pub fn form(&self, decision: &str, key: &str) -> Request {
        let query = self.query();
        let mut fields = vec![("request", &*query), ("decision", decision), ("key", key)];
        fields.extend(["observe", "desktop", "system", "browser"].map(|scope| (scope, "on")));
        Request::form("/oauth/consent", &fields)
    }

    #[track_caller]
    pub fn code(&self, server: &HttpServer) -> String {
        returned(&server.send(self.form("allow", KEY)).is(303), "code")
    }

    /// A request to the token endpoint; `fields` replace the usual ones.
    pub fn exchange(&self, fields: &[(&str, &str)]) -> Request {
        let mut all = vec![
            ("grant_type", "authorization_code"),
            ("client_id", &*self.id),
            ("redirect_uri", &*self.redirect),
            ("code_verifier", VERIFIER),
        ];
        all.retain(|(name, _)| fields.iter().all(|(other, _)| other != name));
        Request::form("/oauth/token", &[&all, fields].concat())
    }

    pub fn refresh(&self, token: &str) -> Request {
        self.exchange(&[("grant_type", "refresh_token"), ("refresh_token", token)])
    }

    #[track_caller]
    pub fn sign_in(&self, server: &HttpServer) -> Tokens {
        Tokens::of(server.send(self.exchange(&[("code", &self.code(server))])))
    }
}

pub fn page(server: &HttpServer, query: &str) -> Response {
    server.send(Request::new("GET", &format!("/oauth/authorize?{query}")))
}
