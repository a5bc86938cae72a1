//! The scripts in the Examples menu.

use crate::link::Document;
use crate::trace::{Compute, GpuModel, Settings};

#[derive(Debug, PartialEq, Eq)]
pub struct Example {
    /// The file's name, which is also its address, `#example/NAME`: never rename one.
    pub name: &'static str,
    pub title: &'static str,
    pub source: &'static str,
    gpu: GpuModel,
    compute: Compute,
    busy_mib: &'static [u32],
}

macro_rules! example {
    ($name:literal, $title:literal) => {
        example!($name, $title, GpuModel::T4, Compute::Auto)
    };
    ($name:literal, $title:literal, $gpu:expr, $compute:expr) => {
        example!($name, $title, $gpu, $compute, [])
    };
    ($name:literal, $title:literal, $gpu:expr, $compute:expr, $busy_mib:expr) => {
        Example {
            name: $name,
            title: $title,
            source: include_str!(concat!("../../www/examples/", $name, ".py")),
            gpu: $gpu,
            compute: $compute,
            busy_mib: &$busy_mib,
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
    example!("inside_a_step", "Inside a training step", GpuModel::T4, Compute::Shapes),
    example!("out_of_memory", "Running out of memory", GpuModel::Laptop, Compute::Shapes),
    example!("loss_and_metric", "Two sums, two leaks"),
    example!("metric_after_backward", "A metric that leaks after backward"),
    example!("loss_curve", "A loss curve that grows each epoch"),
    example!("validation_inside_training", "Validating inside training"),
    example!("resume_from_checkpoint", "Resuming takes more memory"),
    example!("checkpoint_on_a_busy_gpu", "A checkpoint for the idle GPU", GpuModel::T4, Compute::Shapes, [14_860, 0]),
    example!("another_process", "Resuming after Ctrl+Z", GpuModel::Laptop, Compute::Shapes, [2_980]),
    example!("fragmentation", "Free memory, in pieces", GpuModel::Laptop, Compute::Shapes),
];

impl Example {
    pub fn named(name: &str) -> Option<&'static Example> {
        EXAMPLES.iter().find(|example| example.name == name)
    }

    pub fn document(&self) -> Document {
        let busy_mib = self.busy_mib.to_vec();
        let settings = Settings { gpu: self.gpu, compute: self.compute, busy_mib, ..Settings::default() };
        Document { source: self.source.into(), settings, ..Document::default() }
    }
}
