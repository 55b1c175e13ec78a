//! Sockets and their connections.
//!
//! When all places are taken, the connection that has gone longest without work makes way. So
//! strangers who connect and stall, and clients who vanish, never keep out one who calls.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use deskrein_core::{Code, Error, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::attempts::Attempts;
use crate::front::Front;
use crate::oauth::{OAuth, Store};
use crate::{Endpoint, Machine, Settings, log, tls};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// For the next request's head. Longer than proxies keep an idle connection, so they close first.
const IDLE_PATIENCE: Duration = Duration::from_secs(150);
/// How long the rest of a refused request is read, so that no reset overtakes our answer.
const LINGER: Duration = Duration::from_secs(2);
/// After the system has run out of file handles.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const LARGEST_HEAD: usize = 64 << 10;

/// One open connection.
pub struct Connection {
    pub peer: IpAddr,
    /// Since when it has had no work; `None` while it has.
    idle_since: Arc<Mutex<Option<Instant>>>,
    evicted: Notify,
}

/// Keeps a connection from being closed for another.
pub struct Busy(Arc<Mutex<Option<Instant>>>);

impl Connection {
    pub fn busy(&self) -> Busy {
        *self.idle_since.lock() = None;
        Busy(self.idle_since.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *self.0.lock() = Some(Instant::now());
    }
}

/// Bound sockets that do not accept yet.
pub struct Listener {
    settings: Arc<Settings>,
    sockets: Vec<std::net::TcpListener>,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    store: Option<Store>,
}

impl Listener {
    /// Checks the settings, loads what they name, and only then binds. Grants are kept in `home`.
    pub fn bind(settings: Settings, home: &Path) -> Result<Self> {
        let addresses = settings.check()?;
        let tls = tls::configuration(&settings)?.map(TlsAcceptor::from);
        let store = settings.offers_oauth().then(|| Store::open(home)).transpose()?;
        let bind = |address: SocketAddr| {
            let socket = std::net::TcpListener::bind(address)?;
            socket.set_nonblocking(true)?;
            Ok::<_, std::io::Error>((socket.local_addr()?, socket))
        };
        let failed = |address, cause: std::io::Error| match cause.kind() {
            ErrorKind::AddrInUse => Error::new(
                Code::IoError,
                format!("Another program listens on {address}. End it, or choose another --port."),
            ),
            _ => Error::io(format_args!("listen on {address}"), &cause),
        };
        let first = SocketAddr::new(addresses[0], settings.port);
        let (address, socket) = bind(first).map_err(|cause| failed(first, cause))?;
        let mut sockets = vec![socket];
        for other in addresses[1..].iter().map(|ip| SocketAddr::new(*ip, address.port())) {
            match bind(other) {
                Ok((_, socket)) => sockets.push(socket),
                // Clients of this name would take their key to that program.
                Err(cause) if cause.kind() == ErrorKind::AddrInUse && settings.port != 0 => {
                    return Err(failed(other, cause));
                }
                // The machine has no IPv6.
                Err(_) => {}
            }
        }
        Ok(Self { settings: Arc::new(settings), sockets, address, tls, store })
    }

    /// Says in the log where `path` is served, and what about that is unsafe.
    pub fn announce(&self, path: &str) {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let local = self.address.ip().is_loopback();
        if !self.settings.needs_credential() {
            let only_here = local && self.settings.public_url.is_none();
            let who = if only_here { "any program or user here" } else { "anyone who connects" };
            log(format!(
                "warning: there is no key, so {who} can operate this computer. `deskrein auth` \
                 makes one."
            ));
        } else if !local && self.tls.is_none() {
            log("warning: without TLS, keys and screenshots cross the network as plain text. \
                 `deskrein auth --with-tls` makes a certificate.");
        }
        if let Some(public) = &self.settings.public_url {
            log(format!("clients connect to {}{path}", public.as_str().trim_end_matches('/')));
        }
        log(format!("listening on {scheme}://{}{path}", self.address));
    }

    /// Serves for as long as the future is polled.
    pub async fn serve<E: Endpoint>(self, endpoint: E, machine: impl Machine) {
        let Self { settings, sockets, address, tls, store } = self;
        let failures = Arc::new(Attempts::new(settings.max_failed_attempts));
        let oauth = store.map(|s| OAuth::new(settings.clone(), s, failures.clone(), machine));
        let wildcard = address.ip().is_unspecified();
        let front = Front { settings, wildcard, failures, oauth: oauth.map(Arc::new), endpoint };
        let front = Arc::new(front);
        let sockets = sockets.into_iter().filter_map(|socket| TcpListener::from_std(socket).ok());
        let sockets: Vec<_> = sockets.collect();
        let mut open = Vec::new();
        loop {
            let Ok((stream, peer)) = accept(&sockets).await else {
                make_room(&mut open, 0);
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            if !make_room(&mut open, front.settings.max_connections) {
                continue;
            }
            let idle_since = Arc::new(Mutex::new(Some(Instant::now())));
            let connection = Connection { peer: peer.ip(), idle_since, evicted: Notify::new() };
            let (connection, front, tls) = (Arc::new(connection), front.clone(), tls.clone());
            open.push(Arc::downgrade(&connection));
            tokio::spawn(async move {
                tokio::select! {
                    () = connection.evicted.notified() => {}
                    () = attend(stream, tls, &front, &connection) => {}
                }
            });
            // In a burst, those accepted get to send their request before they could be evicted.
            tokio::task::yield_now().await;
        }
    }
}

async fn accept(sockets: &[TcpListener]) -> std::io::Result<(TcpStream, SocketAddr)> {
    std::future::poll_fn(|context| {
        let ready = sockets.iter().map(|s| s.poll_accept(context)).find(|poll| poll.is_ready());
        ready.unwrap_or(std::task::Poll::Pending)
    })
    .await
}

/// Closes one connection unless there are fewer than `limit`. False if all are at work.
fn make_room(open: &mut Vec<Weak<Connection>>, limit: usize) -> bool {
    open.retain(|connection| connection.strong_count() > 0);
    if open.len() < limit {
        return true;
    }
    let idle = |(index, weak): (usize, &Weak<Connection>)| {
        let since = *weak.upgrade()?.idle_since.lock();
        Some((since?, index))
    };
    let Some((_, index)) = open.iter().enumerate().filter_map(idle).min() else { return false };
    open.swap_remove(index).upgrade().inspect(|connection| connection.evicted.notify_one());
    true
}

async fn attend<E: Endpoint>(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    front: &Front<E>,
    connection: &Connection,
) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(stream, front, connection).await };
    // Boxed, so that a plain connection does not carry the room for TLS.
    let secure = Box::pin(async {
        if let Ok(Ok(stream)) = timeout(HANDSHAKE_PATIENCE, tls.accept(stream)).await {
            converse(stream, front, connection).await;
        }
    });
    secure.await;
}

async fn converse<E: Endpoint>(
    mut stream: impl AsyncRead + AsyncWrite + Unpin + Send,
    front: &Front<E>,
    connection: &Connection,
) {
    let service = service_fn(|request| async move {
        Ok::<_, Infallible>(front.answer(request, connection).await)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_PATIENCE).max_buf_size(LARGEST_HEAD);
    if http.serve_connection(TokioIo::new(&mut stream), service).await.is_ok() {
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
