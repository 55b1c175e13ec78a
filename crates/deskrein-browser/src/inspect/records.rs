//! The console messages and requests that have been recorded.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_core::text::{contains_caseless, quote_start};
use deskrein_core::{Code, Error, Result};
use serde_json::{Map, Value, json};

use crate::answer::{ROOM, newest, part, size};
use crate::page::Page;
use crate::secrets::without_passwords;
use crate::watch::{Request, clock};
use crate::{Answer, Visit, items, start, text};

/// How long a page gets to send what it has still to tell.
const CATCH_UP: std::time::Duration = std::time::Duration::from_secs(1);

/// Which requests to list.
pub struct RequestFilter {
    /// A part of the URL, in any letter case.
    pub url: Option<String>,
    /// `xhr`, `fetch`, `document`, …
    pub kind: Option<String>,
    /// The HTTP status.
    pub status: Option<u64>,
}

fn milliseconds(seconds: f64) -> f64 {
    (seconds * 1e4).round() / 10.0
}

fn address(url: &str) -> String {
    url.split_once('?')
        .map_or(url.to_owned(), |(path, query)| format!("{path}?{}", without_passwords(query)))
}

fn summary(request: &Request, longest_url: usize) -> Value {
    let mut json = json!({
        "id": format!("r{}", request.number), "time": clock(request.time), "method": request.method,
        "url": start(&address(&request.url), longest_url), "resource_type": request.kind, "status": request.status(),
        "duration_ms": request.ended.map(|ended| milliseconds(ended - request.began)),
    });
    // A page that drops an answer's body has not seen the request fail.
    if let Some(error) =
        request.error.as_ref().filter(|e| request.status().is_none() || !e.contains("ERR_ABORTED"))
    {
        json["error_text"] = error.as_str().into();
    }
    json
}

/// The phases as DevTools names them, in milliseconds. One that did not happen is left out.
fn timing(request: &Request) -> Value {
    let told = &request.response["timing"];
    let mut phases = Map::new();
    if let Some(zero) = told["requestTime"].as_f64() {
        let at = |key: &str| told[key].as_f64().filter(|ms| *ms >= 0.0).map(|ms| zero + ms / 1e3);
        let first = at("dnsStart").or(at("connectStart")).or(at("sendStart"));
        let spans = [
            (
                if request.redirects.is_empty() { "queued_ms" } else { "redirects_ms" },
                Some(request.began),
                Some(zero),
            ),
            ("stalled_ms", Some(zero), first),
            ("dns_ms", at("dnsStart"), at("dnsEnd")),
            ("connect_ms", at("connectStart"), at("connectEnd")),
            ("tls_ms", at("sslStart"), at("sslEnd")),
            ("send_ms", at("sendStart"), at("sendEnd")),
            ("waiting_ms", at("sendEnd"), at("receiveHeadersEnd")),
            ("download_ms", at("receiveHeadersEnd"), request.ended),
        ];
        for (name, from, to) in spans {
            phases
                .extend(from.zip(to).map(|(from, to)| {
                    (name.to_owned(), milliseconds((to - from).max(0.0)).into())
                }));
        }
    }
    phases.extend(
        request
            .ended
            .map(|ended| ("total_ms".to_owned(), milliseconds(ended - request.began).into())),
    );
    phases.into()
}

fn security(told: &Value) -> Value {
    let date = |key: &str| {
        Some(jiff::Timestamp::from_second(told[key].as_f64()? as i64).ok()?.to_string())
    };
    told.as_object().map_or(Value::Null, |_| {
        json!({
            "protocol": told["protocol"], "cipher": told["cipher"], "keyExchangeGroup": told["keyExchangeGroup"],
            "subjectName": told["subjectName"], "issuer": told["issuer"],
            "sanList": items(&told["sanList"]).iter().take(20).collect::<Vec<_>>(),
            "validFrom": date("validFrom"), "validTo": date("validTo"),
        })
    })
}

