//! The approval prompt and the list of rows.

use std::cell::RefCell;

use deskrein_core::Result;
use deskrein_core::backend::Prompt;
use deskrein_panel::PROMPT_DELAY;
use deskrein_panel::text::{omission, paragraphs, plain, plain_row};
use objc2::rc::Retained;
use objc2::{MainThreadMarker, MainThreadOnly, sel};
use objc2_app_kit::{
    NSBackingStoreType, NSButton, NSFont, NSPanel, NSScrollView, NSStatusWindowLevel, NSTextField,
    NSTextView, NSWindowCollectionBehavior, NSWindowStyleMask,
};
use objc2_foundation::NSString;

use super::target;
use crate::rules::geometry::Frame;
use crate::system::{cg_rect, main_thread, refused};

const LONGEST_DETAIL: usize = 20_000;

struct Asking {
    id: u64,
    window: Retained<NSPanel>,
    buttons: [Retained<NSButton>; 2],
}

thread_local! {
    static ASKING: RefCell<Option<Asking>> = const { RefCell::new(None) };
    static ROWS: RefCell<Option<Retained<NSPanel>>> = const { RefCell::new(None) };
}

/// A hidden window that shows, and takes clicks, while another app stays active.
pub fn panel(frame: Frame, style: NSWindowStyleMask, main: MainThreadMarker) -> Retained<NSPanel> {
    let panel = NSPanel::initWithContentRect_styleMask_backing_defer(
        NSPanel::alloc(main),
        cg_rect(frame),
        style | NSWindowStyleMask::NonactivatingPanel,
        NSBackingStoreType::Buffered,
        false,
    );
    // SAFETY: the reference is ours to release, so closing must not release it too.
    unsafe { panel.setReleasedWhenClosed(false) };
    panel.setHidesOnDeactivate(false);
    panel.setCanHide(false);
    panel
}

fn scrolling(text: &str, frame: Frame, main: MainThreadMarker) -> Result<Retained<NSScrollView>> {
    let scroller = NSTextView::scrollableTextView(main);
    scroller.setFrame(cg_rect(frame));
    let view = scroller.documentView().and_then(|view| view.downcast::<NSTextView>().ok());
    let view = view.ok_or_else(|| refused("make a text view"))?;
    view.setEditable(false);
    view.setString(&NSString::from_str(text));
    view.setFont(NSFont::userFixedPitchFontOfSize(12.0).as_deref());
    Ok(scroller)
}

/// It is not made the key window, so no key that is being typed elsewhere reaches it.
pub fn prompt(prompt: Option<&Prompt>, main: MainThreadMarker) -> Result<()> {
    if let Some(last) = ASKING.take() {
        last.window.close();
    }
    let Some(&Prompt { id, ref title, ref detail }) = prompt else { return Ok(()) };
    let window = panel([0.0, 0.0, 560.0, 320.0], NSWindowStyleMask::Titled, main);
    let content = window.contentView().ok_or_else(|| refused("make a window"))?;

    let question =
        NSTextField::wrappingLabelWithString(&NSString::from_str(&plain(title, 160)), main);
    question.setFont(Some(&NSFont::boldSystemFontOfSize(14.0)));
    question.setFrame(cg_rect([20.0, 244.0, 520.0, 58.0]));
    content.addSubview(&question);

    let (mut lines, left_out) = paragraphs(detail, LONGEST_DETAIL);
    lines.extend((left_out > 0).then(|| omission(left_out)));
    content.addSubview(&*scrolling(&lines.join("\n"), [20.0, 60.0, 520.0, 176.0], main)?);

    let buttons = [("Don't Allow", sel!(deny:), 296.0), ("Allow", sel!(allow:), 422.0)];
    let buttons = buttons.map(|(label, action, left)| {
        let (label, target) = (NSString::from_str(label), target::get(main));
        // SAFETY: the target outlives the button and has this action.
        let button = unsafe {
            NSButton::buttonWithTitle_target_action(&label, target.as_deref(), Some(action), main)
        };
        button.setFrame(cg_rect([left, 14.0, 122.0, 32.0]));
        button.setTag(id as isize);
        button.setEnabled(false);
        content.addSubview(&button);
        button
    });

    window.setTitle(&NSString::from_str("deskrein"));
    window.setLevel(NSStatusWindowLevel + 1);
    window.setCollectionBehavior(
        NSWindowCollectionBehavior::CanJoinAllSpaces
            | NSWindowCollectionBehavior::FullScreenAuxiliary,
    );
    window.center();
    window.orderFrontRegardless();
    ASKING.set(Some(Asking { id, window, buttons }));
    main_thread::post_after(PROMPT_DELAY, move |_| {
        let buttons =
            ASKING.with_borrow(|now| Some(now.as_ref().filter(|it| it.id == id)?.buttons.clone()));
        buttons.into_iter().flatten().for_each(|button| button.setEnabled(true));
    });
    Ok(())
}

pub fn show_rows(title: &str, rows: &[String], main: MainThreadMarker) -> Result<()> {
    let frame = [0.0, 0.0, 860.0, 520.0];
    let style =
        NSWindowStyleMask::Titled | NSWindowStyleMask::Closable | NSWindowStyleMask::Resizable;
    let (window, rows) =
        (panel(frame, style, main), Vec::from_iter(rows.iter().map(|row| plain_row(row, 300))));
    window.setContentView(Some(&*scrolling(&rows.join("\n"), frame, main)?));
    window.setTitle(&NSString::from_str(title));
    window.center();
    window.orderFrontRegardless();
    window.makeKeyWindow();
    if let Some(last) = ROWS.replace(Some(window)) {
        last.close();
    }
    Ok(())
}
