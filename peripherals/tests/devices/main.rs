//! Each device, driven through its registers as a guest would drive it.

mod clint;
mod ec;
mod entropy;
mod exits;
mod host;
mod link;
mod qemu;
