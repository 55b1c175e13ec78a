//! The checks. `docs/check.md` lists them, and a test holds it against this list.

mod chores;
mod macos;
mod screen;
mod system;

use crate::scenarios::*;
use crate::{Flavour, Need, Trial};

/// One thing that `deskrein check` proves.
pub struct Check {
    /// Its name, as `--only` takes it.
    pub name: &'static str,
    /// What it shows when it passes.
    pub shows: &'static str,
    /// Fails by panicking, and cannot run here if it calls [`skip`](crate::skip).
    pub(crate) run: fn(&mut Trial),
}

impl Check {
    const fn new(name: &'static str, shows: &'static str, run: fn(&mut Trial)) -> Self {
        Self { name, shows, run }
    }

    /// The checks of this system, in the order in which they run.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let on_fixture = if Flavour::all().is_empty() { &[] } else { ON_FIXTURE };
        let on_windows = if cfg!(windows) { ON_WINDOWS } else { &[] };
        let on_macos = if cfg!(target_os = "macos") { macos::CHECKS } else { &[] };
        [on_fixture, on_windows, on_macos, system::CHECKS].into_iter().flatten()
    }
}

const ON_FIXTURE: &[Check] = &[
    Check::new("snapshot", "A snapshot has each control's role, name, state and place.", |t| {
        t.play(form::a_snapshot_describes_every_control);
    }),
    Check::new(
        "refs",
        "A ref follows its element, and a stale or ambiguous one is refused.",
        |t| {
            t.play(refs::a_ref_lasts_as_long_as_its_element);
            t.play(refs::twins_are_ambiguous);
        },
    ),
    Check::new("click", "Each mouse button hits the exact pixel.", |t| {
        t.need(Need::Positions);
        t.play(click::a_point_is_hit_exactly);
    }),
    Check::new(
        "cover",
        "A covered button is raised or refused, and its cover gets no click.",
        |t| {
            t.need(Need::FreeWindows);
            t.play(actionability::a_window_behind_another_is_raised);
            if crate::here::is_sway() {
                return crate::note("sway keeps no window on top, so none had to be refused");
            }
            t.play(actionability::a_cover_on_top_gets_no_click);
        },
    ),
    Check::new("typing", "Text arrives exactly: signs, accents, Cyrillic, CJK and emoji.", |t| {
        t.play(typing::text_arrives_exactly);
    }),
    Check::new("keys", "Shortcuts arrive with their modifiers.", |t| {
        t.play(keys::keys_arrive_with_their_modifiers);
    }),
    Check::new("controls", "One batch fills in a form through accessibility.", |t| {
        t.play(form::filled_in_by_selector_in_one_batch);
    }),
    Check::new("scroll", "The wheel scrolls an area, and a target is scrolled into view.", |t| {
        t.need(Need::Positions);
        t.play(pointer::the_wheel_scrolls_an_area);
        t.play(actionability::a_target_is_scrolled_into_view);
    }),
    Check::new("drag", "A drag begins and ends at its points, with the button held.", |t| {
        t.need(Need::Positions);
        t.play(pointer::a_drag_is_seen_as_one);
    }),
    Check::new("windows", "A window is moved, resized, minimised, maximised and closed.", |t| {
        t.need(Need::FreeWindows);
        t.play(app::a_window_is_moved_and_resized);
        t.play(app::a_window_is_minimised_maximised_and_closed);
    }),
    Check::new(
        "screenshot",
        "A picture shows the window, and a point in it is hit.",
        screen::pictures,
    ),
    Check::new("table", "Rows far out of view are read, and one is selected.", |t| {
        t.play(content::far_rows_are_read_and_one_is_selected);
    }),
    Check::new(
        "text",
        "A passage is selected and replaced, and a paste spares the clipboard.",
        |t| {
            t.borrow_clipboard();
            t.play(content::a_passage_is_selected_and_replaced);
            t.play(content::a_paste_leaves_the_clipboard_as_it_was);
        },
    ),
    Check::new("ocr", "Text that is only painted is found and clicked.", |t| {
        t.need(Need::Positions);
        t.need(Need::NotWine("Wine has no Windows.Media.Ocr."));
        t.play(content::painted_text_is_found_and_clicked);
    }),
    Check::new(
        "waiting",
        "A wait ends when the app changes, and an action tells what changed.",
        |t| {
            t.play(waiting::a_wait_ends_when_the_app_changes);
            t.play(change::the_result_lists_what_changed);
        },
    ),
    Check::new("menus", "A menu bar is listed and chosen from by path.", chores::menus),
    Check::new("dialog", "A file is saved, replaced only when told, and opened.", chores::dialog),
    Check::new(
        "layout",
        "The keyboard layouts are listed; another one is selected.",
        chores::layout,
    ),
    Check::new("clipboard", "Text goes through the clipboard to an app and back.", |t| {
        t.borrow_clipboard();
        t.play(clipboard::text_goes_through_the_clipboard_both_ways);
    }),
];

const ON_WINDOWS: &[Check] = &[
    Check::new("msaa", "An app that speaks only MSAA is read and filled in.", |t| {
        t.play_on(Flavour::named("msaa"), form::filled_in_by_ref);
    }),
    Check::new("uia", "An app with its own UI Automation provider is read and filled in.", |t| {
        t.need(Need::NotWine("Wine's UI Automation has no control patterns."));
        t.play_on(Flavour::named("uia"), form::a_snapshot_describes_every_control);
        t.play_on(Flavour::named("uia"), form::filled_in_by_selector_in_one_batch);
    }),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_check() {
        let manual = include_str!("../../../../docs/check.md");
        for Check { name, .. } in Check::all() {
            assert!(manual.contains(&format!("| `{name}` |")), "docs/check.md lacks {name}");
            assert_eq!(Check::all().filter(|other| other.name == *name).count(), 1, "{name}");
        }
    }
}
