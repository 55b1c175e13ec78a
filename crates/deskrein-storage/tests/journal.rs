//! The journal against real files: whatever is done can be undone, within its limits.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::{Cancel, Code, Result};
use deskrein_storage::files::{self, Edit, Write};
use deskrein_storage::path::Place;
use deskrein_storage::{Done, Journal, Keep, Limits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::{TempDir, tempdir};

#[derive(Clone, Debug)]
enum Step {
    Write(String, String),
    Append(String, String),
    Edit(String),
    Copy(String, String, bool),
    Move(String, String, bool),
    Delete(String, bool),
}

impl Step {
    fn run(&self, journal: &Journal, root: &Path, keep: Keep) -> Result<Done> {
        let at = |name: &str| Place::new(name, Some(root)).unwrap();
        let cancel = &Cancel::default();
        match self {
            Self::Write(path, content) | Self::Append(path, content) => {
                let append = matches!(self, Self::Append(..));
                files::write(
                    journal,
                    &at(path),
                    Write { content, append, encoding: None },
                    keep,
                    cancel,
                )
            }
            Self::Edit(path) => {
                let edit = Edit { old: "x", new: "y\nx", all: true, encoding: None };
                files::edit(journal, &at(path), edit, keep, cancel)
            }
            Self::Copy(from, to, over) => {
                files::copy(journal, &at(from), &at(to), *over, keep, cancel)
            }
            Self::Move(from, to, over) => {
                files::rename(journal, &at(from), &at(to), *over, keep, cancel)
            }
            Self::Delete(path, deep) => files::delete(journal, &at(path), *deep, keep, cancel),
        }
    }
}

fn write(path: &str, content: &str) -> Step {
    Step::Write(path.into(), content.into())
}

/// Every name below `root`, with its permissions and its bytes or the target of its link.
fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(root).unwrap().map(|entry| entry.unwrap()) {
        let (path, meta) = (entry.path(), entry.metadata().unwrap());
        let content = if meta.is_symlink() {
            format!("link {:?}", path.read_link().unwrap())
        } else if meta.is_dir() {
            all.extend(tree(&path));
            "folder".into()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(&meta);
        #[cfg(windows)]
        let mode = u32::from(meta.permissions().readonly());
        all.insert(path, format!("{mode:o} {content}"));
    }
    all
}

fn sample_tree() -> TempDir {
    let root = tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    fs::create_dir_all(at("d/d")).unwrap();
    fs::write(at("a"), "x\r\nx\r\n").unwrap();
    fs::write(at("é b"), b"\xff\xfex\0\n\0").unwrap();
    fs::write(at("d/a"), b"\0\x01x\xff").unwrap();
    fs::write(at("d/é b"), b"caf\xe9 x").unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        symlink("d", at("l")).unwrap();
        symlink("a", at("d/l")).unwrap();
        fs::set_permissions(at("a"), fs::Permissions::from_mode(0o750)).unwrap();
        fs::set_permissions(at("d/d"), fs::Permissions::from_mode(0o710)).unwrap();
    }
    root
}

fn step() -> impl Strategy<Value = Step> {
    const PATH: &str = "(d/|l/|n/|d/d/)?(a|é b|d|l|n|A)";
    const TEXT: &str = "[xé\n]{0,4}";
    let often = || prop::bool::weighted(0.8);
    prop_oneof![
        (PATH, TEXT).prop_map(|(path, text)| Step::Write(path, text)),
        PATH.prop_map(|path| Step::Write(path + "/", String::new())),
        (PATH, TEXT).prop_map(|(path, text)| Step::Append(path, text)),
        PATH.prop_map(Step::Edit),
        (PATH, PATH, often()).prop_map(|(from, to, over)| Step::Copy(from, to, over)),
        (PATH, PATH, often()).prop_map(|(from, to, over)| Step::Move(from, to, over)),
        (PATH, often()).prop_map(|(path, deep)| Step::Delete(path, deep)),
    ]
}

