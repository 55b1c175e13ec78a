//! One desktop for all tests, which take turns: a back end finds its display in the environment.

use std::sync::{Arc, LazyLock, mpsc};

use deskrein_core::backend::{Backend, Indication, Panel, PanelEvent};
use deskrein_core::{Point, Rect};
pub use deskrein_lab::{
    Desktop, DesktopOptions, Fixture, Flavour, PATIENCE, Person, Pixels, json, wait_until,
};
#[cfg(windows)]
use deskrein_windows as system;
use parking_lot::{Mutex, MutexGuard};

/// X11 keeps nothing in a state folder.
#[cfg(target_os = "linux")]
mod system {
    use deskrein_core::Result;
    use deskrein_core::backend::{Backend, Panel, PanelEvents};

    pub fn connect() -> Result<Backend> {
        deskrein_linux::connect(None)
    }

    pub fn open_panel(events: PanelEvents) -> Result<Box<dyn Panel>> {
        deskrein_linux::open_panel(None, events)
    }
}

static DESKTOP: LazyLock<Mutex<Desktop>> = LazyLock::new(|| {
    let desktop =
        Desktop::start(DesktopOptions { size: (1280, 800), accessibility: true }).unwrap();
    #[cfg(target_os = "linux")]
    for (name, value) in desktop.command("true").get_envs() {
        // SAFETY: every other test waits for this value, and the lab's variables are all read by now.
        unsafe {
            match value {
                Some(_) if name.to_string_lossy().starts_with("LAB_MARK") => {}
                Some(value) => std::env::set_var(name, value),
                None => std::env::remove_var(name),
            }
        }
    }
    Mutex::new(desktop)
});

/// A panel and what it has told.
pub struct Host {
    pub panel: Box<dyn Panel>,
    events: mpsc::Receiver<PanelEvent>,
}

impl Host {
    pub fn open() -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            panel: system::open_panel(Arc::new(move |event| drop(sender.send(event)))).unwrap(),
            events,
        }
    }

    /// Takes the events up to and with the first that is `last`.
    #[track_caller]
    pub fn until(&self, last: impl Fn(&PanelEvent) -> bool) -> Vec<PanelEvent> {
        let mut all = Vec::new();
        while !all.last().is_some_and(&last) {
            let Ok(event) = self.events.recv_timeout(PATIENCE) else { panic!("only {all:?} came") };
            all.push(event);
        }
        all
    }

    /// The next event that is not input.
    #[track_caller]
    pub fn choice(&self) -> PanelEvent {
        self.until(|event| !matches!(event, PanelEvent::Agent(_) | PanelEvent::Person(_)))
            .pop()
            .unwrap()
    }
}

/// The fields are in the order in which they end.
pub struct Stage {
    pub host: Host,
    pub agent: Backend,
    pub app: Fixture,
    pub person: Person,
    pub desktop: MutexGuard<'static, Desktop>,
}

impl Stage {
    /// With a window of random pixels, `canvas`, that lies under the notice and the border.
    pub fn new() -> Self {
        let desktop = DESKTOP.lock();
        let person = Person::new(&desktop);
        let mut app = Fixture::start(&*desktop, &Flavour::all()[0]);
        let canvas =
            json!({"id": "canvas", "kind": "canvas", "name": "Canvas", "rect": [0, 0, 1100, 500]});
        app.show(&[json!({
            "do": "open", "id": "main", "title": "Noise", "at": [4, 30], "size": [1100, 500], "controls": [canvas],
        })]);
        person.click(app.centre("canvas"));
        app.expect("up", "canvas");
        app.events();
        Self { host: Host::open(), agent: connect(), app, person, desktop }
    }

    /// Shows the indicator with an outline that crosses the canvas.
    pub fn indicate(&self, headline: &str) {
        self.host.panel.indicate(Some(&working(headline))).unwrap();
    }

    pub fn whole(&self) -> Rect {
        self.agent
            .windows
            .displays()
            .unwrap()
            .into_iter()
            .map(|it| it.bounds)
            .reduce(Rect::union)
            .unwrap()
    }

    /// What the agent sees.
    pub fn capture(&self) -> Pixels {
        let frame = self.agent.capture.grab(self.whole()).unwrap();
        Pixels::from_bgrx(frame.width, frame.height, &frame.bgrx)
    }

    /// Saves the screen in the folder that `DESKREIN_PICTURES` names, for a look at the drawing.
    pub fn picture(&self, name: &str) {
        if let Some(folder) = std::env::var_os("DESKREIN_PICTURES") {
            let path =
                std::path::Path::new(&folder).join(format!("{name}-{}.png", std::env::consts::OS));
            std::fs::write(path, self.person.screen().to_png()).unwrap();
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.picture("failure");
        }
    }
}

/// Asserts that two pictures are the same, or says where they are not.
#[track_caller]
pub fn assert_same(one: &Pixels, other: &Pixels) {
    if one != other {
        let all = (0..one.height).flat_map(|y| (0..one.width).map(move |x| (x, y)));
        let wrong = all.filter(|&(x, y)| one.at(x, y) != other.at(x, y));
        let area = wrong.map(|(x, y)| Rect::sized(x as i32, y as i32, 1, 1)).reduce(Rect::union);
        panic!("the pictures differ in {area:?}");
    }
}

pub fn connect() -> Backend {
    system::connect().unwrap()
}

pub const OUTLINE: Rect = Rect::new(200, 200, 900, 650);

pub fn working(headline: &str) -> Indication {
    let hint = "Press Ctrl+Alt+Shift+Space to stop".into();
    Indication { headline: headline.into(), hint, working: true, outline: Some(OUTLINE) }
}

pub fn point([x, y]: [i64; 2]) -> Point {
    Point::new(x as i32, y as i32)
}

/// Whether two pictures differ in `area`.
pub fn differ(one: &Pixels, other: &Pixels, area: Rect) -> bool {
    let row = |y| {
        (area.left..area.right).any(|x| one.at(x as u32, y as u32) != other.at(x as u32, y as u32))
    };
    (area.top..area.bottom).any(row)
}
