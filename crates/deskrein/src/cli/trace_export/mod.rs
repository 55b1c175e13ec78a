//! `deskrein trace-export`: all traces as one stream of JSON lines, or as one page.

mod page;
mod pictures;
mod timeline;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use deskrein_control::{Home, Merged};
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result};
use pictures::Pictures;
use timeline::Timeline;

use crate::config::{Config, Flags};

#[derive(clap::Args)]
pub struct Options {
    /// The folder of trace files [default: the one that servers write to]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Write one self-contained page with the timeline and its pictures
    #[arg(long)]
    html: bool,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    config: Flags<0>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (home, settings) = (Home::from_env(), Config::load(&options.config)?.settings);
    let folder = match options.dir.as_ref().or(settings.trace.directory.as_ref()) {
        Some(folder) => folder.clone(),
        None => home.path()?.join("traces"),
    };
    let merged = folder.exists().then(|| Merged::read(&folder)).transpose()?;
    let Some(merged) = merged.filter(|merged| merged.files + merged.warnings.len() > 0) else {
        let message = format!(
            "There is no trace-*.jsonl in {}. [trace] enabled = true in config.toml starts a trace.",
            quote(&folder.to_string_lossy())
        );
        return Err(Error::new(Code::NotFound, message));
    };

    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        if options.html {
            page::write(&mut out, &Timeline::of(&merged)?, &Pictures::new(&home, &folder))?;
        } else {
            merged.each(|_, line| out.write_all(line).and_then(|()| out.write_all(b"\n")))?;
        }
        out.flush()
    };
    let written = match &options.output {
        Some(path) => save(path, write),
        None => write(&mut io::stdout().lock()),
    };
    // A reader that has had enough, such as `head`, is no error.
    if let Some(cause) = written.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
        let name = options.output.as_ref().map(|path| quote(&path.to_string_lossy()));
        return Err(Error::io(
            format_args!("write {}", name.as_deref().unwrap_or("stdout")),
            &cause,
        ));
    }
    merged.warnings.iter().for_each(|warning| eprintln!("deskrein: {warning}"));
    let Merged { files, bad_lines, .. } = merged;
    eprintln!("{} event(s) from {files} file(s); {bad_lines} bad line(s) skipped.", merged.count());
    Ok(ExitCode::SUCCESS)
}

/// Writes beside `path` and renames, so that a failure leaves what was there.
fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    if path.metadata().is_ok_and(|meta| !meta.is_file()) {
        return Err(io::Error::other("it is not a file"));
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    write(&mut file)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
