//! A whole coding job, over MCP alone.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use deskrein_lab::{Client, json};

use crate::{headless, start_job};

const PRICES: &str = "TAX = 0.19\n\n\ndef gross(net):\n    return round(net * (1 + TAX))\n";
const TESTS: &str = "import unittest\nfrom prices import TAX, gross\n\n\n\
    class Prices(unittest.TestCase):\n    def test_gross(self):\n        \
    self.assertAlmostEqual(gross(50), 50 * (1 + TAX), delta=0.01)\n";

/// Keeps the machine's own git settings, such as signing, out of the test.
const GIT: [(&str, &str); 6] = [
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_AUTHOR_NAME", "Test"),
    ("GIT_AUTHOR_EMAIL", "test@example.org"),
    ("GIT_COMMITTER_NAME", "Test"),
    ("GIT_COMMITTER_EMAIL", "test@example.org"),
];

fn git(folder: &Path, arguments: &[&str]) -> String {
    let output =
        Command::new("git").args(arguments).current_dir(folder).envs(GIT).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_repository_is_cloned_searched_edited_tested_mended_and_committed() {
    let folder = tempfile::tempdir().unwrap();
    let (origin, clone) = (folder.path().join("origin"), folder.path().join("my shöp"));
    fs::create_dir(&origin).unwrap();
    fs::write(origin.join("prices.py"), PRICES.replace('\n', "\r\n")).unwrap();
    fs::write(origin.join("test_prices.py"), TESTS).unwrap();
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        git(&origin, step);
    }

    let client = Client::start(headless().envs(GIT));
    let shell = |command: &str, cwd: &Path| {
        client.call("Shell", json!({"command": command, "cwd": cwd})).ok().has("Status Code: 0")
    };
    let edit = |old: &str, new: &str| {
        let path = clone.join("prices.py");
        client
            .call(
                "FileSystem",
                json!({"mode": "edit", "path": path, "old_text": old, "new_text": new}),
            )
            .ok()
    };
    let test = || {
        let job = start_job(&client, json!({"command": "python3 -B -m unittest", "cwd": clone}));
        (client.call("JobStatus", json!({"job_id": job, "wait": 30})).ok(), job)
    };

    shell("git clone origin 'my shöp'", folder.path());
    let found =
        client.call("FileSystem", json!({"mode": "search", "path": clone, "content": "TAX = "}));
    found.ok().has("prices.py").has("TAX = 0.19");
    edit("TAX = 0.19", "TAX = 0.21");

    let (status, job) = test();
    status.has("Exit Code: 1");
    let failure = client.call("JobOutput", json!({"job_id": job, "stream": "stderr"})).ok();
    failure.has("FAIL: test_gross").has("AssertionError: 60 != 60.5");
    let read = client.call("FileSystem", json!({"mode": "read", "path": clone.join("prices.py")}));
    read.ok().has("return round(net * (1 + TAX))");
    edit(
        "gross(net):\n    return round(net * (1 + TAX))",
        "gross(net):\n    return round(net * (1 + TAX), 2)",
    );
    test().0.has("Exit Code: 0").has("\nOK");
    shell("git commit -am 'Raise the tax, and round to cents'", &clone);

    assert_eq!(git(&clone, &["log", "--format=%s"]), "Raise the tax, and round to cents\nStart\n");
    assert_eq!(git(&clone, &["status", "--porcelain"]), "");
    let mended = PRICES.replace("0.19", "0.21").replace("TAX))", "TAX), 2)").replace('\n', "\r\n");
    assert_eq!(git(&clone, &["show", "HEAD:prices.py"]), mended);
}