/// A body, and whether it is in base64. The browser encodes text too if its type is not stated.
fn body_text(told: &Value) -> (String, bool) {
    let (body, is_base64) = (text(&told["body"]), told["base64Encoded"] == true);
    let decoded = is_base64.then(|| String::from_utf8(BASE64.decode(body).ok()?).ok()).flatten();
    decoded
        .filter(|text| !text.contains('\0'))
        .map_or((body.to_owned(), is_base64), |text| (text, false))
}

fn details(request: &Request, payload: Option<&str>) -> Value {
    let response = &request.response;
    let mut headers = request.headers.clone();
    // Basic authentication is a password in base64.
    for name in ["authorization", "proxy-authorization"] {
        if headers
            .get(name)
            .is_some_and(|value| text(value).to_ascii_lowercase().starts_with("basic "))
        {
            headers.insert(name.into(), "Basic [password]".into());
        }
    }
    let remote =
        response["remoteIPAddress"].as_str().map(|ip| format!("{ip}:{}", response["remotePort"]));
    let cache = ["fromServiceWorker", "fromDiskCache", "fromPrefetchCache"]
        .into_iter()
        .find(|key| response[key] == true);
    let more = json!({
        "page_id": request.tab, "status_text": response["statusText"], "protocol": response["protocol"],
        "mime_type": response["mimeType"], "remote_address": remote, "cache": cache,
        "transferred_bytes": request.wire_bytes as u64, "body_bytes": request.body_bytes as u64,
        "request_headers": headers, "response_headers": request.response_headers,
        "post_data": payload.map(without_passwords), "timing": timing(request),
        "redirect_chain": request.redirects, "initiator": request.initiator,
        "security_details": security(&response["securityDetails"]), "error_text": summary(request, 0)["error_text"],
        "websocket_frames": request.frames,
    });
    super::content::after(summary(request, 2000), more)
}

