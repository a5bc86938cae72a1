//! Turns a recording into the facts of a pass.

use std::collections::HashMap;

use super::format::{self, Clock, Look, Memory};
use super::{Recording, serial};
use crate::explain::facts::{Course, Fate, Fault, Group, How, Lap, Ledger, Stop, Store, Stores, Trace, Turn, Value};
use crate::tensor::ledger::{Backward, Source};
use crate::trace::{Band, Bands, DeviceMemory, Failure, OutOfMemory, Outcome, Snapshot, Step, StepKind};

/// The bands that take up a difference between a figure and what was seen, in this order.
const SLACK: [Band; 8] = [
    Band::Other,
    Band::RetainedTensors,
    Band::RetainedGraphs,
    Band::Graph,
    Band::Gradients,
    Band::OptimizerState,
    Band::Parameters,
    Band::Workspace,
];

pub(super) fn adding_up_to(mut bands: Bands, total: u64) -> Bands {
    bands[Band::Other] += total.saturating_sub(bands.total());
    for band in SLACK {
        bands[band] -= bands[band].min(bands.total() - total);
    }
    bands
}

/// Memory a share of the way from one look to another.
fn between(first: &Snapshot, second: &Snapshot, share: f64) -> Snapshot {
    let mix = |a: u64, b: u64| (a as f64 + (b as f64 - a as f64) * share).round() as u64;
    let mut memory = first.clone();
    for (device, later) in memory.devices.iter_mut().zip(&second.devices) {
        Band::ALL.into_iter().for_each(|band| device.bands[band] = mix(device.bands[band], later.bands[band]));
    }
    Snapshot {
        host_bytes: mix(first.host_bytes, second.host_bytes),
        nodes: mix(first.nodes, second.nodes),
        retained_graphs: mix(first.retained_graphs.into(), second.retained_graphs.into()) as u32,
        ..memory
    }
}

impl Recording {
    /// The stores in the order of the text, and the place there of each one of the file's.
    pub(super) fn ordered_stores(&self) -> (Stores, Vec<usize>) {
        let all = &self.stored.stores;
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by_key(|&at| self.sites[all[at].site]);
        let mut places = vec![0; all.len()];
        order.iter().enumerate().for_each(|(place, &at)| places[at] = place);
        let store = |it: &format::Store| Store {
            site: self.sites[it.site],
            how: match it.how {
                format::How::Assigns => How::Assigns,
                format::How::Augments => How::Augments,
                format::How::Adds => How::Adds,
            },
            receiver: it.receiver.clone(),
            key: it.key.clone(),
            function: it.function.clone(),
            is_handed: it.is_handed,
            runs: it.runs,
            is_shared: it.is_shared,
            steps: Some((self.step_at(it.first), self.step_at(it.last))),
            limit: it.limit.map(|(most, site)| (most, self.sites[site])),
        };
        let value = |it: &format::Value| {
            let &format::Value { is_mixed, is_exception, has_graph, is_cuda, has_many_elements, .. } = it;
            let group = it.group.map(|group| match group {
                format::Group::Dict => Group::Dict,
                format::Group::List => Group::List,
                format::Group::Tuple => Group::Tuple,
                format::Group::Record => Group::Record,
            });
            (self.sites[it.site], Value { group, is_mixed, is_exception, has_graph, is_cuda, has_many_elements })
        };
        let crossings = self.stored.fault.iter().flat_map(|fault| &fault.crossings);
        let stores = Stores {
            all: order.into_iter().map(|at| store(&all[at])).collect(),
            values: self.stored.values.iter().map(value).collect(),
            of_nodes: crossings.filter_map(|&(node, _, store)| Some((node, places[store?]))).collect(),
        };
        (stores, places)
    }

    fn course(&self) -> Course {
        let turn = |(lap, iteration): (usize, u32)| Turn { lap, iteration: iteration.into() };
        let lap = |it: &format::Lap| Lap {
            site: self.sites[it.site],
            parent: it.parent.map(turn),
            items: it.items,
            is_cut: it.is_cut,
            ..Lap::default()
        };
        let mut course = Course { laps: self.stored.laps.iter().map(lap).collect(), steps: Vec::new() };
        for (index, step) in (0..).zip(&self.stored.steps) {
            course.steps.push(turn((step.lap, step.iteration)));
            for Turn { lap, iteration } in course.around(index) {
                let lap = &mut course.laps[lap];
                lap.last_step = index;
                lap.trains |= matches!(step.kind, format::StepKind::Training);
                match lap.ran.last_mut() {
                    Some(ran) if ran.end >= iteration => ran.end = iteration + 1,
                    _ => lap.ran.push(iteration..iteration + 1),
                }
            }
        }
        for (lap, stored) in course.laps.iter_mut().zip(&self.stored.laps) {
            let done = lap.done().max(stored.done.into());
            lap.ran.extend((done > lap.done()).then_some(done..done));
        }
        course
    }

