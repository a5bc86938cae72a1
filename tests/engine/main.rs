//! The integration tests, as modules of one binary, so that the engine is linked once.

mod allocator;
mod compute;
mod holders;
mod oracle;
mod properties;
