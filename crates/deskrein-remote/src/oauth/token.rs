//! Codes, tokens and their end.

use std::time::{Duration, Instant};

use hyper::StatusCode;
use serde_json::json;

use super::authorize::Petition;
use super::store::{Access, Grant, now};
use super::{ACCESS_PREFIX, Form, OAuth, Visit, bad, broken, is_resource};
use crate::wire::{self, Refusal, Response};
use crate::{Scopes, log, secrets};

const CODE_LIFETIME: Duration = Duration::from_secs(300);
/// A grant that is not refreshed for this long ends.
const GRANT_LIFETIME: Duration = Duration::from_secs(90 * 86_400);
/// Calls may still be under way with the token before the newest.
const ACCESS_TOKENS: usize = 3;

/// A consent that waits to be collected. It is kept after that, to recognise a replay.
pub(super) struct Code {
    hash: String,
    until: Instant,
    used: bool,
    redirect: String,
    challenge: String,
    grant: Grant,
}

/// A refresh token is its grant's secret, a dot, and a secret of its own.
fn family(refresh_token: &str) -> &str {
    refresh_token.split('.').next().unwrap_or_default()
}

impl OAuth {
    pub(super) fn issue_code(&self, petition: &Petition, scopes: Scopes, base: &str) -> String {
        let code = secrets::random();
        let id = secrets::random().to_lowercase().replace(['-', '_'], "");
        let grant = Grant {
            id: id.chars().take(8).collect(),
            name: petition.client.name.clone(),
            destination: petition.destination(),
            scopes,
            created: now(),
            expires: now(),
            client_id: petition.client.id.clone(),
            audience: base.to_owned(),
            family: String::new(),
            refresh: String::new(),
            access: Vec::new(),
        };
        let mut codes = self.codes.lock();
        codes.retain(|code| Instant::now() < code.until);
        codes.push(Code {
            hash: secrets::hash(&code),
            until: Instant::now() + CODE_LIFETIME,
            used: false,
            redirect: petition.redirect.clone(),
            challenge: petition.challenge.clone(),
            grant,
        });
        code
    }

    pub(super) fn token(&self, visit: &Visit) -> Result<Response, Refusal> {
        let (form, base) = (Form::posted(visit)?, &visit.visitor.base);
        let exchange = match form.required("grant_type")? {
            "authorization_code" => Self::redeem,
            "refresh_token" => Self::refresh,
            _ => return Err(bad("unsupported_grant_type", "Use a code or a refresh token.")),
        };
        let client_id = self.authenticate(&form, visit)?;
        if form.get("resource").is_some_and(|resource| !is_resource(resource, base)) {
            return Err(bad("invalid_target", &format!("The only resource here is {base}/mcp.")));
        }
        exchange(self, &form, &|grant| grant.client_id == client_id && grant.audience == *base)
    }

    fn redeem(&self, form: &Form, is_its: &dyn Fn(&Grant) -> bool) -> Result<Response, Refusal> {
        let (hash, verifier) =
            (secrets::hash(form.required("code")?), form.required("code_verifier")?);
        // Held to the end, so that a replay cannot slip in before the grant is stored.
        let mut codes = self.codes.lock();
        let code = codes.iter_mut().find(|code| code.hash == hash && Instant::now() < code.until);
        let code = code.filter(|code| is_its(&code.grant));
        let code = code.ok_or_else(|| bad("invalid_grant", "The code is unknown or expired."))?;
        let replayed = std::mem::replace(&mut code.used, true);
        if !secrets::equal(&secrets::hash(verifier), &code.challenge) {
            return Err(bad("invalid_grant", "code_verifier does not match the challenge."));
        }
        if replayed {
            self.store.revoke(|grant| grant.id == code.grant.id).map_err(broken)?;
            return Err(bad("invalid_grant", "The code was used before. Sign in again."));
        }
        if form.get("redirect_uri").is_some_and(|uri| uri != code.redirect) {
            return Err(bad("invalid_grant", "redirect_uri is not the one that got the code."));
        }
        let mut grant = code.grant.clone();
        let response = self.renew(&mut grant, &format!("drr_{}", secrets::random()), None);
        self.store.update(|book| book.grants.push(grant)).map_err(broken)?;
        Ok(response)
    }

    fn refresh(&self, form: &Form, is_its: &dyn Fn(&Grant) -> bool) -> Result<Response, Refusal> {
        let token = form.required("refresh_token")?;
        let hash = secrets::hash(family(token));
        let is_it = |grant: &Grant| grant.family == hash && is_its(grant) && now() < grant.expires;
        let unknown = || bad("invalid_grant", "The refresh token is unknown, expired or revoked.");
        // A stranger's guess must not cost a write.
        if !self.store.read().map_err(broken)?.grants.iter().any(is_it) {
            return Err(unknown());
        }
        let asked = form.get("scope").map(Scopes::parse).filter(|asked| *asked != Scopes::NONE);
        let outcome = self.store.update(|book| {
            let index = book.grants.iter().position(is_it).ok_or_else(unknown)?;
            let grant = &mut book.grants[index];
            if !secrets::equal(&grant.refresh, &secrets::hash(token)) {
                // Two parties hold this grant, and there is no telling which is the thief.
                let name = book.grants.remove(index).identity().name;
                log(format!("{name} used a refresh token twice, so its grant is revoked"));
                return Err(bad(
                    "invalid_grant",
                    "The refresh token was used before. Sign in again.",
                ));
            }
            if asked.is_some_and(|asked| asked & grant.scopes == Scopes::NONE) {
                return Err(bad("invalid_scope", "The owner granted none of these scopes."));
            }
            Ok(self.renew(grant, family(token), asked))
        });
        outcome.map_err(broken)?
    }

    /// Gives `grant` a new pair of tokens, and the answer that holds them.
    fn renew(&self, grant: &mut Grant, family: &str, narrowed: Option<Scopes>) -> Response {
        let access = format!("{ACCESS_PREFIX}{}", secrets::random());
        let refresh = format!("{family}.{}", secrets::random());
        let scopes = grant.scopes & narrowed.unwrap_or(Scopes::ALL);
        let lifetime = self.settings.token_lifetime;
        (grant.family, grant.refresh) = (secrets::hash(family), secrets::hash(&refresh));
        grant.expires = now() + GRANT_LIFETIME.max(lifetime);
        let newest = Access { hash: secrets::hash(&access), scopes, expires: now() + lifetime };
        grant.access.insert(0, newest);
        grant.access.truncate(ACCESS_TOKENS);
        let tokens = json!({
            "access_token": access,
            "token_type": "Bearer",
            "expires_in": lifetime.as_secs(),
            "refresh_token": refresh,
            "scope": scopes,
        });
        wire::json(StatusCode::OK, &tokens)
    }

    /// Either token ends its whole grant (RFC 7009). An unknown one is no error.
    pub(super) fn revoke(&self, visit: &Visit) -> Result<Response, Refusal> {
        let form = Form::posted(visit)?;
        let (client_id, token) = (self.authenticate(&form, visit)?, form.required("token")?);
        let (hash, family) = (secrets::hash(token), secrets::hash(family(token)));
        let holds = |g: &Grant| g.family == family || g.access.iter().any(|it| it.hash == hash);
        self.store.revoke(|grant| grant.client_id == client_id && holds(grant)).map_err(broken)?;
        Ok(wire::json(StatusCode::OK, &json!({})))
    }
}
