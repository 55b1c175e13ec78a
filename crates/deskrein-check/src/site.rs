//! A web server on loopback for a browser, which keeps what its pages report.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::wait::poll;

/// One request.
#[derive(Clone, Debug)]
pub struct Visit {
    /// The name that the browser used, without the port.
    pub host: String,
    /// With its query.
    pub path: String,
    /// Its payload.
    pub body: String,
}

impl Visit {
    /// Reads a request from `stream`, and writes what `pages` gives for it.
    pub fn serve(mut stream: impl Read + Write, pages: impl FnOnce(Self) -> Vec<u8>) -> Option<()> {
        let mut reader = BufReader::new(&mut stream);
        let lines = (&mut reader).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            head.iter()
                .find_map(|line| Some(line.to_lowercase().strip_prefix(name)?.trim().to_owned()))
        };
        let mut body =
            vec![0; header("content-length:").map_or(Some(0), |length| length.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        let (host, path) = (
            header("host:")?.split(':').next()?.to_owned(),
            head.first()?.split(' ').nth(1)?.to_owned(),
        );
        stream
            .write_all(&pages(Self {
                host,
                path,
                body: String::from_utf8_lossy(&body).into_owned(),
            }))
            .ok()?;
        stream.flush().ok()
    }
}

/// A running server. `127.0.0.1` and `localhost` both reach it, and to a browser they are two sites.
pub struct Site {
    /// Its port.
    pub port: u16,
    visits: Arc<Mutex<Vec<Visit>>>,
}

impl Site {
    /// A whole HTTP answer. Each of `headers` ends in CRLF.
    pub fn answer(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
        let (body, length) = (body.as_ref(), body.as_ref().len());
        let head = format!(
            "HTTP/1.1 {status}\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        [head.as_bytes(), body].concat()
    }

    /// The answer `200` with `body` of the media type `kind`.
    pub fn file(kind: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
        Self::answer("200 OK", &format!("Content-Type: {kind}; charset=utf-8\r\n"), body)
    }

    /// A page whose scripts can call `report(text)`.
    pub fn page(body: &str) -> Vec<u8> {
        let report = "<script>report = text => void navigator.sendBeacon('/report', text)</script>";
        Self::file("text/html", format!("<!doctype html><link rel=icon href=data:,>{report}{body}"))
    }

    /// Answers each request, on a thread of its own, with what `pages` gives.
    pub fn start(pages: impl Fn(&Visit) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let site = Self {
            port: listener.local_addr().expect("its address").port(),
            visits: Arc::default(),
        };
        let visits = site.visits.clone();
        let answer = Arc::new(move |visit: Visit| {
            visits.lock().push(visit.clone());
            if visit.path == "/report" {
                Self::answer("204 No Content", "", "")
            } else {
                pages(&visit)
            }
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let answer = answer.clone();
                std::thread::spawn(move || Visit::serve(stream, &*answer));
            }
        });
        site
    }

    /// The address of `path`.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The address of `path` on the other site.
    pub fn other_url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    /// Every request so far.
    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }

    /// What pages have reported so far. Reports may overtake each other.
    pub fn reports(&self) -> Vec<String> {
        self.visits()
            .into_iter()
            .filter(|visit| visit.path == "/report")
            .map(|visit| visit.body)
            .collect()
    }

    /// Waits until a page has reported `text`.
    #[track_caller]
    pub fn heard(&self, text: &str) {
        let heard = poll(|| self.reports().iter().any(|report| report == text).then_some(()));
        assert!(heard.is_some(), "no page reported {text:?}, only {:?}", self.reports());
    }
}
