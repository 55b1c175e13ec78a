//! The watch on the pointer and keyboard, and on what the indicator has to follow.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use deskrein_core::backend::{KnownKey, PanelEvent, PanelEvents, Stroke, Switch};
use deskrein_core::{Point, Press, Result};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::randr::{ConnectionExt as _, NotifyMask};
use x11rb::protocol::xfixes::{ConnectionExt as _, SelectionEventMask};
use x11rb::protocol::xinput::{ConnectionExt as _, Device, DeviceType};
use x11rb::protocol::xproto::{
    AtomEnum, BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ChangeWindowAttributesAux, ConnectionExt,
    EventMask, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, Mapping,
};
use xkeysym::key;

use super::attribution::{Attribution, Raw};
use super::indicator::Order;
use super::{hang_up, next_event, spawn};
use crate::x11::{ANNOUNCEMENTS, Atoms, OrBroken, Server, XConnection, open_for_events};

/// A warp gives no raw event, so while an agent works the pointer is looked at this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(40);
/// A warp this soon after the focus has changed is the window manager's doing, not the person's.
const FOCUS_WARP: Duration = Duration::from_millis(400);

pub(super) struct Watch {
    conn: XConnection,
    root: u32,
    working: AtomicBool,
    stopped: AtomicBool,
}

/// The keys and buttons that are down on any device.
pub(super) fn held(conn: &XConnection) -> Result<Vec<Switch>> {
    fn bits(bytes: impl IntoIterator<Item = u8>) -> impl Iterator<Item = u32> {
        let all = bytes.into_iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        all.zip(0..).filter_map(|(set, number)| set.then_some(number))
    }
    let keys = conn.query_keymap().or_broken()?;
    let devices = conn.xinput_xi_query_device(Device::ALL).or_broken()?.reply().or_broken()?.infos;
    let mut held: Vec<_> = bits(keys.reply().or_broken()?.keys).map(Switch::Key).collect();
    let pointers = devices.iter().filter(|device| device.type_ == DeviceType::SLAVE_POINTER);
    for buttons in pointers.flat_map(|it| &it.classes).filter_map(|class| class.data.as_button()) {
        held.extend(
            bits(buttons.state.iter().flat_map(|word| word.to_le_bytes())).map(Switch::Button),
        );
    }
    Ok(held)
}

impl Watch {
    pub fn start(
        x: &Server,
        events: PanelEvents,
        orders: mpsc::Sender<Order>,
    ) -> Result<Arc<Self>> {
        let (working, stopped) = Default::default();
        let watch = Arc::new(Self { conn: open_for_events()?.0, root: x.root, working, stopped });
        let conn = &watch.conn;
        watch.attend(false, false)?;
        let attribution = Attribution::start(conn, x.root, x.atoms._DESKREIN_INPUT)?;
        // Without these extensions neither the monitors nor the compositor can change.
        let _ =
            conn.randr_select_input(x.root, NotifyMask::SCREEN_CHANGE | NotifyMask::CRTC_CHANGE);
        if conn.xfixes_query_version(2, 0).is_ok_and(|version| version.reply().is_ok()) {
            let changes = SelectionEventMask::SET_SELECTION_OWNER
                | SelectionEventMask::SELECTION_WINDOW_DESTROY
                | SelectionEventMask::SELECTION_CLIENT_CLOSE;
            conn.xfixes_select_selection_input(x.root, x.compositor, changes).or_broken()?;
        }
        let pointer = watch.pointer()?;
        let mut watcher = Watcher {
            watch: watch.clone(),
            atoms: x.atoms,
            attribution,
            events,
            orders,
            symbols: None,
            told: pointer,
            seen: None,
            refocused: None,
            ahead: VecDeque::new(),
        };
        for switch in held(conn)? {
            let stroke = watcher.switched(switch, Press::Down)?;
            (watcher.events)(PanelEvent::Person(stroke));
        }
        spawn("input watch", move || {
            let _ = watcher.run();
            if !watcher.watch.stopped.load(Ordering::Relaxed) {
                (watcher.events)(PanelEvent::Lost);
            }
        })?;
        Ok(watch)
    }

