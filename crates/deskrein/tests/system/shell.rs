use std::fs;

use deskrein_lab::{Client, json, wait_until};
use tempfile::TempDir;

use crate::lodger::{Door, in_the_foreground, left_behind};
use crate::{SHELL, headless, number_after, run, script, server};

#[test]
fn both_streams_and_the_exit_code_come_back_as_utf8() {
    let command = script(
        "echo 'é 日本 😀 \"q\"'; echo 'Fehler ü' >&2; exit 7",
        "'é 日本 😀 \"q\"'; [Console]::Error.WriteLine('Fehler ü'); exit 7",
    );
    assert_eq!(
        run(&server(), command).ok().text,
        "Response: é 日本 😀 \"q\"\nStatus Code: 7\nStderr: Fehler ü\n\
         [disposition delivery=delivered_unverified retry=unsafe]"
    );
}

#[test]
fn cwd_env_and_stdin_reach_the_script_as_they_are() {
    let folder = tempfile::Builder::new().prefix("dé [1] $x ").tempdir().unwrap();
    let command = script(
        r#"printf '%s|%s|%s' "$NOTE" "$COUNT" "$(cat)" > seen.txt"#,
        r#"Set-Content -NoNewline -LiteralPath seen.txt "$env:NOTE|$env:COUNT|$(@($input) -join "`n")""#,
    );
    let env = json!({"NOTE": "a 'b' \"c\" $(d) %e% é", "COUNT": 3});
    let arguments = json!({"command": command, "cwd": folder.path(), "env": env, "stdin": "ü\n日"});
    server().call(SHELL, arguments).ok().has("Status Code: 0");
    let seen = fs::read_to_string(folder.path().join("seen.txt")).unwrap();
    assert_eq!(seen, "a 'b' \"c\" $(d) %e% é|3|ü\n日");
}

#[test]
fn a_command_that_reads_stdin_gets_none_of_the_clients_messages() {
    let client = server();
    let command = script("wc -c", "[Console]::In.ReadToEnd().Length");
    let pending = client.begin(SHELL, json!({"command": command}));
    client.call("JobStatus", json!({})).ok().has("Jobs (0)");
    assert_eq!(client.finish(pending).ok().line("Response:").split_whitespace().last(), Some("0"));
}

#[test]
fn a_script_longer_than_any_command_line_runs() {
    let text = "é".repeat(1_500_000);
    let command = script(
        format!("x='{text}'\nprintf %s \"$x\" | wc -c"),
        format!("$x='{text}'\n[Text.Encoding]::UTF8.GetByteCount($x)"),
    );
    run(&server(), &command).ok().has("3000000\nStatus Code: 0");
}

#[test]
fn a_client_that_passes_no_environment_still_gets_a_working_one() {
    let mut command = headless();
    command.env_clear().env("DESKREIN_AUTH_KEY", "hush");
    if cfg!(windows) {
        // Where this machine has pwsh; and Wine cannot start a program without its own variables.
        let kept = |name: &str| name.eq_ignore_ascii_case("PATH") || name.starts_with("WINE");
        command.envs(std::env::vars().filter(|(name, _)| kept(name)));
    }
    let check = script(
        r#"ls -d "$HOME" >/dev/null && [ "$USER" = "$(id -un)" ] && echo "fine[$DESKREIN_AUTH_KEY]""#,
        r#"if ((Test-Path $env:USERPROFILE, $env:SystemRoot) -notcontains $false) { cmd /c echo "fine[$env:DESKREIN_AUTH_KEY]" }"#,
    );
    run(&Client::start(&mut command), check).ok().has("Response: fine[]\nStatus Code: 0");
}

#[test]
fn a_program_left_running_holds_neither_the_call_nor_the_server_and_lives_on() {
    let (mut client, door) = (server(), Door::new());
    let command = format!("{}; echo done", left_behind());
    client.call(SHELL, json!({"command": command, "env": door.env()})).ok().has("done");
    let mut lodger = door.arrival();
    assert!(lodger.is_alive(), "its output must still be read");
    client.close();
    server().call("Process", json!({"mode": "kill", "pid": lodger.pid, "force": true})).ok();
    lodger.wait_for_end();
}

#[test]
fn a_timeout_ends_the_whole_tree_and_returns_the_output_so_far() {
    let (client, door) = (server(), Door::new());
    let command = format!("echo so-far; {}; {}; echo late", left_behind(), in_the_foreground());
    let timeout = script(4, 20);
    let call =
        client.begin(SHELL, json!({"command": command, "env": door.env(), "timeout": timeout}));
    let lodgers = [door.arrival(), door.arrival()];
    let reply = client.finish(call).fails("TIMEOUT").delivery("delivery_uncertain");
    reply
        .has("Response: so-far")
        .has("Status Code: 1")
        .has("Command execution timed out")
        .lacks("late");
    assert_eq!(lodgers.map(|mut lodger| lodger.is_alive()), [false; 2]);
}

#[test]
fn a_cancelled_call_ends_the_whole_tree_and_its_output_is_kept() {
    let (client, door) = (server(), Door::new());
    let command = format!("echo so-far; {}; {}", left_behind(), in_the_foreground());
    let call = client.begin(SHELL, json!({"command": command, "env": door.env(), "timeout": 600}));
    let mut lodgers = [door.arrival(), door.arrival()];
    client.cancel(&call);
    lodgers.iter_mut().for_each(|lodger| lodger.wait_for_end());
    wait_until("the job", || client.call("JobStatus", json!({})).text.contains("job-1 exited"));
    client.call("JobOutput", json!({"job_id": "job-1"})).ok().has("so-far");
}

