//! Files, the registry and the undo journal.
