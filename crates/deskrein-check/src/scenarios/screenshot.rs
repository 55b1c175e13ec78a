//! Pictures, and points picked in them.

use super::prelude::*;

/// Clicks the green area as a model would: by its place in the picture.
#[track_caller]
pub fn click_the_green(s: &Stage, picture: &Reply) -> Reply {
    let (x, y) = picture.image().pixels().find(scenes::GREEN).expect("green in the picture");
    s.call("Click", json!({"loc": [x, y], "image": picture.after("image=")}))
}

/// A screenshot taken once the app has painted its green area.
#[track_caller]
pub fn picture_with_green(s: &Stage, arguments: Value) -> Reply {
    wait_for("green in a picture", || {
        let reply = s.ok("Screenshot", arguments.clone());
        reply.image().pixels().find(scenes::GREEN).map(|_| reply)
    })
}

pub fn a_region_has_exactly_the_screens_pixels(s: &mut Stage) {
    s.show(scenes::canvas());
    let [x, y, width, height] = s.app.rect("pad");
    let region = [x - 1, y - 1, x + width + 1, y + height + 1];
    let painted = || {
        let reply = s.ok("Screenshot", json!({"region": region}));
        (reply.image().pixels().at(1, 1) == scenes::GREEN).then_some(reply)
    };
    let reply = wait_for("the canvas to be painted", painted);
    let [left, top, right, bottom] = region;
    let reply = reply.has(&format!("Screenshot Region: ({left},{top},{right},{bottom})"));
    let (pixels, [width, height]) = (reply.image().pixels(), [width as u32, height as u32]);
    assert_eq!((pixels.width, pixels.height), (width + 2, height + 2));
    assert_eq!(pixels.at(width, height), scenes::GREEN);
    assert_ne!(pixels.at(0, 1), scenes::GREEN);
    assert_ne!(pixels.at(width, height + 1), scenes::GREEN);

    let grid = json!({"region": region, "width_reference_line": 4, "height_reference_line": 4});
    assert!(s.ok("Screenshot", grid).image().pixels() != pixels, "no grid");
    s.ok("Move", json!({"loc": [x + 50, y + 50]}));
    let pointer = json!({"region": region, "use_annotation": true});
    assert!(s.ok("Screenshot", pointer).image().pixels() != pixels, "no pointer");
    let overhang = s.ok("Screenshot", json!({"region": "[-50, -50, 100, 80]"}));
    assert!(overhang.image().size() >= (100, 80), "{overhang}");
}

pub fn a_point_in_a_picture_is_hit(s: &mut Stage) {
    s.show(scenes::canvas());
    s.ok("Click", json!({"name": "Pad"}));
    let centre = s.app.expect("up", "pad")["at"].take();
    s.app.events();
    let [x, y, width, height] = s.app.rect("main");
    let own = [x, y, x + width, y + height];
    let pictures = [
        json!({"region": own, "max_width": 160}),
        json!({"window": "Lab canvas"}),
        json!({"max_width": 320}),
        json!({"region": [40, 30, 1000, 780], "max_height": 250}),
    ];
    // A person's wallpaper may be green too.
    let count = if s.desktop.is_shared() { 2 } else { pictures.len() };
    for arguments in pictures.into_iter().take(count) {
        click_the_green(s, &picture_with_green(s, arguments)).ok();
        let hit = s.app.expect("up", "pad")["at"].take();
        let off =
            |axis: usize| (hit[axis].as_i64().unwrap() - centre[axis].as_i64().unwrap()).abs();
        assert!(off(0) < 20 && off(1) < 20, "{hit} is far from {centre}");
        s.app.events();
    }
}

pub fn a_point_in_a_picture_is_mapped_until_the_window_under_it_changes(s: &mut Stage) {
    a_point_in_a_picture_is_hit(s);
    let [x, y, width, height] = s.app.rect("main");
    let own = [x, y, x + width, y + height];
    let picture = s.ok("Screenshot", json!({"region": own, "max_width": 320}));
    s.invalid("Click", [json!({"loc": [321, 10], "image": picture.after("image=")})]);
    s.call("Click", json!({"loc": [10, 10], "image": 9999})).refused("STALE_REF");
    s.app.send(json!({"do": "move", "id": "main", "at": [x + 100, y + 60]}));
    click_the_green(s, &picture).refused("STALE_REF");
    s.app.expect_nothing();
}