    /// Says whether the indicator shows, and whether for an agent at work.
    pub fn attend(&self, shown: bool, working: bool) -> Result<()> {
        self.working.store(working, Ordering::Relaxed);
        let around = EventMask::STRUCTURE_NOTIFY
            | EventMask::SUBSTRUCTURE_NOTIFY
            | EventMask::PROPERTY_CHANGE;
        let mask = if shown { ANNOUNCEMENTS | around } else { ANNOUNCEMENTS };
        let attributes = ChangeWindowAttributesAux::new().event_mask(mask);
        self.conn.change_window_attributes(self.root, &attributes).or_broken()?.ignore_error();
        self.conn.flush().or_broken()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
        hang_up(&self.conn);
    }

    fn pointer(&self) -> Result<Point> {
        let pointer = self.conn.query_pointer(self.root).or_broken()?.reply().or_broken()?;
        Ok(Point::new(pointer.root_x.into(), pointer.root_y.into()))
    }
}

struct Watcher {
    watch: Arc<Watch>,
    atoms: Atoms,
    attribution: Attribution,
    events: PanelEvents,
    orders: mpsc::Sender<Order>,
    /// The first symbol of each key, from code 0 on; `None` after the layout has changed.
    symbols: Option<Vec<u32>>,
    /// Where the last move that was told went.
    told: Point,
    /// Where the pointer was last found, if it has been looked at ever since.
    seen: Option<Point>,
    refocused: Option<Instant>,
    /// Events that were read before their turn.
    ahead: VecDeque<Event>,
}

impl Watcher {
    fn run(&mut self) -> Result<()> {
        let watch = self.watch.clone();
        loop {
            while let Some(event) = self.ahead.pop_front() {
                self.handle(&event)?;
            }
            let working = watch.working.load(Ordering::Relaxed);
            if !working {
                self.seen = None;
            } else if self.seen.is_none() {
                self.seen = Some(watch.pointer()?);
            }
            let event = next_event(&watch.conn, working.then(|| Instant::now() + BETWEEN_LOOKS))?;
            match event {
                Some(event) => self.handle(&event)?,
                None => self.look_for_warp()?,
            }
        }
    }

    fn look_for_warp(&mut self) -> Result<()> {
        let now = self.watch.pointer()?;
        // What came before the answer may explain it.
        if let Some(event) = self.watch.conn.poll_for_event().or_broken()? {
            return self.handle(&event);
        }
        if self.seen.replace(now).is_some_and(|before| before != now) {
            let _ = self.orders.send(Order::Pointer(now));
            let managed = self.refocused.is_some_and(|when| when.elapsed() < FOCUS_WARP);
            // Under a grab, a move and its raw event can arrive far apart.
            let ours = self.attribution.is_goal(now);
            if !ours && std::mem::replace(&mut self.told, now) != now && !managed {
                (self.events)(PanelEvent::Person(Stroke::Move(now)));
            }
        }
        Ok(())
    }

    fn handle(&mut self, event: &Event) -> Result<()> {
        if let Some(raw) = self.attribution.see(event) {
            let whose = if raw.ours.is_some() { PanelEvent::Agent } else { PanelEvent::Person };
            if let Some(stroke) = self.stroke(raw)? {
                (self.events)(whose(stroke));
            }
            return Ok(());
        }
        let screen = [self.atoms._NET_WORKAREA, AtomEnum::RESOURCE_MANAGER.into()];
        let order = match event {
            Event::MappingNotify(change) if change.request == Mapping::KEYBOARD => {
                self.symbols = None;
                return Ok(());
            }
            Event::PropertyNotify(change) if change.atom == self.atoms._NET_ACTIVE_WINDOW => {
                self.refocused = Some(Instant::now());
                return Ok(());
            }
            Event::PropertyNotify(change) if screen.contains(&change.atom) => Order::Survey,
            Event::ConfigureNotify(change) if change.window == self.watch.root => Order::Survey,
            Event::RandrScreenChangeNotify(_)
            | Event::RandrNotify(_)
            | Event::XfixesSelectionNotify(_) => Order::Survey,
            Event::MapNotify(mapped) => Order::Mapped(mapped.window),
            // A screen locker raises itself whenever it is covered, so it is left on top.
            Event::ConfigureNotify(change) if !change.override_redirect => {
                Order::Restacked(change.above_sibling)
            }
            _ => return Ok(()),
        };
        let _ = self.orders.send(order);
        Ok(())
    }

