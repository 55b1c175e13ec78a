//! A web server of the test's own, on a loopback address.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// A whole HTTP answer. `headers` end in CRLF.
pub fn answer(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\n{headers}Connection: close\r\n\r\n").as_bytes(), body.as_ref()]
        .concat()
}

pub fn html(body: impl AsRef<[u8]>) -> Vec<u8> {
    answer("200 OK", "Content-Type: text/html\r\n", body)
}

pub fn redirect(to: &str) -> Vec<u8> {
    answer("302 Found", &format!("Location: {to}\r\n"), "")
}

pub struct Site {
    pub address: SocketAddr,
    /// The path of each connection's request.
    visits: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// Answers each path with what `pages` gives.
    pub fn start(pages: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        Self::start_on("127.0.0.1", None, pages)
    }

    pub fn start_on(
        ip: &str,
        tls: Option<Arc<ServerConfig>>,
        pages: impl Fn(&str) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((ip, 0)).unwrap();
        let site = Self { address: listener.local_addr().unwrap(), visits: Arc::default() };
        let visits = site.visits.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                let page = |path: &str| {
                    visits.lock().push(path.to_owned());
                    pages(path)
                };
                match tls.clone().map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(connection) => {
                        let mut stream = StreamOwned::new(connection, stream);
                        serve(&mut stream, page);
                        stream.conn.send_close_notify();
                        let _ = stream.flush();
                    }
                    None => serve(&mut stream, page),
                }
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn visits(&self) -> Vec<String> {
        self.visits.lock().clone()
    }
}

fn serve(stream: &mut (impl Read + Write), page: impl Fn(&str) -> Vec<u8>) {
    let lines = BufReader::new(&mut *stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let _ = stream.write_all(&page(path));
}
