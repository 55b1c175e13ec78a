//! A note on the root window of the keys that are borrowed, so that the next server to type can
//! give back those of one that was killed. The borrower owns a selection, which ends with it.

use deskrein_core::Result;
use x11rb::protocol::xkb::KeySymMap;
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt, PropMode};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::{OrBroken, Server};

const VERSION: u32 = 1;

/// A key, the symbol that was put on it, and what it had before.
pub(super) struct Loan {
    pub code: u8,
    pub symbol: u32,
    pub before: KeySymMap,
}

impl Server {
    /// Notes the keys that are borrowed now, which may be none.
    pub(super) fn note_loans(&self, loans: &[Loan]) -> Result<()> {
        let mut numbers = vec![VERSION];
        for Loan { code, symbol, before } in loans {
            let count = before.syms.len() as u8;
            let head = u32::from_le_bytes([*code, before.group_info, before.width, count]);
            numbers.extend([head, *symbol, u32::from_le_bytes(before.kt_index)]);
            numbers.extend(&before.syms);
        }
        let (conn, name) = (&self.conn, self.atoms._DESKREIN_LOAN);
        conn.set_selection_owner(self.events.own_window, name, CURRENT_TIME)
            .or_broken()?
            .ignore_error();
        let noted = conn.change_property32(
            PropMode::REPLACE,
            self.root,
            name,
            AtomEnum::CARDINAL,
            &numbers,
        );
        noted.or_broken().map(|sent| sent.ignore_error())
    }

    /// The keys that a server which has gone had borrowed.
    pub(super) fn abandoned_loans(&self) -> Result<Vec<Loan>> {
        let name = self.atoms._DESKREIN_LOAN;
        let owner = self.conn.get_selection_owner(name).or_broken()?;
        let (numbers, mut loans) = (self.property(self.root, name)?.numbers()?, Vec::new());
        let (NONE, [VERSION, rest @ ..]) = (owner.reply().or_broken()?.owner, &numbers[..]) else {
            return Ok(loans);
        };
        let mut rest = rest;
        while let &[head, symbol, kinds, ref tail @ ..] = rest {
            let [code, group_info, width, count] = head.to_le_bytes();
            let Some((syms, tail)) = tail.split_at_checked(count.into()) else { break };
            let before =
                KeySymMap { kt_index: kinds.to_le_bytes(), group_info, width, syms: syms.into() };
            loans.push(Loan { code, symbol, before });
            rest = tail;
        }
        Ok(loans)
    }
}
