//! Finds the holders that gain memory from step to step and let none of it go.

use super::blame::{self, Blame};
use super::series::Series;
use super::{Case, Cause, Evidence, Pile, Piled, Verdict, words};
use crate::explain::outline::Store;
use crate::trace::{Band, Cost, Finding, FindingKind, Holder, HolderKind, Inspection, Moment, Path, Remedy};

/// A node's share of host memory in PyTorch, roughly: a graph of 7 was measured at 5.8 KB.
pub const NODE_BYTES: u64 = 800;

pub struct Leak<'a> {
    pub blame: Blame,
    pub what: Piled,
    pub series: &'a Series<'a>,
    /// What it gained between the first sample and the last.
    pub gain: Cost,
    /// How many steps of the loop that took.
    pub steps: u64,
    /// What it has at the last.
    pub size: Cost,
    pub path: &'a Path,
    /// How many units truly lie between its gains, where the series does not show that. `gain` is scaled to match.
    pub true_rhythm: Option<u64>,
    pub holder: &'a Holder,
    shared_with: Vec<String>,
    partners: Vec<usize>,
}

impl<'a> Leak<'a> {
    pub fn per_step(&self, amount: u64) -> u64 {
        amount.div_ceil(self.steps)
    }

    pub fn on_device(&self) -> bool {
        self.what != Piled::Nodes && self.gain.device_bytes > 0
    }

    /// Its gain where it counts: on the GPU, or else on the host.
    pub fn gained_bytes(&self) -> u64 {
        if self.on_device() { self.gain.device_bytes } else { self.gain.host_bytes + self.gain.nodes * NODE_BYTES }
    }

    /// Whether graph nodes pile up too, whatever else does.
    pub fn has_nodes(&self) -> bool {
        self.gain.nodes * self.rhythm() >= self.series.period()
    }

    /// How many steps or epochs lie between two of its gains.
    pub fn rhythm(&self) -> u64 {
        self.true_rhythm.unwrap_or(self.series.period() / self.series.gains())
    }

    /// Whether its graphs keep parameters that nothing else does.
    pub fn keeps_parameters(&self) -> bool {
        self.what == Piled::Graphs && self.path.band == Some(Band::Parameters) && blame::through_graph(self.path)
    }

    fn absorb(&mut self, other: &Leak<'a>) {
        self.gain = sum(self.gain, other.gain);
        self.size = sum(self.size, other.size);
        if self.what == Piled::Nodes || other.gain.device_bytes * 2 > self.gain.device_bytes {
            self.what = other.what;
            if other.on_device() || other.blame.identity == self.blame.identity {
                self.path = other.path;
            }
        }
    }
}

pub fn each(a: Cost, b: Cost, combine: impl Fn(u64, u64) -> u64) -> Cost {
    Cost {
        device_bytes: combine(a.device_bytes, b.device_bytes),
        host_bytes: combine(a.host_bytes, b.host_bytes),
        nodes: combine(a.nodes, b.nodes),
    }
}

fn sum(a: Cost, b: Cost) -> Cost {
    each(a, b, |a, b| a + b)
}

fn total(paths: &[&Path]) -> Cost {
    paths.iter().fold(Cost::default(), |all, path| sum(all, path.cost))
}

pub fn same_holder<'a>(holder: &Holder, seen: &'a Inspection) -> Option<&'a Holder> {
    seen.holders.iter().find(|other| other.kind == holder.kind && other.label == holder.label)
}

/// The step that made the oldest part of what a path led to, when its holder was seen earlier.
pub fn oldest_twin(path: &Path, earlier: Option<&Holder>) -> Option<u32> {
    let is_twin = |other: &&Path| {
        other.line == path.line
            && other.storages.is_empty() == path.storages.is_empty()
            && blame::through_graph(other) == blame::through_graph(path)
            && blame::names(other) == blame::names(path)
    };
    earlier.iter().flat_map(|holder| &holder.paths).filter(is_twin).map(|twin| twin.first_step).min()
}

/// Whether a path has gained since the middle sample, still has its oldest part, and has not stopped gaining.
fn is_piling(path: &Path, earlier: Option<&Holder>, series: &Series) -> bool {
    let ([_, middle, last], spacing) = (series.samples(), series.spacing());
    let gap = (path.last_step - path.first_step).div_ceil(path.steps.max(2) - 1).max(spacing);
    path.steps >= 2
        && !blame::follows_parameters(path)
        && path.first_step <= oldest_twin(path, earlier).unwrap_or(middle)
        && path.last_step + spacing > middle
        && last.saturating_sub(path.last_step) < 2 * gap
}

