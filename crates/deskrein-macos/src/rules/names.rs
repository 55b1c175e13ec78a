//! Ids for elements. Accessibility has none: two references can only be compared.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use deskrein_core::ElementId;

struct Generation<T> {
    ids: HashMap<T, ElementId>,
    elements: HashMap<ElementId, T>,
}

impl<T> Default for Generation<T> {
    fn default() -> Self {
        Self { ids: HashMap::new(), elements: HashMap::new() }
    }
}

/// At least the last `room` elements that were met, and at most twice as many.
pub struct Names<T> {
    room: usize,
    issued: u64,
    young: Generation<T>,
    old: Generation<T>,
}

impl<T: Clone + Eq + Hash> Names<T> {
    pub fn new(room: usize) -> Self {
        Self { room, issued: 0, young: Generation::default(), old: Generation::default() }
    }

    /// The id of `element`, which is never given to another.
    pub fn id(&mut self, element: &T) -> ElementId {
        if let Some(id) = self.young.ids.get(element) {
            return id.clone();
        }
        let id = self.old.ids.get(element).cloned().unwrap_or_else(|| {
            self.issued += 1;
            ElementId(Arc::from(self.issued.to_string()))
        });
        if self.young.ids.len() >= self.room {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.ids.insert(element.clone(), id.clone());
        self.young.elements.insert(id.clone(), element.clone());
        id
    }

    /// The element with `id`, unless it has been forgotten.
    pub fn element(&self, id: &ElementId) -> Option<T> {
        self.young.elements.get(id).or_else(|| self.old.elements.get(id)).cloned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::rules::seeded())]

        #[test]
        fn an_id_lasts_while_it_is_used_and_never_names_another(
            met in prop::collection::vec(1..40u8, 0..200),
        ) {
            let (mut names, mut issued) = (Names::new(4), HashMap::new());
            let kept = names.id(&0);
            for element in met {
                let id = names.id(&element);
                prop_assert_eq!(names.element(&id), Some(element));
                prop_assert_eq!(*issued.entry(id).or_insert(element), element);
                prop_assert_eq!(&names.id(&0), &kept);
                prop_assert!(names.young.ids.len() + names.old.ids.len() <= 8);
            }
        }
    }
}
