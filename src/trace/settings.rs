use serde::{Deserialize, Serialize};

use super::GpuModel;

/// Everything besides the script that a run depends on.
///
/// Links and drafts store this: a field may be added with a default, and never renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub gpu: GpuModel,
    pub compute: Compute,
    /// `sys.argv[1:]`.
    pub args: Vec<String>,
    /// The MiB that other processes hold on each GPU. Its length is the number of GPUs; empty means one idle GPU.
    pub busy_mib: Vec<u32>,
}

/// Where values are computed. Memory figures do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Compute {
    /// A hardware adapter if there is one, else the CPU
    #[default]
    Auto,
    /// Compute shaders, on a software adapter if need be; never the CPU
    Gpu,
    /// The CPU
    Cpu,
    /// No arithmetic: memory figures only
    Shapes,
}
