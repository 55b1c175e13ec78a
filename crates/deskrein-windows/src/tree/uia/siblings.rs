//! The children of an element: in one call where they are few, else one by one while there is time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use deskrein_core::{Code, Point, Result, Role};
use windows::Win32::UI::Accessibility::*;

use super::{Client, Element, Found};
use crate::catalog::Page;
use crate::desktop::is_listed;
use crate::rules::uia::gap;
use crate::tree::{self, answered, items, page_of, present, report};

/// An app that takes longer than this for one element could stall a call for many.
const QUICK: Duration = Duration::from_millis(20);
/// Children that take this long in one call are read one by one from then on.
const SLOW: Duration = Duration::from_millis(500);
/// How long to go on counting the children after those that were asked for.
const COUNTING_TIME: Duration = Duration::from_millis(150);

/// Up to this many are counted for longer, so that a short list has its true length.
const SHORT: usize = 100;

/// What one look has learnt of a long list.
#[derive(Default)]
pub struct List {
    known: BTreeMap<usize, IUIAutomationElement>,
    /// Its length, and whether its end was reached.
    total: Option<(usize, bool)>,
}

fn element(found: &Found) -> Option<&Element> {
    if let tree::Element::Uia(element) = &found.element { Some(element) } else { None }
}

/// Whether the app said that there is no such element. Any other failure leaves that open.
fn is_null(result: &windows::core::Result<IUIAutomationElement>) -> bool {
    result.as_ref().is_err_and(|cause| cause.code().is_ok())
}

impl Client {
    /// UI Automation puts a window's dialogs and menus among its children. They are read as windows.
    fn is_other_window(&self, child: &Found) -> bool {
        element(child).and_then(|it| it.window).is_some_and(|it| it != self.window && is_listed(it))
    }

    pub fn children(
        &mut self,
        parent: &Element,
        range: Range<usize>,
        until: Instant,
    ) -> Result<Page<tree::Element>> {
        let stored = parent.key.as_ref().and_then(|key| self.lists.remove(key));
        let mut list = stored.filter(|_| range.start > 0).unwrap_or_default();
        let mut first = None;
        if list.known.is_empty() {
            let asked = Instant::now();
            let (raw, fetched) = match self.first_child(parent) {
                Err(error) if error.code == Code::TreeUnreadable => {
                    let gap =
                        Found { element: tree::Element::Gap, key: None, node: gap(), index: 0 };
                    return page_of(1, range, until, |_| Ok(Some(gap.clone())));
                }
                first => match first? {
                    Some(first) => first,
                    None => return Ok(Page::default()),
                },
            };
            if !parent.may_be_long
                && asked.elapsed() < QUICK
                && let Some(all) = self.all_children(parent)?
            {
                let total = all.len();
                let asked = all.into_iter().enumerate().skip(range.start).take(range.len());
                return Ok(Page {
                    found: asked.map(|(index, it)| Found { index, ..it }).collect(),
                    total,
                });
            }
            list.known.insert(0, raw.clone());
            first = fetched.then_some(raw);
        }
        let found = self.walk(&mut list, first.filter(|_| range.start == 0), range, until)?;
        let total = self.count(parent, &mut list)?;
        self.lists.extend(parent.key.clone().map(|key| (key, list)));
        Ok(Page { found, total })
    }

    /// The first child, and whether its properties came with it. One that fails to give them, as a
    /// virtual list's placeholder does, still leads to its siblings.
    fn first_child(&self, parent: &Element) -> Result<Option<(IUIAutomationElement, bool)>> {
        // SAFETY: takes only objects.
        let first = unsafe { self.walker.GetFirstChildElementBuildCache(&parent.raw, &self.one) };
        let none = is_null(&first);
        Ok(match answered(first)? {
            Some(first) => Some((first, true)),
            None if none => None,
            // SAFETY: takes only an object.
            None => present(unsafe { self.walker.GetFirstChildElement(&parent.raw) })?
                .map(|first| (first, false)),
        })
    }

    fn all_children(&mut self, parent: &Element) -> Result<Option<Vec<Found>>> {
        let crowded = parent.key.as_ref().is_some_and(|key| self.crowded.contains(key));
        let Some(family) = self.family.as_ref().filter(|_| !crowded) else { return Ok(None) };
        let asked = Instant::now();
        // SAFETY: these calls take only objects and indexes; all but the first read the cache.
        unsafe {
            let children =
                parent.raw.BuildUpdatedCache(family).and_then(|it| it.GetCachedChildren());
            if asked.elapsed() > SLOW {
                self.crowded.extend(parent.key.clone());
            }
            // After a timeout, the walk shows whether the app is frozen or only has much to tell.
            report::progress();
            let Ok(children) = children else { return Ok(None) };
            let raws =
                (0..children.Length().unwrap_or(0)).filter_map(|at| children.GetElement(at).ok());
            let mut all = raws.map(|raw| self.found(raw)).collect::<Result<Vec<_>>>()?;
            all.retain(|child| !self.is_other_window(child));
            Ok(Some(all))
        }
    }

    fn update_or_skip(&self, raw: &IUIAutomationElement) -> Result<Option<Found>> {
        self.update(raw)
            .or_else(|error| if error.code == Code::TreeUnreadable { Ok(None) } else { Err(error) })
    }

