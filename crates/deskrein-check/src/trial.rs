//! What a check works with.

use std::ffi::OsStr;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::fixture::scenes;
use crate::here::{FIXTURE_APP, Here, shield, wine_version};
use crate::loan::Loan;
use crate::{Client, ClientOptions, Fixture, Flavour, Options, Stage, Venue, evidence, skip};

/// Longer than any call of a check waits by itself.
const SERVER_PATIENCE: Duration = Duration::from_secs(60);

/// What a snapshot says on a desktop that keeps the places of windows to itself.
pub(crate) const NO_POSITIONS: &str = "does not tell where windows are";

/// Something that not every desktop has.
#[derive(Clone, Copy)]
pub enum Need {
    /// The places of windows on the screen.
    Positions,
    /// Those, and a window manager that lets windows have any place and size.
    FreeWindows,
    /// Real Windows. The text says what Wine lacks.
    NotWine(&'static str),
}

/// How this desktop treats a window.
#[derive(Clone, Copy)]
struct Manners {
    tells_place: bool,
    grants_place: bool,
}

/// The server, fixture and folder of a check. They serve the next too, unless it fails.
pub struct Trial {
    /// With the apps that it may touch; `None` for those that the person's settings allow.
    server: Option<(Client, Option<String>)>,
    app: Option<(Fixture, &'static Flavour)>,
    loans: Vec<Loan>,
    manners: Option<Manners>,
    folder: PathBuf,
    keeps: bool,
    persons_apps: Option<Vec<String>>,
    pub(crate) here: std::rc::Rc<Here>,
}

impl Trial {
    pub(crate) fn new(here: Here, options: &Options) -> Self {
        Self {
            server: None,
            app: None,
            loans: Vec::new(),
            manners: None,
            folder: here.folder().into(),
            keeps: options.keep_fixtures,
            persons_apps: options.apps_allow.clone(),
            here: here.into(),
        }
    }

    /// Gives the check called `name` an empty folder.
    pub(crate) fn begin(&mut self, name: &str) {
        self.folder = self.here.folder().join(name);
        let _ = std::fs::remove_dir_all(&self.folder);
        std::fs::create_dir(&self.folder).expect("a folder for the check");
    }

    /// Ends what a check has left in an unknown state, or with more rights than the next needs, and
    /// gives back what it has borrowed. The error is what could not be.
    pub(crate) fn end(&mut self, failed: bool) -> Result<(), String> {
        self.server.take_if(|(_, apps)| failed || apps.as_deref() != Some(FIXTURE_APP));
        self.app.take_if(|_| failed);
        let losses: Vec<_> = self.loans.drain(..).filter_map(|it| it.give_back().err()).collect();
        if losses.is_empty() { Ok(()) } else { Err(losses.join(" ")) }
    }

    /// Has the clipboard put back in all its formats however this check ends, or skips it.
    pub fn borrow_clipboard(&mut self) {
        self.borrow("clipboard");
    }

    /// Has the keyboard's layout put back however this check ends, or skips it.
    pub fn borrow_layout(&mut self) {
        self.borrow("layout");
    }

    fn borrow(&mut self, thing: &'static str) {
        match Loan::take(&self.here.program, thing) {
            Ok(loan) => self.loans.push(loan),
            Err(why) => skip(format!("Your {thing} could not be put back afterwards. {why}")),
        }
    }

    /// An empty folder of this check's own.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A command that the terminal's Ctrl-C does not reach. End it in a guard's `drop`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.here.command(program.as_ref())
    }

    /// The server, with the person's own settings, approvals and pause. It can read and operate no
    /// app but the fixture, or those of [`serve_apps`](Self::serve_apps).
    pub fn server(&mut self) -> &Client {
        if self.server.is_none() {
            self.serve(Some(FIXTURE_APP.into()));
        }
        &self.server.as_ref().expect("just started").0
    }

    /// Replaces the server with one that can read and operate these apps alone.
    pub fn serve_apps(&mut self, apps: &[&str]) -> &Client {
        // The list below takes the place of the person's, and must not widen it.
        if let Some(allowed) = &self.persons_apps
            && !apps.iter().any(|app| allowed.iter().any(|it| it.eq_ignore_ascii_case(app)))
        {
            skip(format!("Your [limits] apps_allow does not list {}.", apps.join(" or ")));
        }
        self.serve(Some(apps.join(",")));
        self.server()
    }

