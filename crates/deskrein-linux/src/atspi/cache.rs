//! An app's cache, which describes most of its elements in one answer.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::Ordering;

use deskrein_core::{ElementId, Result};
use serde::de::{Deserialize, Deserializer, SeqAccess, Visitor};
use zbus::zvariant::{ObjectPath, Signature, Type};

use super::call::{ACTION, element, method};
use super::look::Look;
use super::roles::{Raw, state_bits};

/// About how many elements of a window no cache holds, such as the cells in view.
const NOT_CACHED: usize = 64;

type Object<'a> = (&'a str, ObjectPath<'a>);
/// Object, app, parent, index, child count, interfaces, name, role, description, states.
type Item<'a> =
    (Object<'a>, Object<'a>, Object<'a>, i32, i32, Vec<&'a str>, &'a str, u32, &'a str, Vec<u32>);

/// Filled item by item: a list of them all would take more memory than the message does.
#[derive(Default)]
struct Cache {
    count: usize,
    raw: HashMap<ElementId, Raw>,
    /// Each child with its index.
    families: Vec<(ElementId, Vec<(i32, ElementId)>)>,
}

impl Type for Cache {
    const SIGNATURE: &'static Signature = <Vec<Item>>::SIGNATURE;
}

impl<'de> Deserialize<'de> for Cache {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Cache {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the items of a cache")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> std::result::Result<Self, A::Error> {
        let mut families: HashMap<Object, Vec<_>> = HashMap::new();
        while let Some(item) = items.next_element::<Item>()? {
            let (own, _, parent, index, count, interfaces, name, role, description, states) = item;
            self.count += 1;
            let Some(id) = element(own.0, &own.1) else { continue };
            families.entry(parent).or_default().push((index, id.clone()));
            // A list that makes its rows on demand gives no count here.
            let Ok(child_count) = count.try_into() else { continue };
            let (name, description) = (name.to_owned(), Some(description.to_owned()));
            let (states, has_actions) = (state_bits(&states), Some(interfaces.contains(&ACTION)));
            self.raw.insert(id, Raw { role, states, name, child_count, description, has_actions });
        }
        let named = |((app, path), children): (Object, _)| Some((element(app, &path)?, children));
        self.families = families.into_iter().filter_map(named).collect();
        Ok(self)
    }
}

impl Look {
    /// Takes in the app's cache. It need not hold every element, so nothing relies on it.
    pub(super) fn read_cache(&mut self) -> Result<()> {
        let cache = ElementId(format!("{}/org/a11y/atspi/cache", self.peer.app.name).into());
        let answer = self.peer.ask_one(method(&cache, "org.a11y.atspi.Cache", "GetItems", &()))?;
        self.until_cache = None;
        if !answer.is_ok() {
            return Ok(());
        }
        let Cache { count, raw, families } = answer.value().unwrap_or_default();
        self.peer.app.cached.store(count, Ordering::Relaxed);
        for (id, earlier) in std::mem::replace(&mut self.raw, raw) {
            self.raw.entry(id).or_insert(earlier);
        }
        for (parent, mut children) in families {
            children.sort_by_key(|(index, _)| *index);
            let count = self.raw.get(&parent).map_or(0, |parent| parent.child_count);
            if children.iter().map(|(index, _)| *index).eq(0..count as i32) {
                self.families.insert(parent, children.into_iter().map(|(_, id)| id).collect());
            }
        }
        Ok(())
    }

    /// Has the cache read once so many elements have been fetched that it is the cheaper way. One
    /// costs about a tenth as much in it.
    pub(super) fn defer_cache(&mut self) {
        self.until_cache = Some(self.peer.app.cached.load(Ordering::Relaxed) / 10 + NOT_CACHED);
    }
}
