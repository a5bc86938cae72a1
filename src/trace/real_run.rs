use serde::{Deserialize, Serialize};

use super::{Bands, DeviceMemory, Diagnosis, GpuModel, Inspection, Moment, Site, Timeline, Window};

/// What a file tells of a run under real PyTorch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RealRun {
    /// The file's name.
    pub name: String,
    pub kind: RunKind,
    /// The name of a recording's script, which is the file of a site that has no path.
    pub script: String,
    /// One for each GPU that was used, and at least one. The first has most to show.
    pub charts: Vec<Chart>,
    pub diagnosis: Diagnosis,
    /// The moments that can be looked into without a [`Question`].
    pub views: Vec<MomentView>,
    /// The lines of code that the findings cite.
    pub sources: Vec<(Site, String)>,
    /// The history again with other settings, if memory ran out or a card was asked about.
    pub replay: Option<Replay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunKind {
    /// From `memgrad record`.
    Recording,
    /// From `torch.cuda.memory._dump_snapshot`. Its bands tell what made a block, and not what keeps it.
    Snapshot,
}

/// One GPU's memory over the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub device: u8,
    /// Otherwise there were too few steps, and each point is the fullest moment of a hundredth of the history.
    pub by_step: bool,
    /// In order, and at least one.
    pub points: Vec<ChartPoint>,
    /// The steps in which an allocation failed.
    pub out_of_memory: Vec<u32>,
    pub totals: Totals,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartPoint {
    pub step: u32,
    /// Its `limit` is 0 if the card's size is not known.
    pub memory: DeviceMemory,
    pub host_bytes: u64,
    pub nodes: u64,
}

/// Requested bytes are those that tensors asked for, before the allocator rounded them. Only a snapshot has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub peak_allocated: u64,
    pub end_allocated: u64,
    pub end_reserved: u64,
    pub peak_requested: Option<u64>,
    pub end_requested: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MomentView {
    /// `None` if it is of all GPUs.
    pub device: Option<u8>,
    pub inspection: Inspection,
    /// Largest first.
    pub origins: Vec<Origin>,
}

/// The live memory that one place in the code allocated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The innermost of the user's lines, or else of a library's, or nowhere.
    pub site: Site,
    /// As in "forward", "einops/einops.py:916" or "backward, in MmBackward0".
    pub detail: String,
    pub bands: Bands,
    /// 0 if it is not known.
    pub blocks: u64,
}

/// A snapshot's requests, made again of the modelled allocator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// `None` for the card that ran out of memory.
    pub card: Option<GpuModel>,
    /// The most that could be reserved.
    pub room: u64,
    pub message: String,
    /// The first has the settings that the snapshot was taken with.
    pub trials: Vec<Trial>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// As `PYTORCH_CUDA_ALLOC_CONF` takes it. Empty for the snapshot's own.
    pub setting: String,
    pub peak_reserved: u64,
    /// The line and the size of the first request that found no room.
    pub refused: Option<(Site, u64)>,
}

/// What may be asked of a file that is open. A recording has only a timeline to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Question {
    View { device: u8, moment: Moment },
    Replay(GpuModel),
    Timeline(Window),
}

/// What the page's reader says of a file, and then to each [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Opened(Box<RealRun>),
    View(Box<MomentView>),
    Replay(Replay),
    Timeline(Box<Timeline>),
    /// Why there is none, for the user.
    Failed(String),
}

impl Chart {
    /// With about `most` points: the first, the last, and the fullest of each stretch, given that stretch's peak.
    pub fn thinned(&self, most: usize) -> Chart {
        let [first, between @ .., last] = &self.points[..] else { return self.clone() };
        let fullest = |stretch: &[ChartPoint]| {
            let mut point = stretch.iter().max_by_key(|point| point.memory.bands.total())?.clone();
            point.memory.peak = stretch.iter().map(|point| point.memory.peak).max_by_key(Bands::total)?;
            Some(point)
        };
        let kept = between.chunks(self.points.len().div_ceil(most)).filter_map(fullest);
        Chart { points: [first.clone()].into_iter().chain(kept).chain([last.clone()]).collect(), ..self.clone() }
    }
}

impl Inspection {
    /// With nothing in it yet.
    pub fn at(moment: Moment) -> Inspection {
        let (site, step, memory, holders, graph, segments, lines, statements, modules) = Default::default();
        Inspection { moment, site, step, memory, holders, graph, segments, lines, statements, modules }
    }
}
