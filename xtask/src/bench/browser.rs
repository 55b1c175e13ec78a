//! deskrein and the two common MCP servers for browsers, doing the same work on the same pages.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use deskrein_lab::{Chromium, Client, Reply, Scratch, Site, Value, json};

use super::table::{Table, kb, mb, ms};
use super::{Bench, median, process};

const PEERS: [&str; 2] = ["@playwright/mcp@0.0.86", "chrome-devtools-mcp@1.13.0"];
/// Each call is made once to warm up, then this often.
const REPEATS: usize = 3;
const ELEMENTS: usize = 2000;

const FORM: &str = "<title>Form</title><h1>Order</h1>\
    <p><label>Name <input oninput='report(value)'></label><p><label>City <input></label>\
    <p><label>Size <select><option>Small<option>Large</select></label>\
    <p><label><input type=checkbox> Gift wrap</label><p><label>Note <textarea></textarea></label>\
    <p><button onclick='report(count.textContent = `Count ${++clicks}`)'>Add</button>\
    <p id=count>Count 0<script>clicks = 0</script>";

/// Rows of two buttons, a check box and a text, each named for its number.
fn large_page() -> String {
    let element = |n: usize| match n % 4 {
        1 => format!("<input type=checkbox aria-label=C{n}>"),
        2 => format!("<span>T{n}</span>"),
        _ => format!("<button>B{n}</button>"),
    };
    let row = |row: usize| {
        format!("<div>{}</div>", (row * 40..row * 40 + 40).map(element).collect::<String>())
    };
    format!(
        "<title>Large</title><style>* {{font-size: 8px}}</style>{}",
        (0..ELEMENTS / 40).map(row).collect::<String>()
    )
}

#[derive(Clone, Copy)]
enum Server {
    Ours,
    Playwright,
    DevTools,
}

