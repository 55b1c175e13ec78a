//! The thread that keeps the indicator up to date. It sleeps while nothing changes.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use deskrein_core::backend::Indication;
use deskrein_core::{Display, Point, Rect, Result};
use deskrein_panel::{Look, Overlay, Remembering, Sprite, Surfaces};

use super::pane::{Pane, Shell, whole};
use crate::fonts::Fonts;
use crate::wayland::outputs::Output;

/// How long it stays hidden after a picture, so that it does not flicker through a series of them.
const AFTER_PICTURE: Duration = Duration::from_millis(250);

pub(super) enum Order {
    Indicate(Option<Indication>, Sender<Result<()>>),
    Flash(Rect),
    /// A picture is about to be taken.
    Hide(Sender<Result<()>>),
    /// It has been taken.
    Unhide,
    Stop,
}

/// A monitor, in its own pixels from its own corner.
struct Screen {
    shell: Shell,
    output: Output,
    scale: i32,
}

struct Layer {
    pane: Pane,
    shown: bool,
}

impl Screen {
    fn local(&self, rect: Rect) -> Rect {
        let own = rect.shifted(-self.output.bounds.left, -self.output.bounds.top);
        let [left, top, right, bottom] =
            [own.left, own.top, own.right, own.bottom].map(|edge| edge.saturating_mul(self.scale));
        Rect::new(left, top, right, bottom)
    }

    fn display(&self) -> Display {
        let (bounds, dpi) = (self.local(self.output.bounds), 96 * self.scale as u32);
        Display { device: String::new(), primary: true, bounds, work_area: bounds, dpi }
    }
}

impl Surfaces for Screen {
    type Layer = Layer;

    fn create(&mut self) -> Result<Layer> {
        let pane =
            self.shell.pane("deskrein-indicator", Some(&self.output.object), self.scale, || ());
        pane.take_no_input();
        Ok(Layer { pane, shown: false })
    }

    fn paint(&mut self, layer: &mut Layer, sprite: &Sprite, at: Point) -> Result<()> {
        layer.pane.paint(sprite)?;
        self.place(layer, at)
    }

    fn place(&mut self, layer: &mut Layer, at: Point) -> Result<()> {
        layer.pane.place(at);
        if layer.shown { layer.pane.show(true) } else { Ok(()) }
    }

    fn show(&mut self, layer: &mut Layer, shown: bool) -> Result<()> {
        layer.shown = shown;
        layer.pane.show(shown)
    }
}

struct Indicator {
    shell: Shell,
    screens: Vec<(Screen, Overlay<Layer>)>,
    fonts: Remembering<Fonts>,
    indication: Option<Indication>,
    flash: Option<Rect>,
    /// How many pictures are being taken.
    pictures: usize,
    hidden_until: Option<Instant>,
}

pub(super) fn run(shell: Shell, inbox: &Receiver<Order>) {
    let (screens, fonts) = (Vec::new(), Remembering::new(Fonts::default()));
    let (indication, flash, pictures, hidden_until) = Default::default();
    let mut own = Indicator { shell, screens, fonts, indication, flash, pictures, hidden_until };
    loop {
        let dues = own.screens.iter().filter_map(|(_, overlay)| overlay.due());
        let first = match dues.chain(own.hidden_until).min() {
            Some(due) => inbox.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => inbox.recv().map_err(RecvTimeoutError::from),
        };
        let mut waiting = None;
        match first {
            Ok(Order::Indicate(indication, done)) => {
                (own.indication, own.hidden_until, waiting) = (indication, None, Some(done));
            }
            Ok(Order::Flash(area)) => (own.flash, own.hidden_until) = (Some(area), None),
            Ok(Order::Hide(done)) => (own.pictures, waiting) = (own.pictures + 1, Some(done)),
            Ok(Order::Unhide) => {
                own.pictures -= 1;
                own.hidden_until = Some(Instant::now() + AFTER_PICTURE);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => return,
        }
        let outcome = own.update().inspect_err(|_| own.screens.clear());
        if let Some(done) = waiting {
            let _ = done.send(outcome);
        }
    }
}

impl Indicator {
    fn update(&mut self) -> Result<()> {
        self.hidden_until.take_if(|until| *until <= Instant::now());
        let (hidden, flash) = (self.pictures > 0 || self.hidden_until.is_some(), self.flash.take());
        if self.indication.is_some() || flash.is_some() {
            self.survey()?;
        }
        for (screen, overlay) in &mut self.screens {
            overlay.displays = Vec::from_iter((!hidden).then(|| screen.display()));
            overlay.indication = self.indication.clone().map(|it| Indication {
                outline: it.outline.map(|outline| screen.local(outline)),
                ..it
            });
            flash.into_iter().for_each(|area| overlay.flash(screen.local(area)));
            overlay.update(screen, &mut self.fonts)?;
        }
        self.screens.retain(|(_, overlay)| overlay.is_active());
        self.shell.client.sync()
    }

    /// Gives each monitor an overlay that fits it.
    fn survey(&mut self) -> Result<()> {
        let outputs = self.shell.client.outputs()?;
        let is_for = |screen: &Screen, output: &Output| {
            (&screen.output.object, screen.output.bounds, screen.scale)
                == (&output.object, output.bounds, whole(output.scale))
        };
        self.screens.retain(|(screen, _)| outputs.iter().any(|output| is_for(screen, output)));
        for output in outputs {
            if !self.screens.iter().any(|(screen, _)| is_for(screen, &output)) {
                let mut overlay = Overlay::new(Look::Blended);
                // The pointer's place is unknown, so there is no aura.
                overlay.pointer = Point::new(-1, -1);
                let (shell, scale) = (self.shell.clone(), whole(output.scale));
                self.screens.push((Screen { shell, output, scale }, overlay));
            }
        }
        Ok(())
    }
}
