use deskrein_lab::{Client, json};

use crate::lodger::{Door, Lodger, in_the_foreground, left_behind};
use crate::{number_after, script, server, start_job};

/// A job with a child and a detached grandchild.
fn family(client: &Client) -> (String, [Lodger; 2]) {
    let door = Door::new();
    let command = format!("{}; {}", left_behind(), in_the_foreground());
    let job = start_job(client, json!({"command": command, "env": door.env()}));
    (job, [door.arrival(), door.arrival()])
}

#[test]
fn a_job_is_talked_to_and_waited_for() {
    let client = server();
    let command = script(
        r#"echo Ready; while read -r line; do echo "got $line"; done; echo bye >&2; exit 3"#,
        r#"'Ready'; while ($line = [Console]::ReadLine()) { "got $line" }; [Console]::Error.WriteLine('bye'); exit 3"#,
    );
    let job = start_job(&client, json!({"command": command}));
    let wait_for = |text, wait| {
        client.call("JobStatus", json!({"job_id": job, "wait_for": text, "wait": wait}))
    };
    wait_for("ready", 30).ok().has("State: running").has("Matched: \"Ready");
    wait_for("ready", 0).fails("TIMEOUT").has("State: running");

    for word in ["één", "twee"] {
        client.call("JobInput", json!({"job_id": job, "text": format!("{word}\n")})).ok();
        wait_for("got ", 30).ok().has("Matched: \"got ");
    }
    client.call("JobInput", json!({"job_id": job, "close": true})).ok();
    let ended = client.call("JobStatus", json!({"job_id": job, "wait": 30})).ok();
    ended.has("Job: job-1\nState: exited\nExit Code: 3\nPID: ").has("):\nbye").lacks("Stopped:");

    wait_for("never", 30).fails("NOT_FOUND").has("Exit Code: 3");
    client.call("JobInput", json!({"job_id": job, "text": "x"})).refused("IO_ERROR").has("exited");
    let [out, err] = script([23, 4], [26, 5]);
    assert_eq!(
        client.call("JobOutput", json!({"job_id": job, "stream": "both"})).ok().text,
        format!(
            "Job: job-1 (exited)\nstdout (next offset {out}):\nReady\ngot één\ngot twee\n\
             stderr (next offset {err}):\nbye"
        )
    );
    let last = client.call("JobOutput", json!({"job_id": "1", "offset": script(-9, -10)})).ok();
    last.has("):\ngot twee\n[stream=stderr has");
    client.call("JobStatus", json!({})).ok().has("Jobs (1):\njob-1 exited code=3 pid=");
    client.call("JobStop", json!({"job_id": "job-9"})).refused("NOT_FOUND").has("Jobs: job-1.");
}

#[test]
fn stopping_a_job_ends_its_tree_and_no_other() {
    let client = server();
    let ((job, ours), (_, others)) = (family(&client), family(&client));
    client.call("JobStatus", json!({"job_id": job, "wait": 0.01})).ok().has("State: running");
    client.call("JobStop", json!({"job_id": job})).ok().has("State: exited").has("Stopped: yes");
    assert_eq!(ours.map(|mut lodger| lodger.is_alive()), [false; 2]);
    assert_eq!(others.map(|mut lodger| lodger.is_alive()), [true; 2]);
}

#[test]
fn stopping_a_finished_job_ends_what_it_left_running() {
    let (client, door) = (server(), Door::new());
    let job = start_job(&client, json!({"command": left_behind(), "env": door.env()}));
    let mut lodger = door.arrival();
    client.call("JobStatus", json!({"job_id": job, "wait": 30})).ok().has("Exit Code: 0");
    assert!(lodger.is_alive());
    client.call("JobStop", json!({"job_id": job})).ok().has("Exit Code: 0");
    assert!(!lodger.is_alive());
}

#[test]
fn jobs_end_with_a_server_that_leaves_or_is_killed() {
    for end in [Client::close, Client::kill] {
        let mut client = server();
        let (_, mut lodgers) = family(&client);
        end(&mut client);
        lodgers.iter_mut().for_each(Lodger::wait_for_end);
    }
}

#[test]
fn a_flood_keeps_its_start_and_end_and_a_line_in_it_is_not_missed() {
    let client = server();
    let command = script(
        "echo first; read -r _; flood() { yes 123456789 | head -n 500000; }; flood; echo needle; flood; echo last",
        "$o = [Console]::OpenStandardOutput(); $null = [Console]::ReadLine(); $f = \"123456789`n\" * 500000; \
         $b = [Text.Encoding]::ASCII.GetBytes(\"first`n${f}needle`n${f}last`n\"); $o.Write($b, 0, $b.Length)",
    );
    let job = start_job(&client, json!({"command": command}));
    let waiting = client.begin("JobStatus", json!({"job_id": job, "wait_for": "needle"}));
    client.progress(&waiting, 1);
    client.call("JobInput", json!({"job_id": job, "text": "\n"})).ok();
    client.finish(waiting).ok().has("Matched: \"needle");

    let status = client.call("JobStatus", json!({"job_id": job, "wait": 30})).ok().has("last");
    assert_eq!(number_after(&status, "next offset "), 10_000_018);
    assert!((1_000_000..1_200_000).contains(&number_after(&status, "Output buffered: stdout ")));
    client.call("JobOutput", json!({"job_id": job})).ok().has("):\nfirst\n123456789\n");
    let middle = client.call("JobOutput", json!({"job_id": job, "offset": 5_000_000})).ok();
    middle.has("characters were dropped here]");
}

#[cfg(unix)]
#[test]
fn a_job_that_ignores_the_polite_signal_and_clears_its_environment_is_ended() {
    let (client, door) = (server(), Door::new());
    let lodger = format!("env -i LODGER_ADDRESS=$LODGER_ADDRESS {}", in_the_foreground());
    let command = format!("trap '' TERM; set -m; ({lodger} &); read -r _");
    let job = start_job(&client, json!({"command": command, "env": door.env()}));
    let mut lodger = door.arrival();
    client.call("JobStop", json!({"job_id": job})).ok().has("Exit Code: 137");
    assert!(!lodger.is_alive());
}

#[cfg(unix)]
#[test]
fn finished_jobs_make_room_and_running_ones_are_limited() {
    let client = server();
    let jobs: Vec<_> = (0..32).map(|_| start_job(&client, json!({"command": "cat"}))).collect();
    let more = json!({"command": "cat", "background": true});
    client.call("Shell", more.clone()).refused("POLICY_DENIED").has("32 jobs are running");
    client.call("JobStop", json!({"job_id": jobs[4]})).ok();
    client.call("Shell", more).ok().has("job-33");
    client.call("JobStatus", json!({})).ok().has("Jobs (32)").has("job-1 running").lacks("job-5 ");
}

#[cfg(unix)]
#[test]
fn a_job_from_the_command_line_starts_in_the_current_folder_and_outlasts_the_idle_time() {
    let home = deskrein_lab::Scratch::new().unwrap();
    let mut call = std::process::Command::new(crate::SERVER);
    home.adopt(&mut call);
    call.env("DESKREIN_HOME", home.path()).env("DESKREIN_CALL_IDLE_SECONDS", "1");
    call.args(["call", "Shell", "command=sleep 2.5; touch finished", "background=true"]);
    assert!(call.current_dir(home.path()).output().unwrap().status.success());
    deskrein_lab::wait_until("the job's file", || home.path().join("finished").exists());
}
