//! The main job: read a form, fill it in, send it, and be told what changed.

use deskrein_check::scenarios::form::*;

on_each_flavour!(
    a_snapshot_describes_every_control,
    filled_in_by_ref,
    filled_in_by_selector_in_one_batch
);
