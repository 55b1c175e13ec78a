//! Spaces, named as Mission Control numbers them.

use deskrein_core::Workspace;

#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub id: u64,
    pub full_screen: bool,
    /// Whether its display shows it.
    pub current: bool,
}

/// The Spaces of each display, or of all displays together, from left to right.
#[derive(Clone, Debug, Default)]
pub struct Spaces(pub Vec<Vec<Space>>);

impl Spaces {
    /// Each with its row and its name. The numbers run on from one display to the next.
    fn named(&self) -> impl Iterator<Item = (usize, Space, String)> {
        let mut counts = [0, 0];
        let all =
            self.0.iter().enumerate().flat_map(|(row, all)| all.iter().map(move |it| (row, *it)));
        all.map(move |(row, space)| {
            let kind = usize::from(space.full_screen);
            counts[kind] += 1;
            (row, space, format!("{} {}", ["Desktop", "Full Screen"][kind], counts[kind]))
        })
    }

    /// Those of the display that shows the Space `active`, which are those that keys step through.
    pub fn workspaces(&self, active: u64) -> Vec<Workspace> {
        let own = self.named().find(|(_, space, _)| space.id == active).map_or(0, |(row, ..)| row);
        let listed = self.named().filter(|(row, ..)| *row == own);
        listed.map(|(_, space, name)| Workspace { name, current: space.current }).collect()
    }

    /// Whether a window on the Spaces `ids` is on one for full screen, or its display still shows one.
    pub fn in_full_screen(&self, ids: &[u64], active: u64) -> bool {
        let has = |space: &Space| ids.contains(&space.id);
        let mut own = self.0.iter().filter(|row| row.iter().any(has)).flatten();
        own.any(|space| space.full_screen && (has(space) || space.id == active))
    }

    /// Where a window that is on the Spaces `ids` is, if none of them shows.
    pub fn elsewhere(&self, ids: &[u64]) -> Option<String> {
        let own: Vec<_> = self.named().filter(|(_, space, _)| ids.contains(&space.id)).collect();
        let shows = own.iter().any(|(_, space, _)| space.current);
        own.into_iter().next().filter(|_| !shows).map(|(.., name)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn desktops_are_numbered_across_displays_and_past_full_screen_apps() {
        let space = |id, full_screen, current| Space { id, full_screen, current };
        let spaces = Spaces(vec![
            vec![space(1, false, true), space(9, true, false), space(4, false, false)],
            vec![space(7, false, true)],
        ]);
        let names =
            |active| Vec::from_iter(spaces.workspaces(active).into_iter().map(|it| it.name));
        assert_eq!(names(1), ["Desktop 1", "Full Screen 1", "Desktop 2"]);
        assert_eq!(names(7), ["Desktop 3"]);
        assert_eq!(spaces.elsewhere(&[4]).as_deref(), Some("Desktop 2"));
        let stays = [(9, 1), (1, 9), (1, 1), (7, 9)];
        let stays = stays.map(|(own, active)| spaces.in_full_screen(&[own], active));
        assert_eq!(stays, [true, true, false, false]);
        for ids in [&[][..], &[7], &[4, 1], &[99]] {
            assert_eq!(spaces.elsewhere(ids), None);
        }
    }
}