    /// For each storage of a look, the last time that the script read a container or an object that it is in.
    ///
    /// The probe sees statements, and no ops. So reading a name counts as reading all that it holds outside the graph,
    /// except what is stored there again and again under a name of its own.
    fn read_through(&self, look: &Look, last: &mut HashMap<u64, Clock>) {
        let is_tensor = |at: usize| matches!(look.things[at], format::Thing::Tensor(..));
        let read = |name: &str| self.stored.reads.get(name).map(|read| read.0);
        let repeated = self.stored.stores.iter().filter(|it| it.runs > 2 && it.function.as_deref() != Some("__init__"));
        let repeated: HashMap<&str, Clock> = repeated.map(|it| (&*it.key, read(&it.key).unwrap_or(0))).collect();
        let (mut onward, mut waiting) = (vec![Vec::new(); look.things.len()], Vec::new());
        for link in look.links.iter().filter(|it| !matches!(it.via, format::Via::Graph)) {
            match &link.via {
                format::Via::Attribute(name) | format::Via::Variable(name) if repeated.contains_key(&**name) => {
                    waiting.push((repeated[&**name], link.to));
                }
                format::Via::Cache(_) => {}
                _ => onward[link.from].push(link.to),
            }
        }
        // A variable that has a tensor is followed by the probe itself, unless it is still to be read. One that no
        // statement has assigned, such as a parameter, is in use.
        for variable in look.scopes.iter().flatten() {
            let clock = read(&variable.name).unwrap_or(look.clock);
            let is_rebound = is_tensor(variable.thing) && repeated.contains_key(&*variable.name);
            waiting.extend((!is_rebound).then_some((clock, variable.thing)));
        }
        waiting.sort_unstable();
        let mut is_reached = vec![false; look.things.len()];
        while let Some((clock, at)) = waiting.pop() {
            if std::mem::replace(&mut is_reached[at], true) {
                continue;
            }
            if let format::Thing::Storage(number, ..) = look.things[at] {
                last.entry(number).and_modify(|last| *last = clock.max(*last)).or_insert(clock);
            }
            waiting.extend(onward[at].iter().map(|&to| (clock, to)));
        }
    }

    fn ledger(&self) -> Ledger {
        let (stored, mut ledger, mut read) = (&self.stored, Ledger::default(), HashMap::new());
        stored.looks.iter().for_each(|look| self.read_through(look, &mut read));
        for it in &stored.storages {
            let used = read.get(&it.number).map_or(it.used, |&read| it.used.max(read.min(it.freed.unwrap_or(read))));
            let [freed, walked] = [it.freed, it.walked].map(|clock| clock.map(|clock| self.step_at(clock)));
            let fate = Fate { freed, used: self.step_at(used), used_at: serial(used, 0), walked };
            ledger.fates.insert(serial(it.born, it.number), fate);
        }
        for store in stored.stores.iter().filter(|store| !store.sizes.is_empty()) {
            let mut survivors = Vec::from_iter(store.sizes.iter().rev().map(|it| (self.step_at(it.0), it.1)));
            survivors.dedup_by_key(|(step, _)| *step);
            survivors.reverse();
            let reads = stored.reads.get(&store.key).map_or(0, |read| read.1.min(u32::MAX.into()) as u32);
            ledger.sources.insert(self.sites[store.site], Source { survivors, feeds_itself: true, reads });
        }
        ledger.backwards = Vec::from_iter(stored.backwards.iter().map(|it| {
            let &format::Backward { retain_graph, create_graph, accumulates, rewalks, .. } = it;
            let (site, step) = (self.sites[it.site], self.step_at(it.clock));
            Backward { site, retain_graph, create_graph, accumulates, step, rewalks }
        }));
        ledger.training.has_optimizer = stored.has_optimizer;
        ledger.training.updates.extend(stored.has_optimizer.then_some((1, 0)));
        ledger.fault = stored.fault.as_ref().map(|it| Fault {
            overwritten: it.overwritten,
            is_parameter: it.is_parameter,
            site: self.sites[it.site],
            made: self.sites[it.made],
            spoiled: self.sites[it.spoiled],
            node: it.node.clone(),
            from_earlier_step: it.from_earlier_step,
            crossings: it.crossings.iter().map(|&(node, site, _)| (node, self.sites[site])).collect(),
            trains: it.trains,
        });
        ledger
    }

