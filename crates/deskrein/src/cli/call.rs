//! `deskrein call`: one tool call from a shell.

use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_control::Home;
use deskrein_core::{Error, Result};
use interprocess::local_socket::Stream;
use serde_json::{Map, Value};

use super::socket::{Request, Response, address};
use super::{keeper, print};
use crate::tool::Reply;

/// How many pictures the `images` folder keeps.
const KEPT_IMAGES: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The tool; `deskrein tools` lists them
    #[arg(required_unless_present = "stop")]
    tool: Option<String>,
    /// Its parameters, such as name=Save or loc=10,20
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    /// End the background server that keeps the refs
    #[arg(long, conflicts_with = "tool")]
    stop: bool,
}

pub fn run(options: Options) -> Result<ExitCode> {
    let Some(tool) = options.tool else {
        if let Ok(stream) = address().and_then(|address| address.connect()) {
            let _ = exchange(&stream, &Request::Stop);
        }
        return Ok(ExitCode::SUCCESS);
    };
    let outcome = pairs(options.arguments).and_then(|arguments| call(tool, arguments));
    Ok(outcome.unwrap_or_else(|error| {
        print(&Reply::failure(error).render());
        ExitCode::FAILURE
    }))
}

fn pairs(arguments: Vec<String>) -> Result<Map<String, Value>> {
    let mut pairs = Map::new();
    for (index, argument) in arguments.iter().enumerate() {
        let Some((key, value)) = argument.split_once('=') else {
            let place = index + 1;
            return Err(Error::invalid(format!(
                "Parameter {place} is not key=value. Quote a value with spaces: text=\"two words\"."
            )));
        };
        if pairs.insert(key.to_owned(), value.into()).is_some() {
            return Err(Error::invalid(format!("{key} is given twice.")));
        }
    }
    Ok(pairs)
}

fn call(tool: String, arguments: Map<String, Value>) -> Result<ExitCode> {
    // A mistake in the settings is reported as that, not as a server that cannot be reached.
    crate::config::Config::current()?;
    let address = address().map_err(|cause| Error::io("reach the background server", &cause))?;
    let stream = address.connect_or_start(keeper::COMMAND)?;
    let (folder, agent) = (std::env::current_dir().ok(), crate::control::parent_program());
    let request = Request::Call { tool, arguments, folder, agent };
    let response = exchange(&stream, &request);
    let response = response.map_err(|cause| {
        Error::io("read the background server's answer", &cause).after_sending()
    })?;
    // Before the text, so that its trailer stays the last line.
    for (mime, data) in &response.images {
        print(&format!("Saved image: {}", save(mime, data).map_err(Error::after_sending)?));
    }
    print(&response.text);
    Ok(if response.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn exchange(mut stream: &Stream, request: &Request) -> io::Result<Response> {
    stream.write_all(format!("{}\n", serde_json::to_string(request)?).as_bytes())?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Saves a picture in the state folder, drops the oldest beyond [`KEPT_IMAGES`], gives its path.
fn save(mime: &str, data: &str) -> Result<String> {
    let home = Home::from_env();
    let bytes =
        BASE64.decode(data).map_err(|c| Error::io("read a picture", &io::Error::other(c)))?;
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f");
    let extension = mime.trim_start_matches("image/").replace("jpeg", "jpg");
    let path = home.write("images", &format!("call-{time}.{extension}"), &bytes)?;

    let entries = std::fs::read_dir(home.folder("images")?).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("call-"));
    let mut files: Vec<_> = ours.map(|entry| entry.path()).collect();
    files.sort();
    for old in files.iter().rev().skip(KEPT_IMAGES) {
        let _ = std::fs::remove_file(old);
    }
    Ok(path.display().to_string())
}
