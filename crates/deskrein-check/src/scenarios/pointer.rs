//! Drags and the wheel.

use super::prelude::*;

pub fn a_drag_is_seen_as_one(s: &mut Stage) {
    s.show(scenes::canvas());
    let (from @ [a, b], to @ [x, y]) = (s.within("pad", 30, 40), s.within("pad", 400, 300));
    let drag = json!({"drag": true, "from_loc": from, "loc": to});
    s.ok("Move", drag).has(&format!("Dragged from ({a},{b}) to ({x},{y})."));
    assert_eq!(s.app.expect("down", "pad")["at"], json!([30, 40]));
    assert_eq!(s.app.expect("up", "pad")["at"], json!([400, 300]));
    assert!(s.events("motion").iter().any(|motion| motion["held"] == true));
}

pub fn the_wheel_scrolls_an_area(s: &mut Stage) {
    s.show(scenes::scrolled());
    let loc = s.within("sheet", 300, 200);
    let mut scroll = |arguments: Value, moved: fn(i64, i64) -> bool| {
        s.ok("Scroll", arguments);
        wait_until("the sheet to scroll", || {
            let offset = s.app.state("sheet")["value"].take();
            moved(offset[0].as_i64().unwrap(), offset[1].as_i64().unwrap())
        });
        note(format_args!("the app's sheet has scrolled to {}", s.app.state("sheet")["value"]));
    };
    scroll(json!({"loc": loc, "wheel_times": 2}), |x, y| x == 0 && y > 0);
    scroll(json!({"type": "horizontal", "direction": "right"}), |x, y| x > 0 && y > 0);
    scroll(json!({"loc": loc, "direction": "up", "wheel_times": 5}), |x, y| x > 0 && y == 0);
}
