//! Scaling, marking and encoding of deskrein's pictures.