impl Evidence<'_> {
    /// Whether a holder's gain is in one tensor, which `torch.cat` makes anew and longer.
    pub(super) fn lengthens(&self, path: &Path, blame: &Blame, gain: Cost) -> bool {
        let store = blame.stores.first().map(|&index| &self.outline.stores[index]);
        store.is_some_and(|it| self.outline.is_carried(it) && self.outline.covers(it.at, path.line))
            && !blame::through_graph(path)
            && path.visible_bytes * 2 > gain.device_bytes + gain.host_bytes
    }

    fn leaks_of<'a>(&'a self, holder: &'a Holder, series: &'a Series, seen: [&'a Inspection; 3]) -> Vec<Leak<'a>> {
        let [first, middle] = [seen[0], seen[1]].map(|seen| same_holder(holder, seen));
        let [start, halfway] = [first, middle].map(|holder| holder.map_or(Cost::default(), |holder| holder.cost));
        let rises =
            each(each(halfway, start, u64::saturating_sub), each(holder.cost, halfway, u64::saturating_sub), u64::min);
        if rises == Cost::default() {
            return Vec::new();
        }
        let gain = each(holder.cost, start, u64::saturating_sub);
        let blamed = |path: &Path| self.blame(holder, path, seen[2], series.loop_line());
        let mut piling: Vec<&Path> = holder.paths.iter().filter(|path| is_piling(path, middle, series)).collect();
        if piling.is_empty() {
            let lengthens = |path: &&Path| self.lengthens(path, &blamed(path), gain);
            piling.extend(holder.paths.iter().find(lengthens));
        }

        let is_cycle = matches!(holder.kind, HolderKind::Cycle | HolderKind::GraphCycle);
        let mut groups: Vec<(Blame, Vec<&Path>)> = Vec::new();
        for &path in &piling {
            let blame = blamed(path);
            // The paths into a cycle start at arbitrary points, so those that name no store join the first that does.
            let joins = |other: &Blame| other.identity == blame.identity || is_cycle;
            match groups.iter_mut().find(|(other, _)| joins(other)) {
                Some((other, paths)) => {
                    paths.push(path);
                    if other.stores.is_empty() && !blame.stores.is_empty() {
                        *other = blame;
                    }
                }
                None => groups.push((blame, vec![path])),
            }
        }
        let (whole, count) = (total(&piling), groups.len() as u64);
        let leaks = groups.into_iter().map(|(blame, paths)| {
            // Paths are listed only as far as a limit, so the holder's own gain is shared out among them.
            let share =
                each(total(&paths), whole, |part, whole| (part << 16).checked_div(whole).unwrap_or((1 << 16) / count));
            let gain = each(gain, share, |gain, share| (gain * share) >> 16);
            let what = blame::piled(holder, &paths);
            let (size, path) = (total(&paths), paths[0]);
            Leak {
                blame,
                what,
                series,
                gain,
                steps: series.steps(),
                size,
                path,
                holder,
                true_rhythm: None,
                shared_with: Vec::new(),
                partners: Vec::new(),
            }
        });
        leaks.collect()
    }

    fn leaks_in<'a>(&'a self, series: &'a Series) -> Vec<Leak<'a>> {
        let Some([first, middle, last]) = self.sampled(series) else { return Vec::new() };
        let all = last.holders.iter().flat_map(|holder| self.leaks_of(holder, series, [first, middle, last]));
        let (joint, mut leaks): (Vec<_>, Vec<_>) = all.partition(|leak| leak.holder.kind == HolderKind::Joint);
        for shared in joint {
            let is_part = |leak: &Leak| {
                leak.blame.identity == shared.blame.identity
                    || (leak.holder.kind == HolderKind::Variable
                        && leak.holder.names.iter().any(|name| shared.holder.names.contains(name))
                        && leak.what != Piled::Tensors)
            };
            let parts: Vec<usize> = (0..leaks.len()).filter(|&index| is_part(&leaks[index])).collect();
            let identities: Vec<String> = parts.iter().map(|&index| leaks[index].blame.identity.clone()).collect();
            let stores: Vec<usize> = parts.iter().filter_map(|&it| leaks[it].blame.stores.first().copied()).collect();
            for &index in &parts {
                let leak = &mut leaks[index];
                if shared.on_device() && shared.gain.device_bytes * 4 > leak.gain.device_bytes {
                    leak.shared_with.clone_from(&identities);
                    leak.partners.clone_from(&stores);
                }
                leak.absorb(&shared);
            }
            if parts.is_empty() {
                leaks.push(shared);
            }
        }
        leaks.retain(|leak| series.focus.as_ref().is_none_or(|focus| focus.identity == leak.blame.identity));
        leaks
    }

    fn case(&self, leak: &Leak, all: &[Leak]) -> Case {
        let kind = if leak.on_device() { FindingKind::DeviceGrowth } else { FindingKind::HostGrowth };
        let place = |leak: &Leak| leak.blame.stores.first().map(|&index| self.outline.stores[index].at);
        let is_state = |leak: &Leak| {
            leak.blame.stores.first().is_some_and(|&it| self.outline.is_carried(&self.outline.stores[it]))
        };
        // State that neighbouring statements carry, such as a mean and a variance, is best fixed together.
        let neighbours = all.iter().filter(|other| {
            let adjacent = place(leak).zip(place(other)).is_some_and(|(at, other)| at.abs_diff(other) <= 1);
            adjacent && is_state(leak) && is_state(other)
        });
        let mut partners = leak.partners.clone();
        partners.extend(neighbours.filter_map(|other| other.blame.stores.first()));
        partners.retain(|store| leak.blame.stores.first() != Some(store));
        partners.sort_unstable();
        partners.dedup();
        let pile = Pile {
            stores: leak.blame.stores.clone(),
            partners,
            shared_with: leak.shared_with.clone(),
            what: leak.what,
            loop_line: leak.series.loop_line(),
            trains: leak.series.trains,
            has_nodes: leak.has_nodes(),
            fills_host: self.fills_host(leak),
        };
        let finding = Finding {
            kind,
            line: leak.blame.line,
            holder: leak.blame.holder.clone(),
            bytes: leak.per_step(leak.gained_bytes()),
            message: self.growth_message(leak),
            why: match leak.keeps_parameters() {
                true => words::OLD_MODELS.to_owned(),
                false => self.reason(&pile, leak.blame.line, &leak.blame.holder),
            },
            path: Some(leak.path.text.clone()),
            moment: Moment::Step(leak.series.end()),
            remedy: Remedy::Unproven(self.advice(leak, &pile)),
        };
        let store =
            leak.blame.stores.first().copied().filter(|&index| self.awaits_backward(leak, &self.outline.stores[index]));
        let identity = leak.blame.identity.clone();
        match store {
            Some(store) => {
                let finding = Finding { why: words::LATE_BACKWARD.to_owned(), ..finding };
                Case { finding, cause: Cause::LateBackward(store), identity, needs_proof: true }
            }
            None => Case { finding, cause: Cause::Pile(pile), identity, needs_proof: false },
        }
    }

    /// Whether a loop is building one graph, for a backward that follows it.
    fn awaits_backward(&self, leak: &Leak, store: &Store) -> bool {
        let outline = self.outline;
        let Some(round) = outline.loop_around(store.at) else { return false };
        let mut later = outline.backward_calls(outline.places[round].end..outline.scope(round).end);
        let needs_it = |at| outline.slice(at).iter().any(|(_, name)| outline.text(*name) == outline.holder(store));
        let has_run = self.record.facts.ledger.gradients_given > 0;
        leak.what == Piled::Graphs && !leak.series.trains && has_run && later.any(|(at, _)| needs_it(at))
    }
}

