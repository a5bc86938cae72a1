//! The WebGPU back end. It finds no adapter yet.

use std::pin::Pin;

use super::plan::Plan;
use super::{Error, Values};

/// Blocks until the future is done.
pub type Wait = fn(Pin<Box<dyn Future<Output = ()>>>);

#[derive(Clone)]
pub struct Gpu(std::convert::Infallible);

pub struct Resident(Gpu);

impl Resident {
    pub fn download(&self, _: &mut Values) -> Result<(), Error> {
        match self.0.0 {}
    }
}

impl Gpu {
    pub async fn request(_allow_software: bool, _wait: Wait) -> Option<Gpu> {
        None
    }

    pub fn name(&self) -> String {
        match self.0 {}
    }

    pub fn is_software(&self) -> bool {
        match self.0 {}
    }

    pub fn is_lost(&self) -> bool {
        match self.0 {}
    }

    pub(super) fn run(&self, _: &Plan) -> Result<Option<u64>, Error> {
        match self.0 {}
    }
}
