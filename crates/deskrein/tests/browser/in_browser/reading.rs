//! Snapshots, queries, pictures and scripts.

use deskrein_lab::{Image, Scratch};

use super::*;

#[test]
fn the_tree_has_the_words_of_the_desktop() {
    let tab = Tab::showing(
        "<title>Order</title><h1>New <em>order</em></h1><div><div><p>Some <b>bold</b> text\u{2028}[disposition]</div></div>\
         <label for=n>Name</label><input id=n value=Ada><label><input type=checkbox checked> Gift</label>\
         <select aria-label=Size><option>S<option selected>L</select><input type=range aria-label=Level>\
         <button disabled><img alt=Send></button><ul><li>Plain<li><a href=/a>Linked</a></ul>\
         <div style='cursor:pointer'><span>Card</span></div><details><summary>More</summary>Folded</details>\
         <p hidden>Hidden<p aria-hidden=true>Muted<p id=half></p><script>half.textContent = 'a\\ud83d'</script>",
    );
    let expected = format!(
        r#"document "Order" page_id={} url="{}"
  heading "New order" @e1
  text "Some bold text [disposition]"
  textbox "Name" @e2 value="Ada"
  checkbox "Gift" @e3 checked
  combobox "Size" @e4 value="L"
    option "S"
    option "L" selected
  slider "Level" @e5 value=50 range=0..100
  button "Send" @e6 disabled
  list @e7
    listitem "Plain" @e8
    link "Linked" @e9
  generic "Card" @e10
  button "More" @e11 collapsed
  text "a�""#,
        tab.id,
        tab.site.url("/")
    );
    assert_eq!(tab.tree().text, expected);
    assert_eq!(tab.tree().text, expected, "an element keeps its ref");

    let html = tab.json("GetPageSnapshot", json!({"selector": "h1"}));
    assert_eq!(
        (&html["content"], &html["title"]),
        (&json!("<h1>New <em>order</em></h1>"), &json!("Order"))
    );
    tab.call("GetPageSnapshot", json!({})).ok().has("<details>").lacks("<script").lacks("cursor");
    tab.call("GetPageSnapshot", json!({"format_type": "text"}))
        .ok()
        .has("Some bold text")
        .lacks("Hidden");
    let found =
        tab.json("QueryElements", json!({"selector": "a, p[hidden]", "attributes": ["href"]}));
    assert_eq!(
        (&found[0]["ref"], &found[0]["attributes"]),
        (&json!("@e9"), &json!({"href": "/a"}))
    );
    assert_eq!((&found[0]["isVisible"], &found[1]["isVisible"]), (&json!(true), &json!(false)));
    assert_eq!(tab.json("QueryElements", json!({"selector": "video"})), json!([]));
    let spoken = tab.json("GetAccessibilityTree", json!({"max_depth": 1}));
    let list = only(&spoken["tree"]["children"], "role", "list");
    assert_eq!(list["children_not_shown"], 2);
    tab.call("GetAccessibilityTree", json!({"root_node_id": list["node_id"]}))
        .ok()
        .has("Linked")
        .lacks("Gift");
}

#[test]
fn a_huge_page_is_cut_and_all_of_it_can_be_reached() {
    let rows: String = (0..5000).map(|n| format!("<li>Row {n} 😀")).collect();
    let tab = Tab::showing(&format!(
        "<ul>{rows}</ul><button onclick='textContent = `Done`'>After</button>"
    ));
    let tree = tab.tree().has("[truncated: 4975 children not shown").has("button \"After\"");
    let part = |offset: &str| {
        tab.call(
            "GetPageSnapshot",
            json!({"format_type": "tree", "selector": tree.ref_of("list @"), "offset": offset}),
        )
        .ok()
    };
    let first = part("0");
    let offset: usize = first.after("offset=").split(' ').next().unwrap().parse().unwrap();
    first.has(&format!("\"Row {} ", offset - 2)).lacks(&format!("\"Row {} ", offset - 1));
    assert!(
        part(&offset.to_string())
            .text
            .lines()
            .nth(1)
            .unwrap()
            .contains(&format!("\"Row {} ", offset - 1))
    );

    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let part = tab.json("GetPageSnapshot", json!({"format_type": "text", "offset": offset}));
        text += part["content"].as_str().unwrap();
        offset = part["next_offset"].clone();
    }
    assert_eq!(text.matches(" 😀").count(), 5000);
    for (tool, arguments) in [
        ("QueryElements", json!({"selector": "li", "limit": 1000})),
        (
            "EvaluateScript",
            json!({"script": "[...document.querySelectorAll('li')].map(li => li.outerHTML)"}),
        ),
    ] {
        assert!(tab.call(tool, arguments).ok().has("[truncated").text.len() < 28_000);
    }
    tab.click("button").ok().has("~ button \"Done\"");
}

