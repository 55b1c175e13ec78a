//! Never a wrong click: an action waits for its target, and reaches nothing else.

use deskrein_check::scenarios::actionability::*;

on_each_flavour!(
    a_moved_window_is_clicked_in_its_new_place,
    a_window_behind_another_is_raised,
    a_cover_on_top_gets_no_click,
    a_cover_inside_the_window_gets_no_click,
    a_target_is_awaited,
    a_target_that_never_becomes_ready_gets_nothing,
    a_target_is_scrolled_into_view,
    a_modal_dialog_is_reported_at_once,
);
