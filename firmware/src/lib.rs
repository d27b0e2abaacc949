//! The built-in workloads of rvcost.
