//! Menus, file dialogs and keyboard layouts.

use serde_json::json;

use crate::scenarios::menu;
use crate::{Need, Trial, note, skip};

pub(super) fn menus(t: &mut Trial) {
    t.need(Need::NotWine("Wine does not show a window's menus to another process."));
    t.need(Need::Positions);
    t.play(menu::a_menu_bar_is_listed_and_chosen_from);
}

pub(super) fn dialog(t: &mut Trial) {
    t.play(|s| match s.flavour.name {
        "chromium" => skip("The fixture in Chromium has no file dialog."),
        _ => menu::a_file_is_saved_replaced_only_when_told_and_opened(s),
    });
}

pub(super) fn layout(t: &mut Trial) {
    t.borrow_layout();
    t.play(|s| {
        s.show(crate::fixture::scenes::target());
        let list = || s.ok("App", json!({"mode": "layout"}));
        let before = list().has(" current");
        let ids = |current: bool| {
            let lines = before.text.lines().filter(move |it| it.ends_with(" current") == current);
            lines.filter_map(|line| line.strip_prefix("- ")?.split(' ').next()).next()
        };
        let Some((other, own)) = ids(false).zip(ids(true)) else {
            return note(format_args!("there is one layout, so none was selected"));
        };
        for id in [other, own] {
            s.ok("App", json!({"mode": "layout", "name": id})).delivery("delivered_verified");
            assert!(list().line(&format!("- {id} ")).ends_with(" current"), "{id} is not current");
        }
        note(format_args!("selected {other}, then {own} again"));
    });
}
