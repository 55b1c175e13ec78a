//! Scrolling an element into view: by the app itself, else by a scroll bar, else by the wheel.

use std::time::Duration;

use deskrein_core::backend::{Action, Details, Span};
use deskrein_core::{Code, Direction, Node, Range, Rect, Result, Role, States};

use super::{Act, QUIET};
use crate::outline::Place;
use crate::target::Element;

const MOST_STEPS: usize = 60;
const MOST_COLUMNS: f64 = 8.0;
/// How much of the view one step of a search moves on, so that nothing falls between two views.
const STRIDE: f64 = 0.8;

/// How long a toolkit may take to lay out after one step.
const LAYOUT: Duration = Duration::from_millis(200);

fn in_view(element: &Element) -> bool {
    element.spot.place == Place::OnScreen
}

/// How far `bounds` lies from the middle of `view`, if it is outside along that axis.
fn distance(bounds: Rect, view: Rect, vertical: bool) -> Option<i32> {
    let (own, middle) = (bounds.center(), view.center());
    let (outside, by) = match vertical {
        true => (bounds.bottom <= view.top || bounds.top >= view.bottom, own.y - middle.y),
        false => (bounds.right <= view.left || bounds.left >= view.right, own.x - middle.x),
    };
    outside.then_some(by)
}

/// The scroll bars of `area`: its children, or theirs.
pub(super) fn scroll_bars(element: &mut Element, area: &Node) -> Result<Vec<Node>> {
    let mut parents = vec![area.id.clone()];
    let mut bars = Vec::new();
    for _ in 0..2 {
        let spans: Vec<_> =
            parents.drain(..).map(|parent| Span { parent, start: 0, count: 8 }).collect();
        for node in element.tree.children(&spans)?.into_iter().flat_map(|children| children.nodes) {
            match node.role {
                Role::ScrollBar => bars.push(node),
                Role::Generic if !node.is(States::SCROLLABLE) => parents.push(node.id),
                _ => {}
            }
        }
    }
    element.tree.complete(&mut bars.iter_mut().collect::<Vec<_>>(), Details::VALUE)?;
    bars.retain(|bar| bar.range.is_some_and(|range| range.max > range.min));
    Ok(bars)
}

/// How far the area that is or holds `element` has scrolled along one axis, from 0 to 1.
pub(super) fn scrolled_share(element: &mut Element, vertical: bool) -> Result<Option<f64>> {
    let chain = [&element.node].into_iter().chain(&element.ancestors);
    let areas: Vec<Node> =
        chain.filter(|node| node.is(States::SCROLLABLE)).take(2).cloned().collect();
    for area in &areas {
        let bars = scroll_bars(element, area)?;
        if let Some(range) =
            bars.iter().find(|bar| bar.is(States::VERTICAL) == vertical).and_then(|bar| bar.range)
        {
            return Ok(Some((range.now - range.min) / (range.max - range.min)));
        }
    }
    Ok(None)
}