pub fn find(evidence: &Evidence, series: &[Series]) -> Verdict {
    let mut leaks: Vec<Leak> = series.iter().flat_map(|series| evidence.leaks_in(series)).collect();
    let focused: Vec<_> =
        leaks.iter().filter(|it| it.series.focus.is_some()).map(|it| (it.series, it.blame.identity.clone())).collect();
    leaks.retain(|leak| {
        let is_closer =
            |(series, identity): &(&Series, String)| series.is_like(leak.series) && *identity == leak.blame.identity;
        leak.series.focus.is_some() || !focused.iter().any(is_closer)
    });
    // One leak shows in every loop that runs beside it. The closest view is the one to report.
    leaks.sort_by_key(|leak| (!leak.on_device(), leak.series.across_epochs, std::cmp::Reverse(leak.series.steps())));
    if !evidence.record.shortenings.is_empty() {
        // Seen from an outer loop, its rate would depend on how far the inner one was cut.
        let rate = |leak: &Leak| leak.per_step(leak.gain.device_bytes + leak.gain.nodes);
        leaks.sort_by_key(|leak| (!leak.on_device(), leak.series.across_epochs, std::cmp::Reverse(rate(leak))));
    }
    let mut seen = std::collections::HashSet::new();
    leaks.retain(|leak| seen.insert(leak.blame.identity.clone()));
    for leak in &mut leaks {
        leak.slow_down(&evidence.record.shortenings, evidence.outline);
        leak.lengthen_epochs(evidence.record);
        leak.space_out();
    }
    let mut verdict = Verdict::default();
    leaks.retain_mut(|leak| {
        let excuse = evidence.harmless_bound(leak).or_else(|| {
            let excuse = evidence.excuse(leak)?;
            if !leak.has_nodes() {
                return Some(excuse);
            }
            // The tensors may be wanted, but not the graphs that they came with.
            leak.what = Piled::Nodes;
            None
        });
        verdict.harmless.extend(excuse.clone().filter(|excuse| !excuse.is_empty()));
        excuse.is_none()
    });
    verdict.cases = leaks.iter().map(|leak| evidence.case(leak, &leaks)).collect();
    verdict
}
