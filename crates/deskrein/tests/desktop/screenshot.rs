//! Screenshot and DisplayInventory, and points picked in pictures.

use deskrein_lab::Image;

use crate::stage::*;

/// Clicks the green area as a model would: by its place in the picture.
#[track_caller]
pub fn click_the_green(s: &Stage, picture: &Reply) -> Reply {
    let (x, y) = picture.image().pixels().find(scenes::GREEN).expect("green in the picture");
    s.call("Click", json!({"loc": [x, y], "image": picture.after("image=")}))
}

/// A screenshot taken once the app has painted its green area.
#[track_caller]
pub fn picture_with_green(s: &Stage, arguments: Value) -> Reply {
    deskrein_lab::wait_for("green in a picture", || {
        let reply = s.ok("Screenshot", arguments.clone());
        reply.image().pixels().find(scenes::GREEN).map(|_| reply)
    })
}

#[test]
fn a_region_has_exactly_the_screens_pixels() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let [x, y, width, height] = s.app.rect("pad");
    let region = [x - 1, y - 1, x + width + 1, y + height + 1];
    let painted = || {
        let reply = s.ok("Screenshot", json!({"region": region}));
        (reply.image().pixels().at(1, 1) == scenes::GREEN).then_some(reply)
    };
    let reply = deskrein_lab::wait_for("the canvas to be painted", painted);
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

#[test]
fn the_inventory_describes_the_display_that_is_captured() {
    let s = &mut *Stage::any();
    let displays = s.ok("DisplayInventory", json!({})).json();
    let display = &displays[0];
    for key in ["device", "primary", "work_area", "orientation", "effective_dpi", "scale"] {
        assert!(!display[key].is_null(), "no {key} in {display}");
    }
    let side = |key: &str| display["bounds"][key].as_i64().unwrap();
    let (width, height) = (side("right") - side("left"), side("bottom") - side("top"));
    assert_eq!((side("width"), side("height"), &display["index"]), (width, height, &json!(0)));
    assert_eq!(display["resolution"], format!("{width}x{height}"));
    if Desktop::PRIVATE {
        assert_eq!((width as u32, height as u32), SMALL.size);
    }
    let full = s.ok("Screenshot", json!({"display": [0], "max_width": 7680, "max_height": 7680}));
    assert_eq!(full.image().size(), (width as u32, height as u32));
    full.has(&format!("Screenshot Size: ({width},{height})"))
        .has("Frame Hash: sha256:")
        .has("Captured At: ");
}

#[test]
fn limits_shrink_and_formats_differ() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let shot = |mut arguments: Value| {
        arguments["region"] = json!([0, 0, 800, 600]);
        s.ok("Screenshot", arguments)
    };
    let halved = shot(json!({"max_width": 400})).has("Screenshot Original Size: (800,600)");
    assert_eq!(halved.has("Screenshot Coordinate Scale: 2").image().size(), (400, 300));
    assert_eq!(shot(json!({"max_width": 400, "max_height": "150"})).image().size(), (200, 150));
    assert_eq!(shot(json!({"max_width": 16})).image().size(), (16, 12));
    assert_eq!(shot(json!({"max_width": 7680})).image().size(), (800, 600));

    let [coarse, fine] = [("JPEG", 1), ("jpg", 95)].map(|(format, quality)| {
        shot(json!({"image_format": format, "quality": quality})).image().clone()
    });
    assert_eq!((&*coarse.mime, &*fine.mime, fine.size()), ("image/jpeg", "image/jpeg", (800, 600)));
    assert!(coarse.bytes.len() < fine.bytes.len());

    s.invalid(
        "Screenshot",
        [
            json!({"max_width": 15}),
            json!({"max_height": 7681}),
            json!({"image_format": "gif"}),
            json!({"image_format": "jpeg", "quality": 96}),
            json!({"image_format": "jpeg", "quality": 0}),
            json!({"display": [9]}),
            json!({"region": [10, 10, 10, 50]}),
            json!({"region": [50000, 0, 50100, 100]}),
            json!({"wait_for_change": true, "wait_timeout": 61}),
            json!({"width_reference_line": 1_000_000, "height_reference_line": 2}),
        ],
    );
}

#[test]
fn save_path_writes_a_file_in_place_of_the_image() {
    let s = &mut *Stage::any();
    let folder = tempfile::tempdir().unwrap();
    for (name, format, mime) in
        [("Größe 1.png", "png", "image/png"), ("new/b.jpg", "jpeg", "image/jpeg")]
    {
        let path = folder.path().join(name);
        let arguments =
            json!({"save_path": path, "image_format": format, "region": [0, 0, 64, 48]});
        assert!(s.ok("Screenshot", arguments).has("Saved Screenshot:").images.is_empty());
        let file = Image::from_bytes(std::fs::read(path).unwrap());
        assert_eq!((&*file.mime, file.size()), (mime, (64, 48)));
    }
    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "mine").unwrap();
    s.invalid("Screenshot", [json!({"save_path": notes})]);
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "mine");
    let blocked =
        s.call("Screenshot", json!({"save_path": folder.path().join("Größe 1.png/c.png")}));
    assert!(blocked.is_error, "{blocked}");
}

#[test]
fn wait_for_change_returns_with_the_change_or_at_its_time() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let [x, y] = s.within("main", 350, 150);
    let region = [x, y, x + 40, y + 40];
    let watch =
        |seconds: f64| json!({"region": region, "wait_for_change": true, "wait_timeout": seconds});
    s.ok("Screenshot", json!({"region": region}));
    let unchanged = deskrein_lab::wait_for("the window to be painted", || {
        Some(s.ok("Screenshot", watch(0.3))).filter(|reply| reply.elapsed.as_millis() >= 300)
    });
    assert_ne!(unchanged.image().pixels().at(20, 20), scenes::GREEN);

    let patch = scenes::control(
        "canvas",
        "patch",
        "Patch",
        [200, 60, 300, 200],
        json!({"colour": scenes::GREEN}),
    );
    s.after(300, json!({"do": "add", "window": "main", "control": patch}));
    let changed = s.ok("Screenshot", watch(30.0));
    assert_ne!(changed.after("Frame Hash: "), unchanged.after("Frame Hash: "));
}

#[test]
fn a_point_in_a_picture_is_mapped_until_the_window_under_it_changes() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    s.ok("Click", json!({"name": "Pad"}));
    let centre = s.app.expect("up", "pad")["at"].take();
    s.app.events();
    for arguments in [
        json!({"max_width": 320}),
        json!({"window": "Lab canvas"}),
        json!({"region": [40, 30, 1000, 780], "max_height": 250}),
    ] {
        click_the_green(s, &picture_with_green(s, arguments)).ok();
        let hit = s.app.expect("up", "pad")["at"].take();
        let off =
            |axis: usize| (hit[axis].as_i64().unwrap() - centre[axis].as_i64().unwrap()).abs();
        assert!(off(0) < 20 && off(1) < 20, "{hit} is far from {centre}");
        s.app.events();
    }

    let picture = s.ok("Screenshot", json!({"max_width": 320}));
    s.invalid("Click", [json!({"loc": [321, 10], "image": picture.after("image=")})]);
    s.call("Click", json!({"loc": [10, 10], "image": 9999})).refused("STALE_REF");
    s.app.send(json!({"do": "move", "id": "main", "at": [160, 120]}));
    click_the_green(s, &picture).refused("STALE_REF");
    s.app.expect_nothing();
}
