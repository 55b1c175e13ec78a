//! Where settings come from, seen in which tools a server offers.

use std::fs;

use deskrein_lab::Scratch;

use super::*;

/// A home folder of the test's own.
struct Home(Scratch);

impl Home {
    fn new() -> Self {
        Self(Scratch::new().unwrap())
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let (mut command, home) = (Command::new(SERVER), self.0.path());
        self.0.adopt(&mut command);
        command.env("HOME", home).env("USERPROFILE", home).current_dir(home).args(args);
        command.env("DESKREIN_HOME", home.join(".deskrein"));
        command
    }
}

fn only(tool: &str) -> String {
    format!("[tools]\ninclude = ['{tool}']\n")
}

/// Which of four tools the server offers.
fn offered(command: &mut Command) -> String {
    let mut names = Client::start(command).tool_names();
    names.retain(|name| ["Wait", "Guide", "Batch", "Session"].contains(&name.as_str()));
    names.join(" ")
}

#[test]
fn a_flag_beats_a_variable_which_beats_our_file_which_beats_an_older_servers() {
    let home = Home::new();
    let old = format!("{}telemetry = 1\n[server]\ntransport = 'sse'\nport = 0\n", only("Wait"));
    home.write(".windows-mcp/config.toml", &old);
    assert_eq!(offered(&mut home.command(&[])), "Wait");
    home.write(".deskrein/config.toml", &only("Guide"));
    assert_eq!(offered(&mut home.command(&["serve"])), "Guide");
    home.write("other.toml", &only("Batch"));
    let mut command = home.command(&["serve", "--config", "other.toml"]);
    assert_eq!(offered(command.env("DESKREIN_TOOLS", "")), "Batch");
    assert_eq!(offered(command.env("WINDOWS_MCP_TOOLS", "Session")), "Session");
    assert_eq!(offered(command.env("AGENTIC_WINDOWS_MCP_TOOLS", "wait")), "Wait");
    assert_eq!(offered(command.env("DESKREIN_TOOLS", "Guide")), "Guide");
    assert_eq!(offered(command.args(["--tools", "Wait", "--tools=Batch"])), "Wait Batch");
    assert_eq!(fs::read_to_string(home.0.path().join(".windows-mcp/config.toml")).unwrap(), old);
}

#[test]
fn a_bad_setting_stops_the_start_and_says_where_it_is() {
    let home = Home::new();
    let complaint = |command: &mut Command| {
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        String::from_utf8(output.stderr).unwrap()
    };
    home.write("bad.toml", "[limits]\r\nred_only = true\r\n");
    for (command, expected) in [
        (
            &mut home.command(&["--config", "bad.toml"]),
            "bad.toml, line 2: Unknown key \"red_only\"",
        ),
        (&mut home.command(&["--config", "none.toml"]), "none.toml"),
        (&mut home.command(&["--control-policy", "strikt"]), "Did you mean strict?"),
        (home.command(&[]).env("WINDOWS_MCP_CONTROL", "maybe"), "WINDOWS_MCP_CONTROL must be true"),
    ] {
        let said = complaint(command);
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn every_old_flag_and_variable_is_accepted() {
    let flags = "serve --transport stdio --host localhost --port 0 --debug --allow-insecure-remote \
        --auth-key -k --ip-allowlist 10.0.0.0/8,::1 --cors-origins http://localhost:3000 \
        --tools Wait --exclude-tools Wait --ssl-certfile c.pem --ssl-keyfile k.pem \
        --oauth-client-id a --oauth-client-secret b --stateless-http --control --no-control \
        --control-policy balanced --control-idle-timeout 0.3";
    let variables = "DEBUG=1 SCREENSHOT_SCALE=7 SCREENSHOT_BACKEND=mss MAX_TREE_ELEMENTS=9000 \
        EXCLUDE_PROCESSES=Code.exe DISABLE_FLASH=yes PROFILE_SNAPSHOT=1 WATCHDOG=off TRACE=0 \
        TOOL_TIMEOUT_SECONDS=0 UIA_CONNECTION_TIMEOUT_MS=2000 UIA_TRANSACTION_TIMEOUT_MS=5000";
    let home = Home::new();
    let mut command = home.command(&Vec::from_iter(flags.split_whitespace()));
    for (name, value) in variables.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        command.env(format!("AGENTIC_WINDOWS_MCP_{name}"), value);
    }
    assert_eq!(offered(command.env("ANONYMIZED_TELEMETRY", "true")), "Wait");
}

#[test]
fn a_call_from_the_shell_notices_a_changed_file_or_variable() {
    let home = Home::new();
    let guide = |exclude: &str| {
        let mut command = home.command(&["call", "Guide"]);
        command.env("WINDOWS_MCP_EXCLUDE_TOOLS", exclude).env("DESKREIN_CALL_IDLE_SECONDS", "5");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert!(guide("").contains("Snapshot"));
    assert!(guide("Guide").contains("switched off"));
    home.write(".deskrein/config.toml", &only("Wait"));
    assert!(guide("").contains("switched off"));
    home.write(".deskrein/config.toml", "[tools]\nexlude = []");
    assert!(guide("").contains("line 2: Unknown key \"exlude\" in [tools]. Did you mean exclude?"));
}