impl Act<'_> {
    /// Tries to bring `element` into view. The caller checks whether it is.
    pub(super) fn reveal(&mut self, element: &mut Element) -> Result<()> {
        self.window = Some(element.window.clone());
        match element.tree.perform(&element.node, &Action::ScrollIntoView) {
            Ok(_) => {
                let shown =
                    self.read_back(|| Ok((!element.refresh()? || in_view(element)).then_some(())))?;
                if shown.is_some() {
                    return Ok(());
                }
            }
            Err(error) if error.code == Code::ActionNotSupported => {}
            Err(error) => return Err(error),
        }
        let areas: Vec<Node> =
            element.ancestors.iter().filter(|a| a.is(States::SCROLLABLE)).cloned().collect();
        for area in &areas {
            let mut bars = scroll_bars(element, area)?;
            bars.sort_by_key(|bar| !bar.is(States::VERTICAL));
            bars.iter().try_for_each(|bar| self.drag_bar(element, area, bar))?;
            if let [down, across] = &bars[..] {
                self.search_columns(element, area, down, across)?;
            }
        }
        if in_view(element) { Ok(()) } else { self.wheel_to(element) }
    }

    /// Waits for the element to move or show after a step.
    fn after_step(&self, element: &mut Element) -> Result<()> {
        let before = element.node.bounds;
        self.drain()?;
        let patience = if before.is_some() { LAYOUT } else { QUIET };
        let moved = || {
            Ok((!element.refresh()? || in_view(element) || element.node.bounds != before)
                .then_some(()))
        };
        self.desktop.until(&self.signal, patience, QUIET / 4, moved).map(drop)
    }

    fn drag_bar(&self, element: &mut Element, area: &Node, bar: &Node) -> Result<()> {
        let (Some(Range { min, max, mut now }), Some(view)) = (bar.range, area.bounds) else {
            return Ok(());
        };
        let vertical = bar.is(States::VERTICAL);
        let (mut low, mut high, original) = (min, max, now);
        let guess = min + (max - min) * share_of_list(element)?;
        let stride = STRIDE * f64::from(if vertical { view.height() } else { view.width() });
        for step in 0..MOST_STEPS {
            self.permit.check()?;
            if in_view(element) {
                return Ok(());
            }
            let next = match element.node.bounds.map(|bounds| distance(bounds, view, vertical)) {
                Some(None) => return Ok(()),
                // A bar's unit is often the pixel. If not, halving finds the place.
                Some(Some(pixels)) => {
                    if pixels > 0 {
                        low = now
                    } else {
                        high = now
                    }
                    if step == 0 { now + f64::from(pixels) } else { f64::midpoint(low, high) }
                }
                // Some toolkits give no bounds out of view: search outwards from where it should be.
                None => {
                    let reach = stride * step.div_ceil(2) as f64;
                    if reach > max - min + stride {
                        break;
                    }
                    if step % 2 == 0 { guess - reach } else { guess + reach }
                }
            };
            if next.clamp(min, max) != now {
                now = next.clamp(min, max);
                if element.tree.perform(bar, &Action::SetNumber(now)).is_err() {
                    return Ok(());
                }
                self.after_step(element)?;
            }
        }
        if !in_view(element) {
            let _ = element.tree.perform(bar, &Action::SetNumber(original));
        }
        Ok(())
    }

    /// Looks down each column of views, for an element without bounds that is out of view both ways.
    fn search_columns(
        &self,
        element: &mut Element,
        area: &Node,
        down: &Node,
        across: &Node,
    ) -> Result<()> {
        let (Some(range), Some(view)) = (across.range, area.bounds) else { return Ok(()) };
        let stride = STRIDE * f64::from(view.width());
        let columns = ((range.max - range.min) / stride).ceil().min(MOST_COLUMNS) as u32;
        for place in
            (0..=columns).map(|column| range.min + stride * f64::from(column)).chain([range.now])
        {
            if in_view(element)
                || element.node.bounds.is_some()
                || element.tree.perform(across, &Action::SetNumber(place.min(range.max))).is_err()
            {
                break;
            }
            self.after_step(element)?;
            self.drag_bar(element, area, down)?;
        }
        Ok(())
    }

    /// The last resort. Only over a list, where the wheel can change nothing but the view.
    fn wheel_to(&mut self, element: &mut Element) -> Result<()> {
        let in_list = element
            .ancestors
            .iter()
            .any(|above| above.role.is_collection() && above.is(States::SCROLLABLE));
        let Some(view) = element.spot.clip.filter(|_| in_list) else { return Ok(()) };
        if !element.window.is_placed()
            || self.desktop.backend.windows.at(view.center())? != Some(element.window.id)
        {
            return Ok(());
        }
        let mut hands = self.hands()?;
        let mut pixels_a_notch = None;
        for _ in 0..MOST_STEPS {
            let away = |element: &Element, vertical| distance(element.node.bounds?, view, vertical);
            let Some((vertical, pixels)) =
                [true, false].into_iter().find_map(|v| Some((v, away(element, v)?)))
            else {
                break;
            };
            let ways = if vertical {
                [Direction::Up, Direction::Down]
            } else {
                [Direction::Left, Direction::Right]
            };
            let notches = pixels_a_notch.map_or(1, |each: i32| (pixels.abs() / each).clamp(1, 500));
            hands.move_to(view.center())?;
            (0..notches).try_for_each(|_| hands.wheel(ways[usize::from(pixels > 0)]))?;
            self.after_step(element)?;
            match away(element, vertical).map(|left| (pixels - left).abs() / notches) {
                Some(0) => break,
                each => pixels_a_notch = each,
            }
        }
        hands.let_go()
    }
}

/// How far down its longest list the element is, from 0 to 1.
fn share_of_list(element: &mut Element) -> Result<f64> {
    let chain: Vec<&Node> = [&element.node].into_iter().chain(&element.ancestors).collect();
    let Some(pair) = chain.windows(2).max_by_key(|pair| pair[1].child_count) else {
        return Ok(0.0);
    };
    let index = element.tree.index_in_parent(&pair[0].id)?.unwrap_or(0);
    Ok(index as f64 / (pair[1].child_count.unwrap_or(0).max(2) - 1) as f64)
}
