//! How the server is reached over a network, and by whom. Nothing here knows MCP.
//!
//! A request passes `listen` (connections, TLS), `door` (address, Host, Origin) and `front` (routes,
//! credentials), and only then reaches the [`Endpoint`].

mod attempts;
mod door;
mod front;
mod listen;
pub mod oauth;
mod scope;
mod secrets;
pub mod settings;
pub mod tls;
pub mod wire;

use deskrein_core::{Cancel, Result};
pub use front::Request;
pub use hyper::{HeaderMap, Method, StatusCode};
pub use listen::Listener;
pub use scope::Scopes;
pub use secrets::random;
pub use settings::{Secret, Settings};

/// Who a credential stands for. Requests with one id may share state, and no others.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Stays the same across new tokens and restarts.
    pub id: String,
    /// For the person to read.
    pub name: String,
    /// Whether it came by OAuth.
    pub oauth: bool,
}

/// What is served to those who are let in.
pub trait Endpoint: Send + Sync + 'static {
    /// Its paths, without a slash at the end.
    const PATHS: &[&str];

    /// Answers one request. The future is dropped if the client leaves.
    fn answer(&self, request: Request) -> impl Future<Output = wire::Response> + Send;
}

/// What OAuth needs from the machine. Every method may block.
pub trait Machine: Send + Sync + 'static {
    /// Puts a question to the person at the desktop.
    fn ask(&self, title: &str, detail: &str, cancel: &Cancel) -> Result<bool>;

    /// Notes that the owner has let `client` in.
    fn approve(&self, client: &Identity) -> Result<()>;

    /// The body at `url`, which a stranger chose.
    fn fetch(&self, url: &str, cancel: &Cancel) -> Result<Vec<u8>>;
}

/// Writes a line to the server's log. A log that nobody reads any more is no error.
pub fn log(line: impl std::fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("deskrein: {line}\n").as_bytes());
}