#[test]
fn long_output_keeps_its_head_and_tail_and_the_rest_can_be_paged() {
    let client = server();
    let command = script(
        "seq -f 'é%g' 1 20000",
        "[Console]::Out.Write(((1..20000).ForEach({\"é$_`n\"}) -join ''))",
    );
    let reply = run(&client, command).ok().has("Response: é1\né2\n").has("é20000\nStatus Code: 0");
    assert!(reply.text.len() < 25_000);

    let numbers = |text: &str| -> Vec<u32> {
        text.lines().filter_map(|line| line.rsplit_once('é')?.1.parse().ok()).collect()
    };
    let mut seen = numbers(reply.text.split("[truncated").next().unwrap());
    let mut offset = number_after(&reply, "JobOutput job_id=job-1 stream=stdout offset=");
    loop {
        let page = client.call("JobOutput", json!({"job_id": "job-1", "offset": offset})).ok();
        seen.extend(numbers(&page.text));
        offset = number_after(&page, "next offset ");
        if !page.text.contains("[truncated") {
            break;
        }
    }
    assert!(seen.into_iter().eq(1..=20000));
}

#[test]
fn a_repeated_key_runs_the_command_once() {
    let (client, door, folder) = (server(), Door::new(), TempDir::new().unwrap());
    let mut arguments = json!({
        "command": format!("echo ran >> log.txt; {}", in_the_foreground()),
        "env": door.env(),
        "cwd": folder.path().join("later"),
        "idempotency_key": "deploy-1",
    });
    client.call(SHELL, arguments.clone()).refused("INVALID_ARGS").has("is not a folder");
    fs::create_dir(folder.path().join("later")).unwrap();

    let first = client.begin(SHELL, arguments.clone());
    let lodger = door.arrival();
    client.call(SHELL, arguments.clone()).fails("IDEMPOTENT_IN_PROGRESS");
    drop(lodger);
    assert_eq!(client.finish(first).ok().text, client.call(SHELL, arguments.clone()).text);
    assert_eq!(fs::read_to_string(folder.path().join("later/log.txt")).unwrap().trim(), "ran");

    arguments["command"] = "echo other".into();
    client.call(SHELL, arguments).refused("INVALID_ARGS").has("another call");
}

#[test]
fn bad_arguments_are_refused_before_anything_runs() {
    let client = server();
    for (arguments, hint) in [
        (json!({"command": " "}), "command is empty"),
        (json!({"command": "echo \0"}), "NUL"),
        (json!({"command": "echo", "env": "A=1"}), "env must be like"),
        (json!({"command": "echo", "env": {"A=B": "1"}}), "env cannot set \"A=B\""),
        (json!({"command": "echo", "timeout": 0}), "timeout must be from 1"),
        (json!({"command": "echo", "timeout": 5, "background": true}), "timeout has no effect"),
    ] {
        client.call(SHELL, arguments).refused("INVALID_ARGS").has(hint);
    }
}

#[cfg(unix)]
#[test]
fn a_shell_that_is_not_posix_is_passed_over_and_powershell_is_listed_where_it_is() {
    let folder = TempDir::new().unwrap();
    for name in ["fish", "pwsh"] {
        std::os::unix::fs::symlink("/usr/bin/false", folder.path().join(name)).unwrap();
    }
    let mut command = headless();
    let client =
        Client::start(command.env("SHELL", folder.path().join("fish")).env("PATH", folder.path()));
    run(&client, "printf '\\377x'; kill -9 $$").ok().has("Response: \u{fffd}x\nStatus Code: 137");
    assert!(client.tool_names().contains(&"PowerShell".to_owned()));
}

#[cfg(windows)]
mod powershell {
    use super::*;

    #[test]
    fn errors_are_plain_text() {
        let command = "Write-Progress Busy; Write-Error 'zerbrochen ü'; Get-Item C:\\no-such-thing";
        let reply =
            run(&server(), command).ok().has("Status Code: 1\nStderr: ").has("zerbrochen ü");
        reply.has("no-such-thing").lacks("CLIXML").lacks("\u{1b}").lacks("$__");
    }

    #[test]
    fn a_syntax_error_names_its_line_and_nothing_runs() {
        let reply = run(&server(), "'fir' + 'st'\nif ('é' {").ok().has("Status Code: 1");
        reply.has("line:2").has("'é'").lacks("first").lacks("$__");
    }

    #[test]
    fn the_status_is_that_of_the_last_statement_and_tables_are_not_lost() {
        let client = server();
        let command = "using namespace System.IO\n[pscustomobject]@{Kind=[Path]::GetExtension('a.md')}\n\
                       $null = cmd /c exit 5\ncmd /c exit 5 # the last line";
        run(&client, command).ok().has("Kind").has(".md").has("Status Code: 5");
        run(&client, "cmd /c exit 5; 'mended'").ok().has("Response: mended\nStatus Code: 0");
    }

    #[test]
    fn a_variable_saved_after_the_server_started_is_seen() {
        let (client, name) = (server(), format!("DESKREIN_TEST_{}", std::process::id()));
        let registry = |arguments: &[&str]| {
            let mut reg = std::process::Command::new("reg");
            reg.args([arguments[0], r"HKCU\Environment", "/f", "/v", &name]).args(&arguments[1..]);
            assert!(reg.output().unwrap().status.success());
        };
        let command = format!("\"[$env:{name}]\"");
        run(&client, &command).has("[]");
        registry(&["add", "/d", "fresh"]);
        let reply = run(&client, &command);
        registry(&["delete"]);
        reply.has("[fresh]");
    }
}
