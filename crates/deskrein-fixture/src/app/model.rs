//! The windows and controls as data, in physical pixels.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ui::scaled;
use super::wnd::Wnd;

/// Names a node. Keys only grow, so children are in order and no key is ever used again.
pub type Key = u32;
pub type Point = [i32; 2];
/// x, y, width, height.
pub type Rect = [i32; 4];

/// The height of a row, an option or a menu item, in logical pixels.
pub const LINE: i32 = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Window,
    Text,
    Button,
    Textbox,
    Password,
    Textarea,
    Checkbox,
    Radio,
    Combobox,
    Option,
    Slider,
    List,
    Rows,
    Table,
    Row,
    Scroll,
    Menubar,
    Menu,
    MenuItem,
    Canvas,
}

impl Kind {
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Textbox | Self::Password | Self::Textarea)
    }

    pub fn is_list(self) -> bool {
        matches!(self, Self::List | Self::Rows | Self::Table)
    }

    pub fn scrolls(self) -> bool {
        self.is_list() || self == Self::Scroll
    }

    /// Whether it is shown only while its parent is open, and then above everything else.
    pub fn pops_up(self) -> bool {
        matches!(self, Self::Option | Self::MenuItem)
    }

    pub fn takes_focus(self) -> bool {
        use Kind::*;
        self.is_edit()
            || self.is_list()
            || matches!(self, Button | Checkbox | Radio | Combobox | Slider | Canvas)
    }
}

#[derive(Clone, Default)]
pub struct Node {
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub parent: Option<Key>,
    pub children: Vec<Key>,
    /// Within the parent, before scrolling.
    pub rect: Rect,
    pub disabled: bool,
    pub hidden: bool,
    pub read_only: bool,
    pub text: String,
    /// The fixed and the moving end of the selection, as byte offsets into `text`.
    pub selection: [usize; 2],
    /// Checked or selected.
    pub on: bool,
    /// A slider's position.
    pub number: i32,
    /// How far it is scrolled, and the size of what scrolls.
    pub offset: Point,
    pub extent: Point,
    pub colour: Option<[u8; 3]>,
    /// Its own window, if it has one, and the label that gives that a name.
    pub wnd: Wnd,
    pub label: Wnd,
    /// Of a window: the control that has the keyboard, and the combo box or menu that is open.
    pub focus: Option<Key>,
    pub popup: Option<Key>,
}

pub struct Model {
    pub nodes: BTreeMap<Key, Node>,
    last: Key,
}

/// The model. Never hold it across a call that can send a window message.
pub fn model() -> MutexGuard<'static, Model> {
    // Keys double as command ids, and those below 100 belong to the dialog manager.
    static MODEL: Mutex<Model> = Mutex::new(Model { nodes: BTreeMap::new(), last: 100 });
    MODEL.lock()
}

impl std::ops::Index<Key> for Model {
    type Output = Node;

    fn index(&self, key: Key) -> &Node {
        &self.nodes[&key]
    }
}

impl std::ops::IndexMut<Key> for Model {
    fn index_mut(&mut self, key: Key) -> &mut Node {
        self.nodes.get_mut(&key).expect("a live node")
    }
}

impl Model {
    pub fn insert(&mut self, node: Node) -> Key {
        self.last += 1;
        let key = self.last;
        if let Some(parent) = node.parent {
            self[parent].children.push(key);
        }
        self.nodes.insert(key, node);
        key
    }

