//! The `rvcost` command.

fn main() {}