    fn stroke(&mut self, Raw { kind, detail, ours }: Raw) -> Result<Option<Stroke>> {
        let (switch, press) = match kind {
            KEY_PRESS_EVENT => (Switch::Key(detail), Press::Down),
            KEY_RELEASE_EVENT => (Switch::Key(detail), Press::Up),
            BUTTON_PRESS_EVENT | BUTTON_RELEASE_EVENT if (4..=7).contains(&detail) => {
                return Ok((kind == BUTTON_PRESS_EVENT).then_some(Stroke::Wheel));
            }
            BUTTON_PRESS_EVENT => (Switch::Button(detail), Press::Down),
            BUTTON_RELEASE_EVENT => (Switch::Button(detail), Press::Up),
            _ => {
                let now = self.watch.pointer()?;
                if self.watch.working.load(Ordering::Relaxed) {
                    self.seen = Some(now);
                    let _ = self.orders.send(Order::Pointer(now));
                }
                // The pointer may be ahead of this event, at a place where an agent has put it.
                if ours.is_none() && self.is_agents_place(now)? {
                    return Ok(None);
                }
                let to = ours.unwrap_or(now);
                return Ok(
                    (std::mem::replace(&mut self.told, to) != to).then_some(Stroke::Move(to))
                );
            }
        };
        self.switched(switch, press).map(Some)
    }

    fn is_agents_place(&mut self, point: Point) -> Result<bool> {
        while let Some(event) = self.watch.conn.poll_for_event().or_broken()? {
            self.ahead.push_back(event);
        }
        let foretold = self.ahead.iter().any(|event| self.attribution.foretells(event, point));
        Ok(foretold || self.attribution.is_goal(point))
    }

    fn switched(&mut self, switch: Switch, press: Press) -> Result<Stroke> {
        let Switch::Key(code) = switch else { return Ok(Stroke::Switch(switch, None, press)) };
        if self.symbols.is_none() {
            self.symbols = Some(first_symbols(&self.watch.conn)?);
        }
        let known = match self.symbols.as_ref().and_then(|symbols| symbols.get(code as usize)) {
            Some(&(key::Control_L | key::Control_R)) => Some(KnownKey::Ctrl),
            Some(&(key::Alt_L | key::Alt_R | key::Meta_L | key::Meta_R)) => Some(KnownKey::Alt),
            Some(&(key::Shift_L | key::Shift_R)) => Some(KnownKey::Shift),
            Some(&(key::Super_L | key::Super_R)) => Some(KnownKey::Meta),
            Some(&key::space) => Some(KnownKey::Space),
            Some(&key::BackSpace) => Some(KnownKey::Backspace),
            _ => None,
        };
        Ok(Stroke::Switch(switch, known, press))
    }
}

/// What each key gives with no modifier, from code 0 on.
pub(super) fn first_symbols(conn: &XConnection) -> Result<Vec<u32>> {
    let (least, most) = (conn.setup().min_keycode, conn.setup().max_keycode);
    let map =
        conn.get_keyboard_mapping(least, most - least + 1).or_broken()?.reply().or_broken()?;
    let firsts = map.keysyms.into_iter().step_by(usize::from(map.keysyms_per_keycode).max(1));
    Ok(std::iter::repeat_n(0, least.into()).chain(firsts).collect())
}
