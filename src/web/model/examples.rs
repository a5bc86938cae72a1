//! The scripts in the Examples menu.

use crate::link::Document;
use crate::trace::{Compute, GpuModel, Settings};

#[derive(Debug, PartialEq, Eq)]
pub struct Example {
    /// The file's name, which is also its address, `#example/NAME`: never rename one.
    pub name: &'static str,
    pub title: &'static str,
    source: &'static str,
    gpu: GpuModel,
    compute: Compute,
}

macro_rules! example {
    ($name:literal, $title:literal) => {
        example!($name, $title, GpuModel::T4, Compute::Auto)
    };
    ($name:literal, $title:literal, $gpu:expr, $compute:expr) => {
        Example {
            name: $name,
            title: $title,
            source: include_str!(concat!("../../../www/examples/", $name, ".py")),
            gpu: $gpu,
            compute: $compute,
        }
    };
}

/// The page opens with the first.
pub const EXAMPLES: &[Example] = &[
    example!("validation_leak", "A validation loop that leaks"),
    example!("sum_after_backward", "Summing the loss after backward"),
    example!("list_of_outputs", "A list of outputs"),
    example!("loss_in_a_tensor", "A loss stored in a tensor"),
    example!("detach_is_not_enough", "When .detach() does not help"),
    example!("healthy_adam", "A healthy Adam loop"),
    example!("out_of_memory", "Running out of memory", GpuModel::Laptop, Compute::Shapes),
];

impl Example {
    pub fn named(name: &str) -> Option<&'static Example> {
        EXAMPLES.iter().find(|example| example.name == name)
    }

    pub fn document(&self) -> Document {
        let settings = Settings { gpu: self.gpu, compute: self.compute, ..Settings::default() };
        Document { source: self.source.into(), settings, ..Document::default() }
    }
}