    /// Exact totals, divided into bands as `seen` is. What a peak adds is taken to be as at the fullest look.
    fn memory(&self, figures: &Memory, mut seen: Snapshot, fullest: Option<&Snapshot>) -> Snapshot {
        seen.devices.resize(self.gpu_count(), DeviceMemory::default());
        for (gpu, device) in seen.devices.iter_mut().enumerate() {
            let [allocated, peak, reserved, limit] = figures.get(gpu).copied().unwrap_or_default();
            let bands = adding_up_to(device.bands, allocated);
            let (mut high, graph) = (bands, fullest.map_or(0, |it| it.devices[gpu].bands[Band::Graph]));
            high[Band::Graph] += graph.saturating_sub(bands[Band::Graph]).min(peak.saturating_sub(allocated));
            let limit = if limit > 0 { limit } else { self.stored.gpus.get(gpu).map_or(0, |gpu| gpu.1) };
            *device = DeviceMemory { bands, peak: adding_up_to(high, peak.max(allocated)), reserved, limit };
        }
        seen
    }

    /// `seen` is the memory at each look.
    pub(super) fn traced(&self, seen: &[Snapshot]) -> Trace {
        let (stored, course) = (&self.stored, self.course());
        let at = |moment| stored.looks.iter().zip(seen).rfind(|(look, _)| look.moment == moment);
        let fullest = at(format::Moment::Peak).map(|(_, memory)| memory);
        let mut kinds: HashMap<_, Vec<(u32, &Snapshot)>> = HashMap::new();
        for (look, memory) in stored.looks.iter().zip(seen).filter(|(look, _)| look.moment == format::Moment::Step) {
            let step = self.step_at(look.clock);
            kinds.entry(course.kind_of(step)).or_default().push((step, memory));
        }
        let step = |(index, it): (u32, &format::Step)| {
            let looks = kinds.get(&course.kind_of(index)).map_or(&[][..], Vec::as_slice);
            let next = looks.partition_point(|look| look.0 < index);
            let seen = match (looks[..next].last(), looks.get(next)) {
                (Some(a), Some(b)) if a.0 < index && index <= b.0 => {
                    between(a.1, b.1, f64::from(index - a.0) / f64::from(b.0 - a.0))
                }
                (a, b) => a.or(b).map(|look| look.1.clone()).unwrap_or_default(),
            };
            Step {
                index,
                site: course.laps[it.lap].site,
                iteration: it.iteration,
                epoch: stored.laps[it.lap].parent.map(|(_, iteration)| iteration),
                kind: match it.kind {
                    format::StepKind::Plain => StepKind::Plain,
                    format::StepKind::Forward => StepKind::Forward,
                    format::StepKind::Training => StepKind::Training,
                },
                loss: None,
                diverged: false,
                memory: self.memory(&it.memory, seen, fullest),
            }
        };
        let steps = Vec::from_iter((0..).zip(&stored.steps).map(step));
        let refusal = stored.refusal.as_ref().map(|it| {
            let seen = at(format::Moment::OutOfMemory).map(|(_, memory)| memory.clone()).unwrap_or_default();
            let (site, steps_before, memory) =
                (self.sites[it.site], self.step_at(it.clock), self.memory(&it.memory, seen, None));
            OutOfMemory { site, device: it.device, tried: it.tried, steps_before, memory }
        });

        let last = steps
            .last()
            .map(|step| step.memory.clone())
            .unwrap_or_else(|| self.memory(&Vec::new(), Snapshot::default(), None));
        let mut memory =
            at(format::Moment::End).map_or(last, |(look, seen)| self.memory(&look.memory, seen.clone(), None));
        let earlier = steps.iter().map(|step| &step.memory).chain(refusal.iter().map(|it| &it.memory)).chain(seen);
        for (device, other) in earlier.flat_map(|other| other.devices.iter().enumerate()) {
            let own = &mut memory.devices[device].peak;
            *own = std::cmp::max_by_key(other.peak, *own, Bands::total);
        }
        let failure = stored.failure.as_ref().map(|it| Failure {
            kind: it.kind.clone(),
            message: it.message.clone(),
            site: self.sites[it.site].known(),
            traceback: format!("{}: {}\n", it.kind, it.message),
        });
        let (stop, failure) = match (stored.stop, failure) {
            (format::Stop::Error, Some(failure)) => (Stop::Error(failure.clone()), Some(failure)),
            (format::Stop::Exit, Some(Failure { site, message, .. })) => {
                let status = message.parse().ok();
                let said = if status.is_some() { String::new() } else { message };
                (Stop::Exit { site: site.unwrap_or_default(), status: status.unwrap_or(1), said }, None)
            }
            (format::Stop::Finished, _) => (Stop::Finished, None),
            _ => (Stop::Limit, None),
        };
        let exit_code = if let Stop::Exit { status, .. } = stop { status } else { failure.is_some().into() };
        let outcome =
            Outcome { memory, failure, exit_code, dispatches: 0, estimated: Vec::new(), stand_ins: Vec::new() };
        Trace {
            steps,
            course,
            refusal,
            outcome: Some(outcome),
            stop,
            ledger: self.ledger(),
            used_cuda: !stored.gpus.is_empty(),
            effort: 1,
            ..Trace::default()
        }
    }
}
