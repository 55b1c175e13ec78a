use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::rules::unnamed_node;

/// A list whose rows each hold a button. An element is a row's place and a depth, as in Win32.
struct Rows {
    names: Vec<String>,
    keyed: bool,
}

impl Source for Rows {
    type Element = (usize, u8);

    fn root(&mut self) -> Result<Found<(usize, u8)>> {
        Ok(Found {
            element: (0, 0),
            key: Some("list".into()),
            node: unnamed_node(Role::List, ""),
            index: 0,
        })
    }

    fn read(&mut self, &(row, depth): &(usize, u8)) -> Result<Option<Found<(usize, u8)>>> {
        let (node, index) = match (depth, self.names.get(row)) {
            (0, _) => return self.root().map(Some),
            (_, None) => return Ok(None),
            (1, Some(name)) => (unnamed_node(Role::ListItem, name), row),
            _ => (unnamed_node(Role::Button, "Delete"), 0),
        };
        let key = self.keyed.then(|| format!("{row}.{depth}"));
        Ok(Some(Found { element: (row, depth), key, node, index }))
    }

    fn children(
        &mut self,
        parent: &(usize, u8),
        range: Range<usize>,
        _: Instant,
    ) -> Result<Page<(usize, u8)>> {
        let all: Vec<_> = match *parent {
            (_, 0) => (0..self.names.len()).map(|row| (row, 1)).collect(),
            (row, 1) => vec![(row, 2)],
            _ => Vec::new(),
        };
        let asked = all.iter().skip(range.start).take(range.len());
        Ok(Page {
            found: asked.filter_map(|at| self.read(at).unwrap()).collect(),
            total: all.len(),
        })
    }
}

fn names(letters: &str) -> Vec<String> {
    letters.chars().map(String::from).collect()
}

fn catalog(letters: &str, keyed: bool) -> Catalog<Rows> {
    Catalog::new(Rows { names: names(letters), keyed })
}

fn ids(catalog: &mut Catalog<Rows>, parent: &ElementId, range: Range<usize>) -> Vec<ElementId> {
    let span = Span { parent: parent.clone(), start: range.start, count: range.len() };
    let children = catalog.children(&span, Instant::now()).unwrap();
    children.nodes.into_iter().map(|node| node.id).collect()
}

fn rows(catalog: &mut Catalog<Rows>, range: Range<usize>) -> Vec<ElementId> {
    ids(catalog, &ElementId("list".into()), range)
}

fn row_of(catalog: &mut Catalog<Rows>, id: &ElementId) -> Result<Option<usize>> {
    Ok(catalog.live(id)?.map(|found| found.element.0))
}

#[test]
fn a_row_without_a_key_is_followed_when_the_list_shifts() {
    let mut list = catalog("abc", false);
    let before = rows(&mut list, 0..9);
    list.source.names = names("xac");
    assert_eq!(row_of(&mut list, &before[0]), Ok(Some(1)));
    assert_eq!(row_of(&mut list, &before[1]), Ok(None));
    assert_eq!(rows(&mut list, 0..9)[1], before[0]);
}

#[test]
fn twins_are_told_apart_until_their_list_changes() {
    let mut list = catalog("aab", false);
    let before = rows(&mut list, 0..9);
    assert_eq!(row_of(&mut list, &before[1]), Ok(Some(1)));
    list.source.names = names("ab");
    assert_eq!(row_of(&mut list, &before[0]).unwrap_err().code, Code::AmbiguousTarget);
}

#[test]
fn twins_on_different_pages_get_different_ids() {
    let mut list = catalog("abca", false);
    let (first, second) = (rows(&mut list, 0..2), rows(&mut list, 2..4));
    assert_eq!(row_of(&mut list, &first[0]), Ok(Some(0)));
    assert_eq!(row_of(&mut list, &second[1]), Ok(Some(3)));
}

#[test]
fn an_id_outlives_the_catalog_that_made_it() {
    for keyed in [false, true] {
        let mut list = catalog("abc", keyed);
        let row = rows(&mut list, 0..9).remove(2);
        let button = ids(&mut list, &row, 0..1).remove(0);
        let mut again = catalog("abc", keyed);
        assert_eq!(row_of(&mut again, &button), Ok(Some(2)));
        assert_eq!(again.ancestors(&button).unwrap()[0].id, row);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_button_is_never_found_in_a_row_of_another_name(
        before in "[a-d]{1,6}", after in "[a-d]{0,6}", keyed: bool, look_again: bool,
    ) {
        let mut list = catalog(&before, keyed);
        let buttons: Vec<_> = rows(&mut list, 0..9).iter().map(|row| ids(&mut list, row, 0..1).remove(0)).collect();
        list.source.names = names(&after);
        if look_again {
            for row in rows(&mut list, 0..9) {
                ids(&mut list, &row, 0..1);
            }
        }
        for (button, name) in buttons.iter().zip(names(&before)) {
            if let Ok(Some(row)) = row_of(&mut list, button) {
                prop_assert_eq!(&list.source.names[row], &name);
            }
        }
    }
}
