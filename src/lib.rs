//! memgrad runs a PyTorch script against a model of CUDA memory. `docs/architecture.md` is the map.

#[cfg(feature = "engine")]
pub mod compute;
pub mod link;
#[cfg(feature = "engine")]
pub mod python;
pub mod trace;
#[cfg(any(feature = "page", test))]
pub mod web;
