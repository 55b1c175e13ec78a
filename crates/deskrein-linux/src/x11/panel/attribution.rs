//! Whose input an event is.
//!
//! XTEST has no room for a tag, so [`Server::fake`](crate::x11::Server::fake) announces each event
//! just before it and takes that back just after. The X server passes the announcement, the raw
//! event and the retraction to each listener in that order.

use deskrein_core::{Point, Result};
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{ConnectionExt as _, Device, EventMask, XIEventMask};
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    MOTION_NOTIFY_EVENT,
};

use crate::x11::{OrBroken, XConnection};

/// One event of a device, in the terms of the core protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Raw {
    pub kind: u8,
    pub detail: u32,
    /// If it is an agent's, the point that it was sent with.
    pub ours: Option<Point>,
}

/// How many of the announced moves are remembered. A slow window manager's grab can hold back those
/// of a whole drag.
const GOALS: usize = 256;

pub(super) struct Attribution {
    tag: u32,
    /// What is announced and has not come, at most one for each sender.
    announced: Vec<(u32, Raw)>,
    /// Where the last announced moves went, the latest first.
    goals: Vec<Point>,
}

impl Attribution {
    /// Selects raw events. The caller selects announcements.
    pub fn start(conn: &XConnection, root: u32, tag: u32) -> Result<Self> {
        // Before 2.1, a client gets no raw events while another has a grab.
        conn.xinput_xi_query_version(2, 2).or_broken()?.reply().or_broken()?;
        let mask = XIEventMask::RAW_KEY_PRESS
            | XIEventMask::RAW_KEY_RELEASE
            | XIEventMask::RAW_BUTTON_PRESS
            | XIEventMask::RAW_BUTTON_RELEASE
            | XIEventMask::RAW_MOTION
            | XIEventMask::RAW_TOUCH_BEGIN
            | XIEventMask::RAW_TOUCH_UPDATE
            | XIEventMask::RAW_TOUCH_END;
        let masks = [EventMask { deviceid: Device::ALL.into(), mask: vec![mask] }];
        conn.xinput_xi_select_events(root, &masks).or_broken()?.check().or_broken()?;
        Ok(Self { tag, announced: Vec::new(), goals: Vec::new() })
    }

    /// Takes each event in its order, and gives those that are input.
    pub fn see(&mut self, event: &Event) -> Option<Raw> {
        let (kind, detail, device, source) = match event {
            Event::ClientMessage(message) if message.type_ == self.tag => {
                self.announce(message.data.as_data32());
                return None;
            }
            Event::XinputRawKeyPress(e) => (KEY_PRESS_EVENT, e.detail, e.deviceid, e.sourceid),
            Event::XinputRawKeyRelease(e) => (KEY_RELEASE_EVENT, e.detail, e.deviceid, e.sourceid),
            Event::XinputRawButtonPress(e) => {
                (BUTTON_PRESS_EVENT, e.detail, e.deviceid, e.sourceid)
            }
            Event::XinputRawButtonRelease(e) => {
                (BUTTON_RELEASE_EVENT, e.detail, e.deviceid, e.sourceid)
            }
            Event::XinputRawMotion(e) => (MOTION_NOTIFY_EVENT, 0, e.deviceid, e.sourceid),
            Event::XinputRawTouchBegin(e)
            | Event::XinputRawTouchUpdate(e)
            | Event::XinputRawTouchEnd(e) => (MOTION_NOTIFY_EVENT, 0, e.deviceid, e.sourceid),
            _ => return None,
        };
        // Each event comes again from its master device, which a grab can hold back at will.
        (device == source).then(|| self.attribute(kind, detail))
    }

    fn announce(&mut self, [sender, kind, detail, x, y]: [u32; 5]) {
        self.announced.retain(|(own, _)| *own != sender);
        if kind != 0 {
            let ours = Some(Point::new(x as i32, y as i32));
            self.announced.push((sender, Raw { kind: kind as u8, detail, ours }));
            if kind == u32::from(MOTION_NOTIFY_EVENT) {
                self.goals.splice(..0, ours);
                self.goals.truncate(GOALS);
            }
        }
    }

    /// Whether `event` announces a move to `point`.
    pub fn foretells(&self, event: &Event, point: Point) -> bool {
        let Event::ClientMessage(message) = event else { return false };
        let wanted = [MOTION_NOTIFY_EVENT.into(), 0, point.x as u32, point.y as u32];
        message.type_ == self.tag && message.data.as_data32()[1..] == wanted
    }

    /// Whether an agent has lately sent the pointer to `point`.
    pub fn is_goal(&self, point: Point) -> bool {
        self.goals.contains(&point)
    }

    /// Should the same event of another come in between, the two swap owners, and each is told once.
    fn attribute(&mut self, kind: u8, detail: u32) -> Raw {
        let found =
            self.announced.iter().position(|(_, it)| (it.kind, it.detail) == (kind, detail));
        found.map_or(Raw { kind, detail, ours: None }, |at| self.announced.remove(at).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_move_of_a_long_drag_is_still_known_as_an_agents() {
        let mut watch = Attribution { tag: 0, announced: Vec::new(), goals: Vec::new() };
        (0..200).for_each(|x| watch.announce([1, MOTION_NOTIFY_EVENT.into(), 0, x, 5]));
        assert!(watch.is_goal(Point::new(0, 5)) && !watch.is_goal(Point::new(0, 6)));
    }

    #[test]
    fn an_announcement_covers_one_such_event_until_it_is_taken_back() {
        let mut watch = Attribution { tag: 0, announced: Vec::new(), goals: Vec::new() };
        let ours = |watch: &mut Attribution, code| watch.attribute(2, code).ours.is_some();
        watch.announce([1, 2, 38, 0, 0]);
        watch.announce([7, 2, 39, 0, 0]);
        watch.announce([9, 2, 40, 0, 0]);
        watch.announce([9, 0, 0, 0, 0]);
        let seen = [41, 39, 38, 38, 40].map(|code| ours(&mut watch, code));
        assert_eq!(seen, [false, true, true, false, false]);
    }
}