    /// Adds the control that the contract's `description` describes, with all that is in it.
    pub fn add(&mut self, parent: Key, description: &Value) -> Result<Key> {
        let field = |name: &str| &description[name];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let id = text(field("id"));
        ensure!(self.find(&id).is_err(), "the id {id} is taken");
        let kind = Kind::deserialize(field("kind"))?;
        let rect = Rect::deserialize(field("rect")).context("rect")?.map(scaled);
        let key = self.insert(Node {
            id,
            kind,
            rect,
            name: text(field("name")),
            parent: Some(parent),
            disabled: field("enabled") == false,
            read_only: field("read_only") == true,
            text: text(field("value")),
            on: field("value") == true,
            number: i32::deserialize(field("value")).unwrap_or_default(),
            extent: Point::deserialize(field("extent")).unwrap_or_default().map(scaled),
            colour: Option::deserialize(field("colour"))?,
            ..Node::default()
        });

        let ([.., width, height], line) = (rect, scaled(LINE));
        let part = |kind, parent, name, rect| Node {
            kind,
            parent: Some(parent),
            name,
            rect,
            ..Node::default()
        };
        for (i, option) in (0..).zip(items(field("options"))) {
            let node = part(Kind::Option, key, text(option), [0, height + i * line, width, line]);
            self.insert(Node { on: i == 0, ..node });
        }
        for i in 0..i32::deserialize(field("count")).unwrap_or_default() {
            self.insert(part(Kind::Row, key, format!("Row {}", i + 1), [0, i * line, width, line]));
            self[key].extent = [width, (i + 1) * line];
        }
        for (i, menu) in (0..).zip(items(field("menus"))) {
            let place = [i * scaled(60), 0, scaled(60), height];
            let parent = self.insert(part(Kind::Menu, key, text(&menu["name"]), place));
            for (i, item) in (0..).zip(items(&menu["items"])) {
                let place = [0, height + i * line, scaled(140), line];
                let node = part(Kind::MenuItem, parent, text(&item["name"]), place);
                self.insert(Node { id: text(&item["id"]), ..node });
            }
        }
        for control in items(field("controls")) {
            self.add(key, control)?;
        }
        Ok(key)
    }

    pub fn remove(&mut self, key: Key) {
        let window = self.window_of(key);
        let gone = self.subtree(key);
        self[window].focus.take_if(|focus| gone.contains(focus));
        self[window].popup.take_if(|popup| gone.contains(popup));
        if let Some(parent) = self[key].parent {
            self[parent].children.retain(|&child| child != key);
        }
        for key in gone {
            self.nodes.remove(&key);
        }
    }

    pub fn has(&self, key: Key) -> bool {
        self.nodes.contains_key(&key)
    }

    pub fn find(&self, id: &str) -> Result<Key> {
        let found = self.nodes.iter().find(|(_, node)| node.id == id && !id.is_empty());
        found.map(|(&key, _)| key).with_context(|| format!("nothing has the id {id:?}"))
    }

    pub fn key_of(&self, wnd: Wnd) -> Option<Key> {
        let found = self.nodes.iter().find(|(_, node)| node.wnd == wnd && wnd.exists());
        found.map(|(&key, _)| key)
    }

    /// The node and all below it, parents first.
    pub fn subtree(&self, key: Key) -> Vec<Key> {
        let below = self[key].children.iter().flat_map(|&child| self.subtree(child));
        [key].into_iter().chain(below).collect()
    }

    /// The node, its parent and so on.
    pub fn lineage(&self, key: Key) -> impl Iterator<Item = Key> {
        std::iter::successors(Some(key), |&key| self[key].parent)
    }

    pub fn window_of(&self, key: Key) -> Key {
        self.lineage(key).last().unwrap_or(key)
    }

    /// The control whose value a row or option is part of; else the node itself.
    pub fn control_of(&self, key: Key) -> Key {
        let part = matches!(self[key].kind, Kind::Row | Kind::Option);
        self[key].parent.filter(|_| part).unwrap_or(key)
    }

    /// The radios that exclude this one, and itself.
    pub fn group(&self, radio: Key) -> Vec<Key> {
        let all = self.subtree(self.window_of(radio));
        all.into_iter().filter(|&key| self[key].kind == Kind::Radio).collect()
    }

    pub fn is_open(&self, key: Key) -> bool {
        self[self.window_of(key)].popup == Some(key)
    }

    pub fn is_shown(&self, key: Key) -> bool {
        let node = &self[key];
        let closed = node.kind.pops_up() && !node.parent.is_some_and(|p| self.is_open(p));
        !closed && self.lineage(key).all(|key| !self[key].hidden)
    }

    pub fn is_enabled(&self, key: Key) -> bool {
        self.lineage(key).all(|key| !self[key].disabled)
    }

    pub fn is_focused(&self, key: Key) -> bool {
        if super::native() {
            return self[key].wnd.exists() && self[key].wnd == Wnd::focused();
        }
        let window = &self[self.window_of(key)];
        window.focus == Some(key) && window.wnd.is_foreground()
    }

