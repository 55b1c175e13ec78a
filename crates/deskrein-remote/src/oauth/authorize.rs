//! Asking the owner.
//!
//! Nothing is kept between showing the page and receiving its form, so strangers can fill nothing
//! up: the form carries the request, and it is checked again.

use std::net::Ipv4Addr;

use deskrein_core::Code;
use hyper::StatusCode;
use sha2::{Digest, Sha256};
use url::Url;

use super::client::{Client, document_url};
use super::{Form, OAuth, Visit, is_resource, page, store};
use crate::door::is_loopback;
use crate::wire::{self, Refusal, Response, With};
use crate::{Scopes, log};

/// A valid request for a grant.
pub(super) struct Petition {
    /// As it came.
    pub query: String,
    pub client: Client,
    pub redirect: String,
    pub challenge: String,
    pub scopes: Scopes,
    /// The host that the client's description came from, which vouches for its name.
    pub publisher: Option<String>,
    /// Shown on the page and in the prompt, so that the owner allows their own request.
    pub match_code: String,
    state: Option<String>,
}

impl Petition {
    /// Who gets the code, in a word.
    pub fn destination(&self) -> String {
        match Url::parse(&self.redirect) {
            Ok(url) if is_loopback(&url) => "localhost".into(),
            Ok(url) if url.scheme() == "https" => url.host_str().unwrap_or_default().into(),
            url => format!("{}:", url.as_ref().map_or("", Url::scheme)),
        }
    }

    fn answer_url(&self, base: &str, outcome: (&str, &str)) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair(outcome.0, outcome.1);
        query
            .extend_pairs(self.state.iter().map(|state| ("state", state)))
            .append_pair("iss", base);
        let joint = if self.redirect.contains('?') { '&' } else { '?' };
        format!("{}{joint}{}", self.redirect, query.finish())
    }
}

