use super::*;
use crate::rules::geometry::display;

const PLACE: Rect = Rect::sized(100, 100, 400, 300);

fn drawn(id: u32, pid: u32) -> Drawn {
    Drawn { id, pid, alpha: 1.0, bounds: PLACE, on_screen: true, ..Drawn::default() }
}

fn told(id: u32) -> Told {
    Told { id: Some(id), subrole: "AXStandardWindow".into(), ..Told::default() }
}

fn survey(drawn: Vec<Drawn>, told: Option<Vec<Told>>) -> Survey {
    let app = App { name: "TextEdit".into(), regular: true, told, ..App::default() };
    let other = |id: &str| App { bundle_id: id.into(), ..App::default() };
    Survey {
        drawn,
        apps: [(1, app), (2, other(DOCK)), (3, other(PANEL_SERVICE))].into(),
        front: Some(1),
        displays: vec![display(Rect::sized(0, 0, 1440, 900), 192)],
        ..Survey::default()
    }
}

fn listed(survey: &Survey) -> Vec<Window> {
    survey.surfaces().into_iter().filter(|it| it.listed).map(|it| it.window).collect()
}

#[test]
fn a_sheet_blocks_its_window_and_takes_the_keys() {
    let sheet = |id, parent| Told { sheet_of: Some(parent), ..told(id) };
    let told = vec![Told { focused: true, ..told(10) }, sheet(11, 0), sheet(12, 1)];
    let windows = listed(&survey(vec![drawn(12, 1), drawn(11, 1), drawn(10, 1)], Some(told)));
    let seen: Vec<_> =
        windows.iter().map(|w| (w.owner.map(|id| id.0), w.modal, w.active)).collect();
    assert_eq!(seen, [(Some(11), true, true), (Some(10), true, false), (None, false, false)]);
}

#[test]
fn a_window_that_is_off_screen_is_minimised_elsewhere_or_no_window() {
    let off = |id| Drawn { on_screen: false, ..drawn(id, 1) };
    let zoomed = Drawn { bounds: Rect::new(0, 25, 1440, 899), ..drawn(9, 1) };
    let told = vec![told(9), Told { minimized: true, subrole: "AXDialog".into(), ..told(10) }];
    let mut survey = survey(vec![zoomed, off(10), off(11), off(12)], Some(told));
    survey.elsewhere = [(10, "Desktop 2".into()), (11, "Desktop 2".into())].into();
    let windows = listed(&survey);
    let seen: Vec<_> = windows.iter().map(|w| (w.id.0, w.state, w.elsewhere.as_deref())).collect();
    use WindowState::{Maximized, Minimized, Normal};
    assert_eq!(
        seen,
        [(9, Maximized, None), (10, Minimized, None), (11, Normal, Some("Desktop 2"))]
    );
    assert!(windows.iter().all(|window| window.kind == WindowKind::Normal));
}

#[test]
fn the_dock_the_indicator_and_helpers_are_in_no_list_but_a_menu_is() {
    let indicator = Drawn { level: INDICATOR_LEVEL, owner: "deskrein".into(), ..drawn(1, 1) };
    let (menu, dock) = (Drawn { level: 101, ..drawn(2, 1) }, Drawn { level: 20, ..drawn(3, 2) });
    let survey = survey(vec![indicator, menu, dock, drawn(4, 1), drawn(5, 1)], Some(vec![told(5)]));
    let seen: Vec<_> = survey.surfaces().iter().map(|it| (it.window.id.0, it.listed)).collect();
    assert_eq!(seen, [(2, true), (3, false), (4, false), (5, true)]);
    assert_eq!(listed(&survey)[0].kind, WindowKind::Popup);
}

#[test]
fn an_app_that_cannot_be_asked_still_has_its_windows() {
    let tiny = Drawn { bounds: Rect::sized(0, 0, 20, 20), ..drawn(4, 1) };
    let titled = Drawn { title: Some("Letter".into()), ..drawn(5, 1) };
    for told in [None, Some(Vec::new())] {
        let windows = listed(&survey(vec![tiny.clone(), titled.clone()], told));
        let seen = Vec::from_iter(windows.iter().map(|w| (&*w.title, w.active)));
        assert_eq!(seen, [("Letter", true)]);
    }
}

#[test]
fn a_sheet_with_anothers_number_is_found_by_its_place_or_left_to_its_window() {
    let small = Rect::sized(150, 120, 200, 100);
    let all = vec![drawn(12, 3), Drawn { bounds: small, ..drawn(11, 1) }, drawn(10, 1)];
    for (number, bounds, wanted) in
        [(10, Some(small), Some(11)), (12, Some(small), Some(11)), (12, None, None)]
    {
        let sheet = Told { sheet_of: Some(0), bounds, ..told(number) };
        let mut told = vec![Told { focused: true, ..told(10) }, sheet];
        pair(&mut told, &all, 1);
        assert_eq!([told[0].id, told[1].id], [Some(10), wanted]);
        assert_eq!(survey(all.clone(), Some(told)).active(), wanted.or(Some(10)));
    }
}

#[test]
fn a_click_on_a_part_counts_for_its_window_and_one_on_the_dock_for_none() {
    let all = vec![
        Drawn { level: 20, ..drawn(1, 2) },
        drawn(2, 3),
        drawn(3, 1),
        drawn(4, 1),
        drawn(5, 1),
    ];
    let survey = survey(all, Some(vec![told(4), told(5)]));
    assert_eq!([1, 2, 3, 4, 5, 6].map(|id| survey.whole_of(id)), [1, 4, 4, 4, 5, 6]);
}

#[test]
fn windows_without_numbers_are_paired_by_place_title_and_order() {
    let titled = |id, title: &str| Drawn { title: Some(title.into()), ..drawn(id, 1) };
    let all = [drawn(9, 2), titled(1, "a"), titled(2, "b"), titled(3, "b")];
    let mut told = ["b", "b", "a", "c"].map(|title| Told {
        title: title.into(),
        bounds: Some(PLACE),
        ..Told::default()
    });
    pair(&mut told, &all, 1);
    assert_eq!(told.clone().map(|it| it.id), [Some(2), Some(3), Some(1), None]);
    assert!(!has_strays(&told, &all, 1) && has_strays(&told[1..], &all, 1));
}

#[test]
fn the_shells_and_the_panel_services_windows_are_told_apart() {
    let (banner, widget) = (Drawn { level: 23, ..drawn(1, 4) }, Drawn { level: -9, ..drawn(2, 4) });
    let mut survey = survey(vec![banner, drawn(3, 1), widget], None);
    survey.apps.insert(4, App { bundle_id: NOTIFICATIONS.into(), ..App::default() });
    assert_eq!(Vec::from_iter(survey.notifications().iter().map(|it| it.id.0)), [1]);
    let extension = |told| App { embedded: true, told: Some(told), ..App::default() };
    survey.apps.insert(5, extension(Vec::new()));
    survey.apps.insert(6, extension(vec![Told { focused: true, ..told(7) }]));
    assert_eq!(survey.keyboard_holder(Some(1), None), Some(1));
    let holders = [3, 2, 5, 6].map(|focused| survey.keyboard_holder(Some(1), Some(focused)));
    assert_eq!(holders, [1, 2, 1, 6].map(Some));
}
