//! Strided tensors over shared storage, with no gradients.
//!
//! Every operation here does two independent things: it allocates what PyTorch would, in the
//! modelled memory, and it launches kernels for the values, which may be skipped.

pub mod blas;
mod complex;
pub mod convolution;
mod device;
mod dtype;
pub mod elementwise;
mod error;
mod format;
mod fourier;
mod generator;
pub mod indexed;
mod journals;
mod jump_ahead;
mod launch;
pub mod layout;
pub mod ledger;
pub mod legacy_random;
pub mod random;
mod read;
pub mod reduce;
mod scalar;
pub mod session;
mod storage;
mod strided;

pub use device::Device;
pub use dtype::{Category, DType};
pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{ensure, fail};
pub use format::MemoryFormat;
pub use generator::Generator;
pub use scalar::Scalar;
pub use storage::{Claim, Role, Storage};
pub use strided::Tensor;
