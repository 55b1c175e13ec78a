//! Window states in sway's commands. To minimise is to put in the scratchpad, and to maximise is to
//! float over the whole workspace.

use deskrein_core::{Rect, WindowState};

use super::tree::{Before, View};

pub(super) fn float_at(bounds: Rect) -> Vec<String> {
    vec![
        "floating enable".into(),
        format!("resize set {} px {} px", bounds.width(), bounds.height()),
        format!("move absolute position {} px {} px", bounds.left, bounds.top),
    ]
}

impl View {
    fn enter(&self, state: WindowState) -> Vec<String> {
        let mut commands = self.forget(state);
        commands.push(format!("mark --add {}", self.mark(state, self.now())));
        commands
    }

    fn forget(&self, state: WindowState) -> Vec<String> {
        Vec::from_iter(self.before(state).map(|it| format!("unmark {}", self.mark(state, it))))
    }

    /// Puts it back as it was before `state`, if that is its state.
    fn leave(&self, state: WindowState) -> Vec<String> {
        let back = match self.before(state).filter(|_| self.window.state == state) {
            None => return Vec::new(),
            Some(Before::Tiled) => vec!["floating disable".into()],
            // It comes back on the workspace in use, and sway keeps its place where that is possible.
            Some(Before::Floating(_)) if state == WindowState::Minimized => Vec::new(),
            Some(Before::Floating(bounds)) => float_at(bounds),
        };
        [back, self.forget(state)].concat()
    }

    pub fn bring_forward(&self) -> Vec<String> {
        [vec!["focus".into()], self.leave(WindowState::Minimized)].concat()
    }

    pub fn show_as(&self, state: WindowState) -> Vec<String> {
        let is_full = self.window.state == WindowState::Fullscreen;
        let windowed = Vec::from_iter(is_full.then(|| "fullscreen disable".to_owned()));
        match state {
            _ if state == self.window.state => Vec::new(),
            WindowState::Fullscreen => vec!["fullscreen enable".into()],
            WindowState::Normal => [windowed, self.leave(WindowState::Maximized)].concat(),
            WindowState::Minimized => [self.enter(state), vec!["move scratchpad".into()]].concat(),
            WindowState::Maximized => [windowed, self.enter(state), float_at(self.room)].concat(),
        }
    }
}
