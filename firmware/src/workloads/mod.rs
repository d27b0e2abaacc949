//! The workloads. To add one, give it a file here and a line in [`ALL`].

mod ecqv_skem;
mod primitives;

use crate::{Backend, Workload};

pub(crate) static ALL: &[&Workload] = &[&ecqv_skem::WORKLOAD, &primitives::WORKLOAD];

const RUSTCRYPTO: Backend = Backend {
    name: "rustcrypto",
    summary: "the RustCrypto crates: projective points, constant-time source",
    needs_accelerator: false,
};

const TEXTBOOK: Backend = Backend {
    name: "textbook",
    summary: "affine points, binary-Euclid inversion, bit-serial reduction",
    needs_accelerator: false,
};

const ACCELERATOR: Backend = Backend {
    name: "accelerator",
    summary: "points on the EC accelerator; scalars and square roots by RustCrypto",
    needs_accelerator: true,
};