type Request = (&'static str, Value);

impl Server {
    fn command(
        self,
        bench: &Bench,
        modules: &Path,
        browser: &str,
        scratch: &Path,
    ) -> Result<Command> {
        let mut command = Command::new(if let Self::Ours = self {
            bench.binary.clone()
        } else {
            bench.lab.node_program()?
        });
        match self {
            Self::Ours => command.arg("serve").env("DESKREIN_CDP_URL", browser),
            Self::Playwright => command
                .arg(modules.join(".bin/playwright-mcp"))
                .args(["--cdp-endpoint", browser, "--output-dir"])
                .arg(scratch),
            Self::DevTools => command
                .arg(modules.join(".bin/chrome-devtools-mcp"))
                .args(["--no-usage-statistics", "--no-performance-crux", "--browser-url", browser])
                .env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1"),
        };
        command.current_dir(scratch).env("HOME", scratch).env("DO_NOT_TRACK", "1");
        Ok(command)
    }

    fn navigate(self, url: &str) -> Request {
        match self {
            Self::Ours => ("Browser_Navigate", json!({"url": url})),
            Self::Playwright => ("browser_navigate", json!({"url": url})),
            Self::DevTools => ("navigate_page", json!({"pageId": 1, "type": "url", "url": url})),
        }
    }

    fn snapshot(self) -> Request {
        match self {
            // By default it would stop at 15,000 bytes.
            Self::Ours => {
                ("Browser_GetPageSnapshot", json!({"format_type": "tree", "max_length": 1_000_000}))
            }
            Self::Playwright => ("browser_snapshot", json!({})),
            Self::DevTools => ("take_snapshot", json!({"pageId": 1})),
        }
    }

    /// The ref on the snapshot's line with `part`.
    fn reference(self, snapshot: &Reply, part: &str) -> Result<String> {
        let marker = match self {
            Self::Ours => return Ok(snapshot.ref_of(part)),
            Self::Playwright => "[ref=",
            Self::DevTools => "uid=",
        };
        let rest = snapshot.line(part).split_once(marker).context("no ref")?.1;
        Ok(rest.split([' ', ']']).next().unwrap_or_default().to_owned())
    }

    fn click(self, target: &str) -> Request {
        match self {
            Self::Ours => ("Browser_Interact", json!({"action": "click", "selector": target})),
            Self::Playwright => ("browser_click", json!({"target": target})),
            Self::DevTools => ("click", json!({"pageId": 1, "uid": target})),
        }
    }

    fn fill(self, target: &str, text: &str) -> Request {
        match self {
            Self::Ours => {
                ("Browser_Interact", json!({"action": "fill", "selector": target, "value": text}))
            }
            Self::Playwright => ("browser_type", json!({"target": target, "text": text})),
            Self::DevTools => ("fill", json!({"pageId": 1, "uid": target, "value": text})),
        }
    }
}

/// One server's figures from one round.
struct Round {
    start: Duration,
    click: Duration,
    fill: Duration,
    snapshot: Duration,
    snapshot_bytes: usize,
    memory: usize,
}

fn repeated(mut work: impl FnMut(usize) -> Duration) -> Duration {
    work(0);
    median((1..=REPEATS).map(work).collect())
}

fn measure(server: Server, command: &mut Command) -> Result<Round> {
    let large = large_page();
    let site =
        Site::start(move |visit| Site::page(if visit.path == "/large" { &large } else { FORM }));
    let client = Client::start(command);
    let greeted = Instant::now() - client.spawned();
    let list = client.request("tools/list", deskrein_lab::json!({}));
    ensure!(list.message["result"]["tools"][0].is_object(), "no tools");
    let start = greeted + list.elapsed;
    let call = |(tool, arguments): Request| client.call(tool, arguments).ok();

    call(server.navigate(&site.url("/form")));
    let form = call(server.snapshot());
    let (button, field) =
        (server.reference(&form, "button \"Add\"")?, server.reference(&form, "textbox \"Name")?);
    let click = repeated(|index| {
        let elapsed = call(server.click(&button)).elapsed;
        site.heard(&format!("Count {}", index + 1));
        elapsed
    });
    ensure!(site.reports().len() == REPEATS + 1, "a click came twice");
    let fill = repeated(|index| {
        let text: String = format!("{index} é 😀 ")
            .chars()
            .chain("the quick brown fox ".chars().cycle())
            .take(100)
            .collect();
        let elapsed = call(server.fill(&field, &text)).elapsed;
        site.heard(&text);
        elapsed
    });

    call(server.navigate(&site.url("/large")));
    let mut text = String::new();
    let snapshot = repeated(|_| {
        let reply = call(server.snapshot());
        text = reply.text;
        reply.elapsed
    });
    let words: std::collections::HashSet<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let absent = (0..ELEMENTS)
        .find(|n| !words.contains(format!("{}{n}", ["B", "C", "T", "B"][n % 4]).as_str()));
    ensure!(absent.is_none(), "the snapshot lacks element {absent:?}");
    Ok(Round {
        start,
        click,
        fill,
        snapshot,
        snapshot_bytes: text.len(),
        memory: process::resident(client.pid()),
    })
}

pub fn run(bench: &Bench) -> Result<Table> {
    let modules = bench.lab.npm("browser-peers", &PEERS)?;
    let names = ["deskrein", PEERS[0], PEERS[1]];
    let mut rounds: [Vec<Round>; 3] = Default::default();
    // In turn, so that a busy moment on the machine falls on all alike.
    for _ in 0..bench.rounds {
        for (index, server) in
            [Server::Ours, Server::Playwright, Server::DevTools].into_iter().enumerate()
        {
            let (browser, scratch) = (Chromium::start(), Scratch::new()?);
            // Its own start must not be counted against the server's.
            let at_rest = || {
                process::busy_during(browser.pid(), Duration::from_millis(200))
                    < Duration::from_millis(20)
            };
            deskrein_lab::wait_until("the browser to come to rest", at_rest);
            let mut command = server.command(bench, &modules, &browser.url(), scratch.path())?;
            rounds[index].push(measure(server, &mut command).context(names[index])?);
        }
    }

    let mut table =
        Table::new("In a browser", &["", names[0], names[1], names[2], "Better peer ÷ deskrein"]);
    let mut times = |label, figure: fn(&Round) -> Duration| {
        let all = rounds.each_ref().map(|rounds| median(rounds.iter().map(figure).collect()));
        let ratio = all[1].min(all[2]).div_duration_f64(all[0]);
        table.row(label, all.map(ms).into_iter().chain([format!("{ratio:.1}")]));
    };
    times("Start to `tools/list`", |round| round.start);
    times("Click", |round| round.click);
    times("Fill, 100 characters", |round| round.fill);
    times("Snapshot of 2,000 elements", |round| round.snapshot);
    let mut sizes = |label, unit: fn(usize) -> String, figure: fn(&Round) -> usize| {
        let all = rounds.each_ref().map(|rounds| median(rounds.iter().map(figure).collect()));
        let ratio = all[1].min(all[2]) as f64 / all[0] as f64;
        table.row(label, all.map(unit).into_iter().chain([format!("{ratio:.2}")]));
    };
    sizes("That snapshot's text", kb, |round| round.snapshot_bytes);
    sizes("Memory after the work, without the browser", mb, |round| round.memory);
    Ok(table)
}
