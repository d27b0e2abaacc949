//! The devices and accelerators of rvcost.
