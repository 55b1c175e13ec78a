//! What protocol 2026-07-28 asks of HTTP: headers that repeat the body, and a status for each error.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_remote::wire::{self, Refusal, header};
use deskrein_remote::{HeaderMap, StatusCode};
use rmcp::model::{ErrorCode, JsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage};
use serde_json::{Value, json};

use super::{INVALID_REQUEST, older_version, refusal};

pub const VERSION_HEADER: &str = "mcp-protocol-version";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

/// Whether `body` stands alone, with no `initialize` before it.
pub fn is_modern(headers: &HeaderMap, body: &Value) -> bool {
    let newer = |name: &str| older_version(name).is_none();
    let in_body = body["params"]["_meta"][VERSION].as_str().is_some_and(newer);
    let in_header = header(headers, VERSION_HEADER).is_some_and(newer);
    in_body || body["method"] == "server/discover" || (in_header && body["method"] != "initialize")
}

/// What such a client calls itself.
pub fn client_name(body: &Value) -> &str {
    let info = &body["params"]["_meta"]["io.modelcontextprotocol/clientInfo"];
    info["name"].as_str().unwrap_or_default()
}

/// Refuses a request whose headers say something else than its body, since proxies act on those.
pub fn check(headers: &HeaderMap, body: &Value) -> Result<(), Refusal> {
    let (id, params) = (&body["id"], &body["params"]);
    let refuse = |code: i32, why: &str| Err(refusal(StatusCode::BAD_REQUEST, id, code, why));
    let agrees = |name: &str, value: &str| {
        let once = headers.get_all(name).iter().count() == 1;
        if once && header(headers, name).and_then(decoded).as_deref() == Some(value) {
            return Ok(());
        }
        let why = format!("Header mismatch: {name} is missing or differs from the body.");
        refuse(ErrorCode::HEADER_MISMATCH.0, &why)
    };
    let Some(method) = body["method"].as_str() else {
        return refuse(INVALID_REQUEST, "Send one request or notification.");
    };
    let in_body = params["_meta"][VERSION].as_str();
    in_body.map_or(Ok(()), |version| agrees(VERSION_HEADER, version))?;
    let known = ProtocolVersion::KNOWN_VERSIONS;
    if let Some(version) = header(headers, VERSION_HEADER)
        && known.iter().all(|other| other.as_str() != version)
    {
        let error = json!({
            "code": ErrorCode::UNSUPPORTED_PROTOCOL_VERSION.0,
            "message": "Unsupported protocol version",
            "data": {"supported": known, "requested": version},
        });
        let answer = json!({"jsonrpc": "2.0", "id": id, "error": error});
        return Err(wire::json(StatusCode::BAD_REQUEST, &answer).into());
    }
    if id.is_null() {
        return Ok(());
    }
    if in_body.is_none() || !params["_meta"][CAPABILITIES].is_object() {
        let why = format!("Invalid params: _meta needs {VERSION} and {CAPABILITIES}.");
        return refuse(ErrorCode::INVALID_PARAMS.0, &why);
    }
    agrees("mcp-method", method)?;
    match (method, params["name"].as_str()) {
        ("tools/call", Some(tool)) => agrees("mcp-name", tool),
        ("initialize", _) => {
            let why = "This protocol version has no initialize.";
            Err(refusal(StatusCode::NOT_FOUND, id, ErrorCode::METHOD_NOT_FOUND.0, why))
        }
        _ => Ok(()),
    }
}

fn decoded(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

pub fn status(answer: &ServerJsonRpcMessage) -> StatusCode {
    let JsonRpcMessage::Error(failure) = answer else { return StatusCode::OK };
    match failure.error.code {
        ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION | ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}