/// Each undo must give the very tree that there was before its step, and a refused step none other.
fn undoing_restores_every_tree(steps: &[Step], home: &Path) {
    let (root, journal) = (sample_tree(), Journal::new(home));
    let mut earlier = Vec::new();
    for step in steps {
        let before = tree(root.path());
        match step.run(&journal, root.path(), Keep::ForUndo) {
            Ok(done) if done.text.contains("Undo id: ") => earlier.push((step, before)),
            other => assert_eq!(tree(root.path()), before, "{step:?} gave {other:?}"),
        }
    }
    while let Some((step, before)) = earlier.pop() {
        let undone = Journal::new(home).undo(None, &Cancel::default());
        assert_eq!(undone.map(|done| done.delivery.token()), Ok("delivered_verified"), "{step:?}");
        assert_eq!(tree(root.path()), before, "{step:?}");
    }
    assert_eq!(journal.undo(None, &Cancel::default()).unwrap_err().code, Code::NotFound);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: if cfg!(windows) { 30 } else { 64 },
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_changes_undone_restore_the_tree(steps in prop::collection::vec(step(), 1..16)) {
        undoing_restores_every_tree(&steps, tempdir().unwrap().path());
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn also_with_the_journal_on_another_volume(steps in prop::collection::vec(step(), 1..16)) {
        undoing_restores_every_tree(&steps, tempfile::tempdir_in("/dev/shm").unwrap().path());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_moves_to_another_volume_and_back() {
    let (root, home, far) =
        (sample_tree(), tempdir().unwrap(), tempfile::tempdir_in("/dev/shm").unwrap());
    let (journal, before) = (Journal::new(home.path()), tree(root.path()));
    let step = Step::Move("d".into(), format!("{}/new/d", far.path().display()), false);
    step.run(&journal, root.path(), Keep::ForUndo).unwrap();
    assert_eq!(fs::read(far.path().join("new/d/l")).unwrap(), b"\0\x01x\xff");
    assert!(!root.path().join("d").exists());
    journal.undo(None, &Cancel::default()).unwrap();
    assert_eq!((tree(root.path()), tree(far.path()).len()), (before, 0));
}

fn ids(journal: &Journal) -> Vec<u64> {
    let list = journal.list(100, &Cancel::default()).unwrap();
    list.split_whitespace().filter_map(|word| word.strip_prefix("id=")?.parse().ok()).collect()
}

#[test]
fn the_oldest_changes_go_when_a_limit_is_passed() {
    let by_count = Limits { changes: 2, ..Limits::default() };
    let by_size = Limits { total_bytes: 250_000, ..Limits::default() };
    for limits in [by_count, by_size] {
        let (root, home) = (tempdir().unwrap(), tempdir().unwrap());
        let journal = Journal::with_limits(home.path(), limits);
        for letter in ["a", "b", "c", "d"] {
            write("f", &letter.repeat(100_000)).run(&journal, root.path(), Keep::ForUndo).unwrap();
        }
        assert_eq!(ids(&journal), [4, 3]);
        assert!(tree(home.path()).values().all(|content| !content.contains("aaaaaaaaaaaaaaaa")));
    }
}

/// The folder of the only entry.
fn entry(home: &Path) -> PathBuf {
    let mut records = tree(home).into_keys().filter(|path| path.ends_with("record"));
    records.next().unwrap().parent().unwrap().to_owned()
}

#[test]
fn a_change_expires_and_its_id_is_not_given_out_again() {
    let (root, home) = (tempdir().unwrap(), tempdir().unwrap());
    let journal = Journal::new(home.path());
    write("f", "a").run(&journal, root.path(), Keep::ForUndo).unwrap();
    let long_ago =
        std::time::UNIX_EPOCH.elapsed().unwrap() - Limits::default().age - Duration::from_secs(9);
    let entry = entry(home.path());
    fs::rename(&entry, entry.with_file_name(format!("1-{}-9", long_ago.as_secs()))).unwrap();
    assert_eq!(journal.undo(Some(1), &Cancel::default()).unwrap_err().code, Code::NotFound);
    write("f", "b").run(&journal, root.path(), Keep::ForUndo).unwrap();
    assert_eq!(ids(&journal), [2]);
}

#[test]
fn a_record_of_another_version_is_not_acted_on() {
    let (root, home) = (tempdir().unwrap(), tempdir().unwrap());
    let journal = Journal::new(home.path());
    write("f", "a").run(&journal, root.path(), Keep::ForUndo).unwrap();
    let record = entry(home.path()).join("record");
    fs::write(
        &record,
        fs::read_to_string(&record).unwrap().replace("\"version\":1", "\"version\":2"),
    )
    .unwrap();
    assert!(
        journal.undo(None, &Cancel::default()).unwrap_err().message.contains("another version")
    );
    assert!(root.path().join("f").exists());
}

/// Makes `step`, has `rewind` take the disk back to the middle of it, and marks it as under way, as
/// a kill at that moment would leave it. The next use of the journal must bring back the old tree.
fn a_stopped_change_is_rolled_back(step: Step, rewind: impl Fn(&Path, &Path)) {
    let (root, home) = (sample_tree(), tempdir().unwrap());
    let (journal, before) = (Journal::new(home.path()), tree(root.path()));
    step.run(&journal, root.path(), Keep::ForUndo).unwrap();
    rewind(root.path(), &entry(home.path()).join("kept"));
    fs::write(home.path().join("undo/v1/lock"), "1 1").unwrap();
    assert_eq!(ids(&journal), [0; 0], "{step:?}");
    assert_eq!(tree(root.path()), before, "{step:?}");
}

#[test]
fn a_change_stopped_at_any_of_its_steps_is_rolled_back() {
    let copy = || Step::Copy("a".into(), "é b".into(), true);
    a_stopped_change_is_rolled_back(copy(), |root, _| fs::remove_file(root.join("é b")).unwrap());
    a_stopped_change_is_rolled_back(copy(), |root, kept| {
        fs::rename(kept, root.join("é b")).unwrap()
    });
    a_stopped_change_is_rolled_back(Step::Move("a".into(), "é b".into(), true), |root, _| {
        fs::rename(root.join("é b"), root.join("a")).unwrap();
    });
    a_stopped_change_is_rolled_back(write("n/n/f", "x"), |root, _| {
        fs::remove_file(root.join("n/n/f")).unwrap()
    });
    a_stopped_change_is_rolled_back(Step::Edit("a".into()), |root, _| {
        fs::write(root.join("a"), "x\r\nx\r\n").unwrap()
    });
    a_stopped_change_is_rolled_back(Step::Append("a".into(), "one two".into()), |root, _| {
        fs::write(root.join("a"), "x\r\nx\r\none").unwrap();
    });
    a_stopped_change_is_rolled_back(Step::Delete("a".into(), false), |root, kept| {
        fs::copy(kept, root.join("a")).unwrap();
    });
}

#[test]
fn without_a_usable_journal_only_a_permanent_change_is_made() {
    let root = sample_tree();
    let journal = Journal::new(&root.path().join("a"));
    let delete = Step::Delete("d".into(), true);
    assert!(
        delete
            .run(&journal, root.path(), Keep::ForUndo)
            .unwrap_err()
            .message
            .contains("undo journal")
    );
    assert!(root.path().join("d/a").exists());
    delete.run(&journal, root.path(), Keep::Nothing).unwrap();
    assert!(!root.path().join("d").exists());
}

#[test]
fn a_cancelled_copy_leaves_nothing() {
    let (root, home, cancel) = (sample_tree(), tempdir().unwrap(), Cancel::default());
    let (before, at) = (tree(root.path()), |name| Place::new(name, Some(root.path())).unwrap());
    cancel.cancel();
    let copied =
        files::copy(&Journal::new(home.path()), &at("d"), &at("n"), false, Keep::ForUndo, &cancel);
    assert_eq!((copied.unwrap_err().code, tree(root.path())), (Code::Cancelled, before));
}