    /// Reads `range`, from the nearest known child on. `cached` is the first child, if just fetched.
    fn walk(
        &self,
        list: &mut List,
        cached: Option<IUIAutomationElement>,
        range: Range<usize>,
        until: Instant,
    ) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        let Some((&from, raw)) = list.known.range(..=range.start).next_back() else {
            return Ok(found);
        };
        let (mut index, mut raw, mut fetched) = (from, raw.clone(), cached.is_some());
        // Reaching the start of the range is not cut as short as reading it.
        let reach_by = until + crate::worker::patience();
        while index < range.end {
            let mut counts = true;
            if index >= range.start {
                let child = if fetched {
                    Some(self.found(raw.clone())?)
                } else {
                    self.update_or_skip(&raw)?
                };
                counts = !child.as_ref().is_some_and(|child| self.is_other_window(child));
                found.extend(child.filter(|_| counts).map(|child| Found { index, ..child }));
            }
            let next_index = index + usize::from(counts);
            if next_index == range.end
                || Instant::now() >= if found.is_empty() { reach_by } else { until }
            {
                break;
            }
            fetched = next_index >= range.start;
            let step = |with_properties| -> Result<_> {
                // SAFETY: takes only objects.
                let next = unsafe {
                    if with_properties {
                        self.walker.GetNextSiblingElementBuildCache(&raw, &self.one)
                    } else {
                        self.walker.GetNextSiblingElement(&raw)
                    }
                };
                Ok((is_null(&next), answered(next)?))
            };
            let (mut last, mut next) = step(fetched)?;
            // A child that fails to give its properties does not end the list.
            if fetched && !last && next.is_none() {
                fetched = false;
                (last, next) = step(false)?;
            }
            let Some(next) = next else {
                list.total = Some((next_index, last));
                break;
            };
            (index, raw) = (next_index, next);
            list.known.insert(index, raw.clone());
        }
        Ok(found)
    }

    /// How many children there are. If counting takes too long, what the app says, or at least one
    /// more than were met.
    fn count(&self, parent: &Element, list: &mut List) -> Result<usize> {
        let started = Instant::now();
        while list.total.is_none()
            && let Some((&index, last)) = list.known.last_key_value()
        {
            // SAFETY: takes only an object.
            let next = unsafe { self.walker.GetNextSiblingElement(last) };
            let exact = is_null(&next);
            match answered(next)? {
                None => list.total = Some((index + 1, exact)),
                Some(_)
                    if started.elapsed()
                        >= if index <= SHORT { SLOW * 2 } else { COUNTING_TIME } =>
                {
                    list.total = Some((self.stated_count(parent, last)?, false))
                }
                Some(next) => drop(list.known.insert(index + 1, next)),
            }
        }
        let met = list.known.last_key_value().map_or(0, |(index, _)| index + 1);
        Ok(list.total.map_or(met, |(total, exact)| if exact { total } else { total.max(met + 1) }))
    }

    fn stated_count(&self, parent: &Element, child: &IUIAutomationElement) -> Result<usize> {
        if let Some((count, _)) = parent.window.map_or(Ok(None), items::extent)? {
            return Ok(count);
        }
        let child = Element { raw: child.clone(), ..parent.clone() };
        let rows = parent.number(UIA_GridRowCountPropertyId)?;
        Ok(rows.max(child.number(UIA_SizeOfSetPropertyId)?).unwrap_or(0))
    }

    /// The index of the child at `point`. In a list too long to walk, that child gets the index that
    /// the app states, and later reads go on from it.
    pub fn child_index_at(&mut self, parent: &Element, point: Point) -> Result<Option<usize>> {
        let path = self.path_at(point)?;
        let mut below =
            path.iter().skip_while(|found| found.key.is_none() || found.key != parent.key).skip(1);
        let Some(child) =
            below.next().filter(|it| it.node.role.is_item() || it.node.role == Role::Generic)
        else {
            return Ok(None);
        };
        let (Some(child), Some(list)) =
            (element(child), parent.key.as_ref().and_then(|key| self.lists.get_mut(key)))
        else {
            return Ok(None);
        };
        let same = |raw: &IUIAutomationElement| {
            // SAFETY: takes only objects, and compares their runtime ids.
            unsafe { self.automation.CompareElements(raw, &child.raw) }.is_ok_and(|it| it.as_bool())
        };
        if let Some((&index, _)) = list.known.iter().find(|(_, raw)| same(raw)) {
            return Ok(Some(index));
        }
        let stated = match child.number(UIA_PositionInSetPropertyId)?.filter(|place| *place > 0) {
            Some(place) => Some(place - 1),
            None => child.number(UIA_GridItemRowPropertyId)?,
        };
        let top = parent.window.map_or(Ok(None), items::extent)?.map(|(_, top)| top);
        let Some(index) = stated.or(top).filter(|index| list.known.range(index..).next().is_none())
        else {
            return Ok(None);
        };
        // The caller starts a little before it.
        let mut raw = child.raw.clone();
        for earlier in (0..=index)
            .rev()
            .take(64)
            .take_while(|at| !list.known.contains_key(at))
            .collect::<Vec<_>>()
        {
            list.known.insert(earlier, raw.clone());
            // SAFETY: takes only an object.
            let Some(before) = answered(unsafe { self.walker.GetPreviousSiblingElement(&raw) })?
            else {
                break;
            };
            raw = before;
        }
        Ok(Some(index))
    }
}
