//! Every mapping and decision of this back end, free of system calls.

pub mod access;
pub mod actions;
pub mod apps;
pub mod changes;
pub mod faults;
pub mod geometry;
pub mod keys;
pub mod names;
pub mod nodes;
pub mod pasteboard;
pub mod spaces;
pub mod strokes;
pub mod windows;

/// The same few cases in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