    /// The controls of a window that can take the keyboard now, in tab order.
    pub fn tab_stops(&self, window: Key) -> Vec<Key> {
        let stop =
            |&key: &Key| self[key].kind.takes_focus() && self.is_shown(key) && self.is_enabled(key);
        self.subtree(window).into_iter().filter(stop).collect()
    }

    /// Where the node is in its window's client area.
    pub fn client_rect(&self, key: Key) -> Rect {
        let Some(parent) = self[key].parent else {
            let [.., width, height] = self[key].wnd.client_on_screen();
            return [0, 0, width, height];
        };
        let ([left, top, ..], [dx, dy]) = (self.client_rect(parent), self[parent].offset);
        let [x, y, width, height] = self[key].rect;
        [left + x - dx, top + y - dy, width, height]
    }

    pub fn screen_rect(&self, key: Key) -> Rect {
        let [left, top, ..] = self[self.window_of(key)].wnd.client_on_screen();
        let [x, y, width, height] = self.client_rect(key);
        [left + x, top + y, width, height]
    }

    /// The part of [`Self::client_rect`] that is not hidden or scrolled out of view.
    pub fn visible_rect(&self, key: Key) -> Option<Rect> {
        let own = self.is_shown(key).then(|| self.client_rect(key))?;
        match self[key].parent {
            Some(parent) if !self[key].kind.pops_up() => intersect(own, self.visible_rect(parent)?),
            _ => Some(own),
        }
    }

    /// The innermost node at a point of a window's client area.
    pub fn hit(&self, window: Key, at: Point) -> Key {
        let child_at = |key: Key| {
            let under = |&child: &Key| self.visible_rect(child).is_some_and(|r| contains(r, at));
            self[key].children.iter().copied().rev().find(under)
        };
        let inwards = || std::iter::successors(Some(window), |&key| child_at(key)).last();
        self[window].popup.and_then(child_at).or_else(inwards).unwrap_or(window)
    }

    /// The same, at a point of the screen.
    pub fn hit_on_screen(&self, window: Key, [x, y]: Point) -> Key {
        let [left, top, ..] = self.screen_rect(window);
        self.hit(window, [x - left, y - top])
    }

    /// The value that the contract gives this kind of control.
    pub fn value(&self, key: Key) -> Value {
        let node = &self[key];
        let mut chosen = (1..).zip(&node.children).filter(|&(_, &child)| self[child].on);
        match node.kind {
            kind if kind.is_edit() => json!(node.text),
            kind if kind.is_list() => chosen.map(|(number, _)| json!(number)).collect(),
            Kind::Checkbox | Kind::Radio => json!(node.on),
            Kind::Combobox => json!(chosen.next().map(|(_, &option)| &self[option].name)),
            Kind::Slider => json!(node.number),
            Kind::Scroll => json!(node.offset),
            _ => Value::Null,
        }
    }

    /// Checks or selects `key`, and none of its alternatives.
    pub fn choose(&mut self, key: Key) {
        let others = match self[key].kind {
            Kind::Radio => self.group(key),
            _ => self[self.control_of(key)].children.clone(),
        };
        for other in others {
            self[other].on = other == key;
        }
    }

    pub fn set_text(&mut self, key: Key, text: &str) {
        self[key].text = text.replace("\r\n", "\n");
        self[key].selection = [self[key].text.len(); 2];
    }

    /// Scrolls as far as there is content.
    pub fn scroll_by(&mut self, key: Key, by: Point) {
        let node = &mut self[key];
        for (axis, by) in by.into_iter().enumerate() {
            let most = (node.extent[axis] - node.rect[2 + axis]).max(0);
            node.offset[axis] = (node.offset[axis] + by).clamp(0, most);
        }
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn contains([x, y, width, height]: Rect, at: Point) -> bool {
    (x..x + width).contains(&at[0]) && (y..y + height).contains(&at[1])
}

fn intersect(a: Rect, b: Rect) -> Option<Rect> {
    let [x, y] = [0, 1].map(|i| a[i].max(b[i]));
    let [right, bottom] = [0, 1].map(|i| (a[i] + a[i + 2]).min(b[i] + b[i + 2]));
    (x < right && y < bottom).then_some([x, y, right - x, bottom - y])
}
