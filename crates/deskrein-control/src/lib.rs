//! The gate that every deskrein call passes, and its records.
