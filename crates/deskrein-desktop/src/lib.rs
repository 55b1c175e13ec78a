//! Snapshots, refs, selectors, waiting and actions over any deskrein back end.