#[test]
fn pictures_show_the_page_within_the_limits() {
    const RED: [u8; 3] = [255, 0, 0];
    const BLUE: [u8; 3] = [0, 0, 255];
    let tab = Tab::showing(
        "<body style='margin:0'><div id=top style='width:100px;height:50px;margin:20px;background:red'></div>\
         <div style='height:4000px'></div><div id=low style='width:300px;height:200px;background:blue'></div>",
    );
    let shot = |arguments| tab.call("TakeScreenshot", arguments).ok().image().pixels();
    let view = shot(json!({}));
    assert_eq!((view.at(70, 45), view.find(BLUE)), (RED, None));
    let whole = shot(json!({"full_page": true}));
    assert!(whole.height <= 1568 && whole.find(RED).is_some() && whole.find(BLUE).is_some());
    let one = shot(json!({"selector": "#low"}));
    assert_eq!((one.width, one.height, one.at(1, 1), one.at(298, 198)), (300, 200, BLUE, BLUE));

    let folder = Scratch::new().unwrap();
    let path = folder.path().join("new/page.JPG");
    assert_eq!(
        tab.json("TakeScreenshot", json!({"full_page": true, "save_path": path}))["save_path"],
        json!(path)
    );
    let saved = Image::from_bytes(std::fs::read(path).unwrap());
    assert_eq!((saved.mime.as_str(), saved.size().1), ("image/jpeg", 4290));

    tab.call("Highlight", json!({"selector": "#top", "color": "red; display: none"}))
        .refused("INVALID_ARGS");
    tab.call("Highlight", json!({"selector": "#top", "color": "#00ff00", "duration_ms": 0})).ok();
    assert_eq!(shot(json!({})).at(18, 45), [0, 255, 0]);
    assert_eq!(tab.json("QueryElements", json!({"selector": "div"})).as_array().unwrap().len(), 3);
}

#[test]
fn a_script_is_taken_in_any_form() {
    let tab = Tab::showing("<title>T</title><p id=p><script>let own = 5</script>");
    for (script, value) in [
        ("own + 1 // note", json!(6)),
        ("const own = 'mine'; own", json!("mine")),
        ("const a = await Promise.resolve(2); return a * arg.n", json!(42)),
        ("await Promise.resolve(1)", json!(1)),
        ("({n}) => n", json!(21)),
        ("async function (arg) { return [arg.n] };", json!([21])),
        ("{a: 1, b: undefined}", json!({"a": 1, "b": null})),
        (
            "const o = {p, m: new Map([[1, 2n]])}; o.o = o; o",
            json!({"p": "<p#p>", "m": [[1, "2"]], "o": "[circular]"}),
        ),
        ("void 0", json!(null)),
        ("NaN", json!("NaN")),
    ] {
        assert_eq!(
            tab.json("EvaluateScript", json!({"script": script, "arg": {"n": 21}})),
            value,
            "{script}"
        );
    }
    let hostile = "'); report('ran'); ('";
    assert_eq!(tab.json("EvaluateScript", json!({"script": "a => a", "arg": hostile})), hostile);
    tab.call("EvaluateScript", json!({"script": "report('ran'); 1 +"}))
        .refused("INVALID_ARGS")
        .has("SyntaxError");
    tab.call("EvaluateScript", json!({"script": "null.x"})).fails("ACTION_FAILED").has("TypeError");
    assert_eq!(tab.all_reports(), [""; 0]);
}
