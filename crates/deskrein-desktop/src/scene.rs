//! The outlines of several windows that are read together, such as a window and its dialogs.

use std::collections::HashSet;
use std::thread;

use deskrein_core::backend::Details;
use deskrein_core::{Code, ElementId, Error, Result, Window, WindowKind};

use crate::Desktop;
use crate::outline::{Entry, Outline, Place, Reach, Standing, Walked};
use crate::seen::{Ref, Seen};

/// An entry of a scene: which outline, and which entry in it.
pub(crate) type At = (usize, usize);

#[derive(Default)]
pub(crate) struct Scene {
    pub outlines: Vec<Outline>,
    /// The windows whose tree could not be read, and why.
    pub unreadable: Vec<(Window, Error)>,
}

impl Desktop<'_> {
    /// The outline of `window`, and whether that is `walked` again.
    pub(crate) fn read_window(
        &self,
        window: &Window,
        reach: Reach,
        walked: Option<Walked>,
    ) -> Result<(Outline, bool)> {
        let mut tree = self.open_tree(window, None)?;
        let (kept, cancel) = (&self.screen.kept, self.cancel);
        if let Some(walked) = walked {
            let brief = kept.recall(window, &mut *tree, reach, Some(&walked.containers), cancel)?;
            if walked.is_current(&brief) {
                return Ok((walked.resume(window, tree, brief), true));
            }
        }
        let recall = kept.recall(window, &mut *tree, reach, None, cancel)?;
        Ok((Outline::read_with(window, tree, recall, reach, cancel)?, false))
    }

    /// Reads `windows`, each on a thread of its own so that one slow app delays no other.
    pub(crate) fn read_scene(&self, windows: &[Window], reach: Reach) -> Result<Scene> {
        let read = |window: &Window| Ok(self.read_window(window, reach, None)?.0);
        let results: Vec<_> = match windows {
            [only] => vec![read(only)],
            _ => thread::scope(|scope| {
                let readers: Vec<_> =
                    windows.iter().map(|w| scope.spawn(move || read(w))).collect();
                let join = |reader: thread::ScopedJoinHandle<_>| reader.join();
                readers
                    .into_iter()
                    .map(|r| join(r).unwrap_or_else(|p| std::panic::resume_unwind(p)))
                    .collect()
            }),
        };
        self.scene_of(windows, results)
    }

    /// The scene in which each of `windows` was read with its one of `results`.
    pub(crate) fn scene_of(
        &self,
        windows: &[Window],
        results: Vec<Result<Outline>>,
    ) -> Result<Scene> {
        self.cancel.check()?;
        let mut scene = Scene::default();
        let mut met = HashSet::new();
        for (window, result) in windows.iter().zip(results) {
            match result {
                Ok(mut outline) => {
                    // An open menu or a dialog may be in its owner's tree as well as in its own.
                    for entry in outline.entries.iter_mut().filter(|_| windows.len() > 1) {
                        if entry.spot.place != Place::Hidden
                            && !met.insert((window.pid, entry.node.id.clone()))
                        {
                            entry.standing = Standing::Echo;
                        }
                    }
                    scene.outlines.push(outline);
                }
                // Many toolkits keep a popup's content in its owner's tree only.
                Err(error)
                    if window.kind == WindowKind::Popup && error.code == Code::TreeUnreadable => {}
                Err(error) => scene.unreadable.push((window.clone(), error)),
            }
        }
        Ok(scene)
    }
}

impl Scene {
    /// Fails if an app does not answer and no window could be read. Having no tree is no failure.
    pub fn answering(self) -> Result<Self> {
        let excused =
            |error: &Error| matches!(error.code, Code::TreeUnreadable | Code::PolicyDenied);
        let stuck = self.unreadable.iter().find(|(_, error)| !excused(error));
        match stuck {
            Some((_, error)) if self.outlines.is_empty() => Err(error.clone()),
            _ => Ok(self),
        }
    }

    /// Fails if no window could be read.
    pub fn readable(self) -> Result<Self> {
        match self.unreadable.first() {
            Some((_, error)) if self.outlines.is_empty() => Err(error.clone()),
            _ => Ok(self),
        }
    }

    pub fn entry(&self, (outline, index): At) -> &Entry {
        &self.outlines[outline].entries[index]
    }

    /// Every element below a window that no other stands for, in reading order.
    pub fn elements(&self) -> Vec<At> {
        let outlines = self.outlines.iter().enumerate();
        let all = outlines
            .flat_map(|(o, outline)| outline.beneath(0).into_iter().skip(1).map(move |i| (o, i)));
        all.filter(|&at| self.entry(at).standing != Standing::Echo).collect()
    }

    pub fn position(&self, id: &ElementId) -> Option<At> {
        self.outlines.iter().enumerate().find_map(|(o, outline)| Some((o, outline.position(id)?)))
    }

    pub fn is_whole(&self) -> bool {
        self.outlines.iter().all(Outline::is_whole)
    }

    pub fn complete(&mut self, wanted: &[At], details: Details) -> Result<()> {
        for (o, outline) in self.outlines.iter_mut().enumerate() {
            let own: Vec<usize> = wanted.iter().filter(|at| at.0 == o).map(|at| at.1).collect();
            outline.complete(&own, details)?;
        }
        Ok(())
    }

    /// The ref and line of each of `wanted`, for showing to the client.
    pub fn show(&mut self, wanted: &[At], seen: &Seen) -> Result<Vec<(Ref, String)>> {
        self.complete(wanted, Details::BOUNDS | Details::VALUE)?;
        let show = |&(o, index): &At| {
            let number = self.outlines[o].show(index, seen);
            (number, self.outlines[o].line(index, number))
        };
        Ok(wanted.iter().map(show).collect())
    }

    /// The names of the elements above `at` that have one, outermost first.
    pub fn path(&self, (o, index): At) -> Vec<&str> {
        let outline = &self.outlines[o];
        let above = outline.above(index).filter(|&above| above != 0);
        let mut names: Vec<&str> = above.map(|i| outline.entries[i].name().trim()).collect();
        names.retain(|name| !name.is_empty());
        names.dedup();
        names.reverse();
        names
    }
}
