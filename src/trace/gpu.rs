use serde::{Deserialize, Serialize};

const MIB: u64 = 1 << 20;

/// The GPU whose memory is modelled. It has nothing to do with the one that computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "lower"))]
#[serde(rename_all = "lowercase")]
pub enum GpuModel {
    #[default]
    T4,
    Laptop,
    Rtx4090,
    A100,
    H100,
}

#[derive(Clone, Copy, Debug)]
pub struct GpuProfile {
    /// For menus.
    pub label: &'static str,
    /// As `torch.cuda.get_device_name()` gives it.
    pub name: &'static str,
    pub total_memory: u64,
    /// What the CUDA context takes outside the allocator. It varies with the driver, so this is a typical figure.
    pub context: u64,
    pub capability: (u32, u32),
    pub multiprocessors: u64,
    pub threads_per_multiprocessor: u64,
}

impl GpuModel {
    pub const ALL: [GpuModel; 5] = [Self::T4, Self::Laptop, Self::Rtx4090, Self::A100, Self::H100];

    pub fn profile(self) -> GpuProfile {
        let (label, name, total_memory, context_mib, capability, multiprocessors, threads_per_multiprocessor) =
            match self {
                Self::T4 => ("T4 16 GB", "Tesla T4", 15_828_320_256, 130, (7, 5), 40, 1024),
                Self::Laptop => {
                    ("Laptop 4 GB", "NVIDIA GeForce RTX 3050 Laptop GPU", 4096 * MIB, 110, (8, 6), 16, 1536)
                }
                Self::Rtx4090 => ("RTX 4090 24 GB", "NVIDIA GeForce RTX 4090", 25_393_692_672, 460, (8, 9), 128, 1536),
                Self::A100 => ("A100 40 GB", "NVIDIA A100-SXM4-40GB", 42_405_855_232, 500, (8, 0), 108, 2048),
                Self::H100 => ("H100 80 GB", "NVIDIA H100 80GB HBM3", 85_029_158_912, 620, (9, 0), 132, 2048),
            };
        GpuProfile {
            label,
            name,
            total_memory,
            context: context_mib * MIB,
            capability,
            multiprocessors,
            threads_per_multiprocessor,
        }
    }
}