/// Why the owner's consent is missing, for the page to say.
type Missing = (StatusCode, &'static str);

impl OAuth {
    pub(super) fn authorize(&self, visit: &Visit) -> Result<Response, Refusal> {
        let petition = self.petition(&String::from_utf8_lossy(&visit.content), visit)?;
        Ok(page::consent(&petition, petition.scopes, self.settings.key.is_some(), None))
    }

    pub(super) fn consent(&self, visit: &Visit) -> Result<Response, Refusal> {
        let form = Form::posted(visit)?;
        let petition = self.petition(form.required("request")?, visit)?;
        let ticked = petition.scopes.names().into_iter().filter(|name| form.get(name).is_some());
        let scopes = Scopes::parse(&Vec::from_iter(ticked).join(" "));
        let allowed = match form.required("decision")? {
            "allow" | "ask" if scopes == Scopes::NONE => {
                Err((StatusCode::BAD_REQUEST, "Tick at least one thing to allow."))
            }
            "allow" => self.by_key(form.get("key").unwrap_or_default(), visit),
            "ask" => self.at_desktop(&petition, scopes, visit),
            _ => Ok(false),
        };
        let base = &visit.visitor.base;
        let location = match allowed {
            Ok(true) => {
                let Client { id, name, .. } = &petition.client;
                let identity = store::identity(id, name, &petition.destination());
                self.machine.approve(&identity).map_err(super::broken)?;
                log(format!("the owner allowed {}: {scopes}", identity.name));
                petition.answer_url(base, ("code", &self.issue_code(&petition, scopes, base)))
            }
            Ok(false) => petition.answer_url(base, ("error", "access_denied")),
            Err(missing) => {
                let has_key = self.settings.key.is_some();
                return Ok(page::consent(&petition, scopes, has_key, Some(missing)));
            }
        };
        Ok(wire::empty(StatusCode::SEE_OTHER).with("location", &location))
    }

    /// A bad request gets a page, never a redirect: anyone can register any address to send to.
    fn petition(&self, query: &str, visit: &Visit) -> Result<Petition, Refusal> {
        let refuse = |why: &str| Box::new(page::refusal(why, None));
        let form = Form::parse(query.as_bytes()).map_err(refuse)?;
        let id = form.get("client_id").ok_or_else(|| refuse("client_id is missing."))?;
        let given = form.get("redirect_uri");
        let client = self.client(id, given, visit).map_err(|why| refuse(&why))?;
        let redirect = client.redirect(given).map(str::to_owned).ok_or_else(|| {
            let uri = deskrein_core::text::quote_start(given.unwrap_or_default(), 200);
            refuse(&format!(
                "redirect_uri {uri} is not one of this app's. For the preset client, the owner \
                 lists it in oauth_redirect_uris."
            ))
        })?;
        let challenge = form.get("code_challenge").unwrap_or_default();
        let digest = Sha256::digest(format!("{}{query}", self.salt));
        let number = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) % 1_000_000;
        let asked = Scopes::parse(form.get("scope").unwrap_or_default());
        let petition = Petition {
            query: query.to_owned(),
            publisher: document_url(id).and_then(|url| url.host_str().map(str::to_owned)),
            client,
            redirect,
            challenge: challenge.to_owned(),
            scopes: if asked == Scopes::NONE { Scopes::ALL } else { asked },
            match_code: format!("{:03} {:03}", number / 1000, number % 1000),
            state: form.get("state").map(str::to_owned),
        };

        let base = &visit.visitor.base;
        let (code, why) = if form.get("response_type") != Some("code") {
            ("unsupported_response_type", "response_type must be code.".to_owned())
        } else if form.get("code_challenge_method") != Some("S256") || challenge.len() != 43 {
            ("invalid_request", "A code_challenge by the method S256 is required.".to_owned())
        } else if form.get("resource").is_some_and(|resource| !is_resource(resource, base)) {
            ("invalid_target", format!("The app asks for another server than {base}/mcp."))
        } else {
            return Ok(petition);
        };
        let back = (petition.destination(), petition.answer_url(base, ("error", code)));
        Err(page::refusal(&why, Some(back)).into())
    }

    fn by_key(&self, given: &str, visit: &Visit) -> Result<bool, Missing> {
        let wrong = (StatusCode::FORBIDDEN, "That is not the key.");
        let key = self.settings.key.as_ref().ok_or(wrong)?;
        match self.failures.prove(visit.visitor.address, given.trim(), key) {
            Ok(true) => Ok(true),
            Ok(false) => Err(wrong),
            Err(_) => {
                Err((StatusCode::TOO_MANY_REQUESTS, "Too many wrong keys. Wait ten minutes."))
            }
        }
    }

    /// A prompt interrupts the person and holds up all agents, so strangers get very few.
    fn at_desktop(
        &self,
        petition: &Petition,
        scopes: Scopes,
        visit: &Visit,
    ) -> Result<bool, Missing> {
        let (everyone, busy) = (Ipv4Addr::UNSPECIFIED.into(), StatusCode::TOO_MANY_REQUESTS);
        let _only =
            self.asking.try_lock().ok_or((busy, "Another request is open at the computer."))?;
        let too_often = (busy, "The computer was asked too often. Wait ten minutes.");
        self.prompts.count(everyone).map_err(|_| too_often)?;
        let detail = format!(
            "\"{}\" ({}) asks for: {}.\nAllow only if your own sign-in page shows {}.",
            petition.client.name,
            petition.destination(),
            scopes.names().join(", "),
            petition.match_code,
        );
        let answer =
            self.machine.ask("Let a remote app use this computer?", &detail, &visit.cancel);
        if answer == Ok(true) {
            self.prompts.forgive(everyone);
        }
        answer.map_err(|error| match error.code {
            Code::Timeout => (StatusCode::REQUEST_TIMEOUT, "Nobody answered at the computer."),
            _ => {
                log(format!("cannot ask for consent: {error}"));
                (StatusCode::SERVICE_UNAVAILABLE, "The computer cannot show a prompt now.")
            }
        })
    }
}
