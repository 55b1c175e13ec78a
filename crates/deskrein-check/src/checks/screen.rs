//! Pictures of a desktop that may not tell where its windows are.

use serde_json::json;

use crate::fixture::scenes;
use crate::scenarios::screenshot;
use crate::{Stage, Trial, note, wait_for};

/// Two colours that are far apart, so that a person's screen hardly has both.
const RARE: [[u8; 3]; 2] = [[250, 10, 190], [130, 250, 10]];

pub(super) fn pictures(t: &mut Trial) {
    if t.has_free_windows() {
        t.play(screenshot::a_point_in_a_picture_is_mapped_until_the_window_under_it_changes);
    } else if t.has_positions() {
        t.play(screenshot::a_point_in_a_picture_is_hit);
    } else {
        // Other windows cannot be blanked there, so a limited server takes no picture at all.
        t.serve_all();
        t.play(the_screen_shows_what_is_painted);
    }
}

fn the_screen_shows_what_is_painted(s: &mut Stage) {
    let patch = |index: usize| {
        let (id, rect) = (format!("patch{index}"), [index as i64 * 200, 0, 200, 200]);
        scenes::control("canvas", &id, "Patch", rect, json!({"colour": RARE[index]}))
    };
    s.show(vec![scenes::window(
        "main",
        "Lab patches",
        [60, 60, 400, 200],
        vec![patch(0), patch(1)],
    )]);
    let (left, right) = wait_for("the two patches side by side in a picture", || {
        let pixels = s.ok("Screenshot", json!({})).image().pixels();
        let (left, right) = (pixels.find(RARE[0])?, pixels.find(RARE[1])?);
        (left.0 < right.0 && left.1.abs_diff(right.1) < 8).then_some((left, right))
    });
    note(format!(
        "the picture has the app's patches at {left:?} and {right:?}; no point was clicked"
    ));
}
