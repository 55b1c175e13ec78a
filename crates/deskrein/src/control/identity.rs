//! Who started this process.

use deskrein_control::Agent;
use deskrein_core::{Code, Error, Result, STARTED_BY_TOOL};
use deskrein_system::process::{Ancestor, ancestors};

/// Programs that only pass a command on. Approving one would approve every agent that uses it.
const LAUNCHERS: &str = "bash bunx cargo cmd dash deskrein disclaimer env fish ksh login nohup npm \
    npm-cli npx npx-cli pipx pnpm powershell pwsh sh start sudo timeout uv uvx xtask yarn zsh";
/// Programs that are known by the script that they run.
const INTERPRETERS: [&str; 7] = ["bun", "deno", "java", "node", "python", "pythonw", "ruby"];
/// Parts of a script's path that say nothing about whose it is.
const GENERIC: &str = "__main__ bin build cli dist index lib main out src versions";

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// The parts of `path` from the last, which has no ending.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    let mut parts = path.rsplit(['/', '\\']);
    let file = parts.next().map(|file| file.rsplit_once('.').map_or(file, |(stem, _)| stem));
    file.into_iter().chain(parts)
}

/// `path` with `*` for each number like `1.2.3`, so that an approval outlasts an update.
fn without_versions(path: &str) -> String {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let characters: Vec<char> = path.chars().collect();
    let runs = characters.chunk_by(|a, b| is_numeric(*a) == is_numeric(*b));
    let general = |run: String| {
        let number = run.trim_matches('.');
        if is_numeric(run.chars().next().unwrap_or(' ')) && number.contains('.') {
            run.replace(number, "*")
        } else {
            run
        }
    };
    runs.map(|run| general(run.iter().collect())).collect()
}

/// The first of `line` that is more than a launcher, or else the last.
fn agent_among(line: impl Iterator<Item = Ancestor>) -> Agent {
    let mut agent = Agent { id: "unknown".into(), name: "An agent".into(), oauth: false };
    for Ancestor { program, arguments } in line {
        let program = program.strip_suffix(" (deleted)").unwrap_or(&program);
        let own = parts(program).next().unwrap_or_default();
        let plain = own.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
        // Code given on the command line is no name, and may hold anything.
        let script = arguments
            .iter()
            .take_while(|it| !matches!(it.as_str(), "-c" | "-e"))
            .find(|it| !it.starts_with('-'));
        let script = script.filter(|_| INTERPRETERS.contains(&plain.as_str()));
        let path = script.map_or(program, String::as_str);
        let telling = |part: &&str| !is_listed(GENERIC, part) && part.contains(char::is_alphabetic);
        agent.name = parts(path).find(telling).unwrap_or(own).to_owned();
        agent.id = without_versions(
            &script.map_or(program.to_owned(), |script| format!("{program} {script}")),
        );
        if !is_listed(LAUNCHERS, &agent.name) {
            break;
        }
    }
    agent
}

/// The program that started this process, past any shells and launchers.
pub fn parent_program() -> Agent {
    agent_among(ancestors())
}

/// Fails if a tool of ours started this process. Commands that loosen control ask first.
pub fn refuse_if_started_by_tool() -> Result<()> {
    let own = std::env::current_exe().map(|path| path.to_string_lossy().into_owned());
    let is_server = |above: Ancestor| own.as_ref().is_ok_and(|own| *own == above.program);
    if std::env::var_os(STARTED_BY_TOOL).is_some() || ancestors().any(is_server) {
        let message = "Only the person may do this, and an agent's tool started this command. Run it \
                       in a terminal that you opened yourself, or use the tray.";
        return Err(Error::new(Code::PolicyDenied, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known_as(line: &[&str]) -> (String, String) {
        let agent = agent_among(line.iter().map(|command| {
            let mut words = command.split(' ').map(str::to_owned);
            Ancestor { program: words.next().unwrap(), arguments: words.collect() }
        }));
        (agent.name, agent.id)
    }

    #[test]
    fn an_agent_is_known_by_its_own_program_across_updates() {
        for (line, name, id) in [
            (
                &[r"C:\Windows\CMD.EXE /c", r"C:\bin\uvx.exe", r"C:\A\app-0.9.12\claude.exe"][..],
                "claude",
                r"C:\A\app-*\claude.exe",
            ),
            (
                &[
                    "/bin/sh -c x",
                    "/bin/node /m/npm/bin/npx-cli.js",
                    "/bin/node --trace /m/gemini-cli/dist/index.js -p hi",
                ],
                "gemini-cli",
                "/bin/node /m/gemini-cli/dist/index.js",
            ),
            (&["/usr/bin/python3.11 -m bot.app"], "bot", "/usr/bin/python* bot.app"),
            (&["/usr/bin/python3 -c secret"], "python3", "/usr/bin/python3"),
            (&["/h/claude/versions/2.1.30"], "claude", "/h/claude/versions/*"),
            (&["/bin/bash"], "bash", "/bin/bash"),
            (&[], "An agent", "unknown"),
        ] {
            assert_eq!(known_as(line), (name.to_owned(), id.to_owned()));
        }
    }
}
