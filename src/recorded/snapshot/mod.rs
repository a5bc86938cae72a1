//! A memory snapshot, as `torch.cuda.memory._dump_snapshot` writes it.

mod growth;
mod history;
mod journal;
mod layout;
mod pickle;
mod replay;
mod stacks;
mod steps;
mod timeline;
mod verdict;

use std::cmp::Reverse;
use std::io::Read;

use self::history::History;
use self::pickle::{Pickle, Value};
use self::stacks::Stacks;
use self::timeline::Timeline;
use super::{Fault, MOST_POINTS};
use crate::memory::{Config, Journal};
use crate::trace::{GpuModel, Moment, MomentView, RealRun, Replay, RunKind};

pub struct Snapshot {
    stacks: Stacks,
    /// One for each GPU that was used, and at least one.
    timelines: Vec<Timeline>,
    config: Config,
    /// The allocator's settings that ours lacks.
    unmodelled: Vec<&'static str>,
}

/// Older snapshots have no settings, and are taken to have the defaults.
fn settings(pickle: &Pickle, settings: Value) -> (Config, Vec<&'static str>) {
    let text = String::from_utf8_lossy(pickle.text(pickle.get(settings, "PYTORCH_CUDA_ALLOC_CONF")));
    let rounding =
        text.split(',').filter(|it| it.contains("max_non_split_rounding_mb")).find_map(|it| Config::parse(it).ok());
    let max_split = pickle.get(settings, "max_split_size").number().and_then(|it| u64::try_from(it).ok());
    let config = Config {
        max_split_size: max_split.filter(|it| (20 << 20..1 << 50).contains(it)).unwrap_or(u64::MAX),
        expandable_segments: pickle.get(settings, "expandable_segments") == Value::Number(1),
        ..rounding.unwrap_or_default()
    };
    let unmodelled = ["roundup_power2_divisions", "garbage_collection_threshold", "large_segment_size_mb"];
    (config, unmodelled.into_iter().filter(|name| text.contains(name)).collect())
}

impl Snapshot {
    pub(super) fn read(file: &mut dyn Read) -> Result<Snapshot, Fault> {
        let (pickle, root) = Pickle::read(file)?;
        let (stacks, (mut config, unmodelled)) =
            (Stacks::of(&pickle), settings(&pickle, pickle.get(root, "allocator_settings")));
        let histories = History::all(&pickle, root, &stacks, config.max_split_size)?;
        drop(pickle);
        config.expandable_segments |= histories.iter().any(|history| history.is_expandable);
        let timelines = histories.into_iter().map(|history| Timeline::new(history, &stacks)).collect();
        Ok(Snapshot { stacks, timelines, config, unmodelled })
    }

    pub fn run(&self, name: &str) -> RealRun {
        let (diagnosis, at_fault, replay) = verdict::diagnose(self);
        let mut charts = Vec::from_iter(self.timelines.iter().map(|it| it.chart.thinned(MOST_POINTS)));
        charts.sort_by_key(|chart| Reverse((Some(chart.device) == at_fault, chart.totals.peak_allocated)));
        let first = diagnosis.findings.first().map(|finding| finding.moment);
        let views = first.into_iter().chain([Moment::Peak]).filter_map(|it| self.view(charts[0].device, it)).collect();
        RealRun {
            name: name.into(),
            kind: RunKind::Snapshot,
            script: String::new(),
            charts,
            diagnosis,
            views,
            sources: Vec::new(),
            replay,
        }
    }

    pub fn view(&self, device: u8, moment: Moment) -> Option<MomentView> {
        self.timelines.iter().find(|it| it.history.device == device)?.view(moment, &self.stacks)
    }

    pub fn journal(&self, device: u8) -> Option<Journal> {
        Some(self.timelines.iter().find(|it| it.history.device == device)?.journal(&self.stacks))
    }

    pub fn replay(&self, card: GpuModel) -> Replay {
        let profile = card.profile();
        replay::replay(self, &self.timelines, Some(card), profile.total_memory.saturating_sub(profile.context))
    }

    /// Adds to `run` what a replay on `card` shows.
    pub fn judge_on(&self, card: GpuModel, run: &mut RealRun) {
        let replay = self.replay(card);
        if let Some(finding) = verdict::misfit(&replay) {
            run.diagnosis.findings.push(finding);
            (run.diagnosis.all_clear, run.diagnosis.inconclusive) = (None, false);
        }
        run.replay = Some(replay);
    }
}
