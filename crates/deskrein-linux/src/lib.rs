//! The Linux back end of deskrein: X11 and AT-SPI.
