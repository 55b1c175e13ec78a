//! Screenshot and DisplayInventory, and points picked in pictures.

use deskrein_check::scenarios::screenshot::*;
use deskrein_lab::Image;

use crate::stage::*;

on_any_flavour!(
    a_region_has_exactly_the_screens_pixels,
    a_point_in_a_picture_is_mapped_until_the_window_under_it_changes
);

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
