//! memgrad runs a PyTorch script against a model of CUDA memory. `docs/architecture.md` is the map.

#[cfg(feature = "engine")]
pub mod autograd;
#[cfg(feature = "engine")]
pub mod compute;
#[cfg(feature = "engine")]
pub mod explain;
#[cfg(feature = "engine")]
pub mod heap;
pub mod lesson;
pub mod link;
#[cfg(feature = "engine")]
pub mod memory;
pub mod paste;
#[cfg(feature = "engine")]
pub mod python;
#[cfg(feature = "engine")]
pub mod recorded;
#[cfg(feature = "engine")]
pub mod tensor;
pub mod trace;
#[cfg(any(feature = "page", test))]
pub mod web;
#[cfg(feature = "worker")]
pub mod worker;