    /// Replaces the server with one that sees what the person's agents see. For reading only.
    pub(crate) fn serve_all(&mut self) {
        self.serve(None);
    }

    fn serve(&mut self, apps: Option<String>) {
        let mut command = Command::new(&self.here.program);
        command.args(["serve", "--transport", "stdio", "--desktop", "current"]);
        command.envs(apps.iter().map(|apps| ("DESKREIN_APPS_ALLOW", apps)));
        shield(&mut command);
        let options =
            ClientOptions { isolated: false, patience: SERVER_PATIENCE, ..Default::default() };
        self.server = Some((Client::start_with(&mut command, options), apps));
    }

    /// Skips the check unless this desktop has what it needs.
    pub fn need(&mut self, need: Need) {
        match need {
            Need::Positions | Need::FreeWindows if !self.has_positions() => {
                skip(format!("This desktop {NO_POSITIONS}."));
            }
            Need::FreeWindows if !self.has_free_windows() => {
                skip("The window manager chooses each window's place and size, as in tiling.");
            }
            Need::NotWine(lack) if wine_version().is_some() => skip(lack),
            _ => {}
        }
    }

    /// Whether this desktop tells where its windows are.
    pub fn has_positions(&mut self) -> bool {
        self.manners().tells_place
    }

    /// Whether it also lets them have any place and size.
    pub fn has_free_windows(&mut self) -> bool {
        self.has_positions() && self.manners().grants_place
    }

    fn manners(&mut self) -> Manners {
        let mut manners = self.manners.unwrap_or(Manners { tells_place: true, grants_place: true });
        // Only there does the person choose who manages windows.
        if self.manners.is_none() && cfg!(target_os = "linux") {
            self.play(|s| {
                let asked = [60, 60, 560, 420];
                let button = scenes::button("button", "Button", [20, 20]);
                s.show(vec![scenes::window("main", "Lab probe", asked, vec![button])]);
                let is_near = |(has, asked): (&i64, i64)| (has - asked).abs() < 100;
                manners.grants_place = s.app.rect("main").iter().zip(asked).all(is_near);
                manners.tells_place = !s.snapshot().text.contains(NO_POSITIONS);
            });
        }
        *self.manners.insert(manners)
    }

    /// Plays a scenario on the fixture that this machine has, or skips if it has none.
    pub fn play(&mut self, scenario: impl FnOnce(&mut Stage)) {
        let flavour = self.here.flavour().unwrap_or_else(|lack| skip(lack));
        self.play_on(flavour, scenario);
    }

    /// Plays a scenario on this flavour of fixture.
    pub fn play_on(&mut self, flavour: &'static Flavour, scenario: impl FnOnce(&mut Stage)) {
        let running = self.app.take().filter(|(_, its)| its.name == flavour.name);
        let app = running.map_or_else(|| Fixture::start(&*self.here, flavour), |(app, _)| app);
        self.server();
        let (server, apps) = self.server.take().expect("just started");
        let mut stage = Stage { server, app, flavour, desktop: self.here.clone() };
        let outcome = catch_unwind(AssertUnwindSafe(|| scenario(&mut stage)));
        let Stage { server, mut app, .. } = stage;
        if outcome.is_err() && self.keeps && apps.is_some() {
            self.keep_picture(&server);
        }
        self.server = Some((server, apps));
        outcome.unwrap_or_else(|cause| resume_unwind(cause));
        // Only the scripts can be reset, and only they are slow to start.
        if cfg!(unix) {
            app.send(json!({"do": "reset"}));
            self.app = Some((app, flavour));
        }
    }

    /// Saves the screen as a failure left it, with every app but the fixture blank.
    fn keep_picture(&self, server: &Client) {
        let take = || server.call("Screenshot", json!({"image_format": "png"}));
        if let Ok(reply) = evidence::aside(|| catch_unwind(AssertUnwindSafe(take)))
            && let Some(image) = reply.images.first()
        {
            let _ = std::fs::write(self.folder.join("screen.png"), &image.bytes);
        }
    }
}