impl Visit<'_> {
    /// The tab whose records are asked for, once it has told all that it had to.
    fn caught_up(&self, id: Option<u64>) -> Result<Page<'_>> {
        let page = self.page(id)?;
        // The records are of most use when the page has crashed or hangs.
        let _ = page.briefly(CATCH_UP, || page.ping());
        self.cancel.check()?;
        Ok(page)
    }

    /// The newest `limit` console messages of one tab, or of all that calls have worked in.
    pub fn console(
        &self,
        id: Option<u64>,
        level: Option<&str>,
        limit: usize,
        clear: bool,
    ) -> Result<Answer> {
        let page = self.caught_up(id)?;
        let is_asked = |tab: u64| id.is_none_or(|id| id == tab);
        let mut state = page.link.state();
        let asked = state.console.entries.iter().filter(|entry| {
            is_asked(entry.tab) && level.is_none_or(|level| entry.json["type"] == level)
        });
        let mut entries: Vec<_> =
            asked.map(|entry| (entry.page.clone(), entry.json.clone())).collect();
        if clear {
            state.console.entries.retain(|entry| !is_asked(entry.tab));
        }
        drop(state);
        let resources = self.sites.for_resources();
        entries.retain(|(page, json)| {
            self.check_address(page).is_ok()
                && resources.check(text(&json["location"]["url"])).is_ok()
        });
        let mut entries: Vec<_> = entries.into_iter().map(|(_, json)| json).collect();
        entries.iter_mut().for_each(|json| self.browser.secrets.lock().hide(json));
        Ok(newest(entries, limit))
    }

    /// The newest `limit` requests of one tab, or of all that calls have worked in.
    pub fn requests(
        &self,
        id: Option<u64>,
        filter: &RequestFilter,
        limit: usize,
        clear: bool,
    ) -> Result<Answer> {
        let page = self.caught_up(id)?;
        let is_asked = |request: &Request| id.is_none_or(|id| id == request.tab);
        let passes = |request: &&Request| {
            is_asked(request)
                && filter.url.as_ref().is_none_or(|part| contains_caseless(&request.url, part))
                && filter.kind.as_ref().is_none_or(|kind| request.kind.eq_ignore_ascii_case(kind))
                && filter.status.is_none_or(|status| request.status() == Some(status))
        };
        let mut state = page.link.state();
        let mut rows: Vec<_> = state
            .network
            .requests
            .iter()
            .filter(passes)
            .map(|r| (r.page.clone(), summary(r, usize::MAX)))
            .collect();
        if clear {
            state.network.requests.retain(|request| !is_asked(request));
        }
        drop(state);
        rows.retain(|(page, _)| self.check_address(page).is_ok());
        let row = |(_, mut json): (String, Value)| {
            // Before the cut, which could leave half of a password.
            self.browser.secrets.lock().hide(&mut json);
            json["url"] = start(text(&json["url"]), 120).into();
            json
        };
        let mut answer = newest(rows.into_iter().map(row).collect(), limit);
        if page.link.state().network.count == 0 {
            answer = answer.note("Requests are recorded from the first call in a tab on. Browser_Navigate url=reload shows a page's load.");
        }
        Ok(answer)
    }

    /// One request, by its id or as the newest with `sought` in its URL. `body` is the first
    /// character, the most characters, and whether to stay within a result's usual size.
    pub fn request(
        &self,
        id: Option<u64>,
        sought: &str,
        body: Option<(usize, usize, bool)>,
    ) -> Result<Answer> {
        let page = self.caught_up(id)?;
        let number = sought.strip_prefix('r').and_then(|digits| digits.parse::<u64>().ok());
        let request = {
            let state = page.link.state();
            let mut all = state
                .network
                .requests
                .iter()
                .filter(|request| id.is_none_or(|id| id == request.tab));
            all.rfind(|r| {
                number
                    .map_or_else(|| contains_caseless(&r.url, sought), |number| r.number == number)
            })
            .cloned()
        };
        let request = request.ok_or_else(|| {
            // Programs look for this key.
            let why = format!(
                "No recorded request matches {}. Browser_ListNetworkRequests lists them.",
                quote_start(sought, 100)
            );
            Error::new(Code::NotFound, json!({"error": why}).to_string())
        })?;
        self.check_address(&request.page).and_then(|()| self.check_address(&request.url))?;
        let fetch = |method| {
            let page = self.any_page(Some(request.tab))?;
            page.briefly(5 * CATCH_UP, || {
                page.call_in(&request.session, method, json!({"requestId": request.id}))
            })
        };
        let long_payload = (request.has_payload && request.payload.is_none())
            .then(|| fetch("Network.getRequestPostData").ok())
            .flatten();
        let payload = request
            .payload
            .as_deref()
            .or(long_payload.as_ref().and_then(|told| told["postData"].as_str()));
        let mut json = details(&request, payload);
        self.browser.secrets.lock().hide(&mut json);
        let mut answer = Answer::within(json, ROOM * 3 / 4, "The page's own script can read all");
        let (Some((offset, length, capped)), Some(json)) =
            (body.filter(|_| request.kind != "websocket"), &mut answer.json)
        else {
            return Ok(answer);
        };
        match fetch("Network.getResponseBody") {
            Ok(told) => {
                let (whole, is_base64) = body_text(&told);
                let whole = self.browser.secrets.lock().hidden_in(&whole);
                let (shown, next) = part(
                    &whole,
                    offset,
                    length,
                    if capped { ROOM - size(json).min(ROOM) } else { usize::MAX },
                );
                json["response_body"] = shown.into();
                json["response_body_length"] = whole.chars().count().into();
                json["response_body_truncated"] = next.is_some().into();
                json["response_body_base64_encoded"] = is_base64.into();
                next.inspect(|next| json["next_offset"] = (*next).into());
            }
            Err(error) if error.code == Code::Cancelled => return Err(error),
            Err(_) => {
                json["response_body"] = Value::Null;
                let why = if request.ended.is_none() {
                    "it has not all arrived"
                } else {
                    "it had none, or the browser no longer holds it"
                };
                answer.lines.push(format!("[no body: {why}]"));
            }
        }
        Ok(answer)
    }
}
