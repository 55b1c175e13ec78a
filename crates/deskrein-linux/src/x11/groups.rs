//! Keyboard layouts, which XKB calls groups.

use deskrein_core::Result;
use deskrein_core::backend::Layout;
use x11rb::protocol::xkb::{ConnectionExt as _, NameDetail};
use x11rb::protocol::xproto::ConnectionExt as _;

use super::{OrBroken, Server};

const CORE_KEYBOARD: u16 = 0x100;

/// The short names of `count` groups, from the root's rules, model, layouts, variants and options.
fn ids(rules: &str, count: usize) -> Vec<String> {
    let field = |at: usize, group: usize| {
        rules.split('\0').nth(at).and_then(|list| list.split(',').nth(group)).unwrap_or_default()
    };
    let mut all = Vec::new();
    for group in 0..count {
        let id = match (field(2, group), field(3, group)) {
            (layout, "") => layout.to_owned(),
            (layout, variant) => format!("{layout}-{variant}"),
        };
        all.push(if id.is_empty() || all.contains(&id) { (group + 1).to_string() } else { id });
    }
    all
}

impl Server {
    pub(super) fn groups(&self) -> Result<Vec<Layout>> {
        let conn = &self.conn;
        conn.xkb_use_extension(1, 0).or_broken()?.reply().or_broken()?;
        let names = conn.xkb_get_names(CORE_KEYBOARD, NameDetail::GROUP_NAMES).or_broken()?;
        let names = names.reply().or_broken()?.value_list.groups.unwrap_or_default();
        let state = conn.xkb_get_state(CORE_KEYBOARD).or_broken()?.reply().or_broken()?;
        let rules = self.property(self.root, self.atoms._XKB_RULES_NAMES)?.text()?;
        let describe = |(group, (id, name)): (usize, (String, &u32))| {
            let name = conn.get_atom_name(*name).or_broken()?.reply().or_broken()?.name;
            let current = usize::from(u8::from(state.group)) == group;
            Ok(Layout { id, name: String::from_utf8_lossy(&name).into_owned(), current })
        };
        ids(&rules, names.len()).into_iter().zip(&names).enumerate().map(describe).collect()
    }

    pub(super) fn lock_group(&self, layout: &Layout) -> Result<()> {
        let Some(group) = self.groups()?.iter().position(|it| it.id == layout.id) else {
            return Ok(());
        };
        let (none, group) = (0u16.into(), (group as u8).into());
        let locked =
            self.conn.xkb_latch_lock_state(CORE_KEYBOARD, none, none, true, group, none, false, 0);
        locked.or_broken()?.check().or_broken()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_group_has_an_id_of_its_own() {
        let rules = "evdev\0pc105\0us,de,us\0,neo\0grp:alt_shift_toggle\0";
        assert_eq!(super::ids(rules, 4), ["us", "de-neo", "3", "4"]);
    }
}
