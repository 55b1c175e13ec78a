//! The pages that the owner sees while signing a client in. They have no script.

use html_escape::encode_quoted_attribute as escape;
use hyper::StatusCode;

use super::authorize::Petition;
use crate::Scopes;
use crate::wire::{self, Response, With};

const STYLE: &str = include_str!("page.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";

fn page(status: StatusCode, title: &str, main: &str) -> Response {
    let html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title} · deskrein</title>\n<style>\n{STYLE}</style>\n\
         <main><p class=\"brand\">deskrein</p>\n{main}</main></html>\n"
    );
    wire::typed(status, "text/html; charset=utf-8", html.into_bytes())
        .with("content-security-policy", POLICY)
        .with("x-frame-options", "DENY")
        // With no-referrer, the form would be sent with the origin "null".
        .with("referrer-policy", "same-origin")
}

/// A request that cannot be granted. `back` is the name and URL of the app that made it.
pub fn refusal(why: &str, back: Option<(String, String)>) -> Response {
    let link = back.map(|(name, url)| {
        format!("<p><a href=\"{}\">Go back to {}</a></p>", escape(&url), escape(&name))
    });
    let (why, link) = (escape(why), link.unwrap_or_default());
    let main = format!("<h1>This sign-in cannot go on</h1>\n<p role=\"alert\">{why}</p>\n{link}");
    page(StatusCode::BAD_REQUEST, "Cannot sign in", &main)
}

pub fn consent(
    petition: &Petition,
    ticked: Scopes,
    has_key: bool,
    problem: Option<(StatusCode, &str)>,
) -> Response {
    let (name, request) = (escape(&petition.client.name), escape(&petition.query));
    let recipient = match petition.destination().as_str() {
        "localhost" => "a program on <b>the device that shows this page</b>".to_owned(),
        scheme if scheme.ends_with(':') => {
            format!("the app that opens <b>{}</b> links", escape(scheme))
        }
        host => format!("<b>{}</b>", escape(host)),
    };
    let source = match &petition.publisher {
        Some(host) => format!("The app's name comes from <b>{}</b>.", escape(host)),
        None => "The app chose its name itself.".to_owned(),
    };
    let choice = |(scope, meaning)| {
        let checked = if ticked.names().contains(&scope) { " checked" } else { "" };
        format!(
            "<label><input type=\"checkbox\" name=\"{scope}\"{checked}>\
             <span>{meaning} <small>{scope}</small></span></label>\n"
        )
    };
    let choices: String = petition.scopes.each().map(choice).collect();
    let alert = problem.map(|(_, why)| format!("<p role=\"alert\">{}</p>\n", escape(why)));
    let alert = alert.unwrap_or_default();
    let (key, or) = match has_key {
        true => (
            "<label for=\"key\">Your key, from <code>deskrein auth</code></label>\n\
             <div class=\"row\"><input id=\"key\" name=\"key\" type=\"password\" \
             autocomplete=\"current-password\" required>\
             <button name=\"decision\" value=\"allow\" class=\"main\">Allow</button></div>\n",
            "Or answer",
        ),
        false => ("", "Answer"),
    };
    let code = &petition.match_code;
    let main = format!(
        "<h1>Let “<bdi>{name}</bdi>” use your computer?</h1>\n\
         <p>Access goes to {recipient}. {source} Go on only if you started this yourself.</p>\n\
         <form method=\"post\" action=\"consent\">\n\
         <input type=\"hidden\" name=\"request\" value=\"{request}\">\n\
         <fieldset><legend>It may</legend>\n{choices}</fieldset>\n{alert}{key}\
         <p>{or} at the computer. Its prompt must show <b class=\"code\">{code}</b>.</p>\n\
         <div class=\"row\">\
         <button name=\"decision\" value=\"ask\" formnovalidate>Ask at the computer</button>\
         <button name=\"decision\" value=\"deny\" formnovalidate>Don't allow</button></div>\n</form>\n"
    );
    page(problem.map_or(StatusCode::OK, |(status, _)| status), "Allow access", &main)
}
