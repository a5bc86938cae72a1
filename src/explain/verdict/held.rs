//! Suspects memory that does not grow, but may be held needlessly. Most suspicions count only once an edit bears them out.

use super::words::{self, size};
use super::{Case, Cause, Evidence, Pile, Piled, blame};
use crate::explain::outline::{At, How, Store, called, key, root};
use crate::explain::record::{Record, allocated};
use crate::trace::{Band, Finding, FindingKind, Holder, HolderKind, Inspection, Moment, Name, Path, Remedy, StepKind};

/// Less than this is never worth a finding.
const LEAST_BYTES: u64 = 1 << 20;

impl Cause {
    /// The bytes that an edit must save for the memory to count as a notable share of the peak.
    pub fn notable(&self, record: &Record) -> u64 {
        // Nearly every loop keeps its last output a little too long, so that takes more than a dead copy does.
        let share = if matches!(self, Cause::Leftover { step: Some(_), .. }) { 10 } else { 6 };
        LEAST_BYTES.max(record.own_peak() / share)
    }
}

/// The moments at which to look.
pub fn moments(record: &Record) -> Vec<Moment> {
    if record.refusal.is_some() {
        return vec![Moment::OutOfMemory];
    }
    if record.own_peak() < LEAST_BYTES || record.failure().is_some() {
        return Vec::new();
    }
    let fullest = record.steps.iter().max_by_key(|step| allocated(&step.memory).total());
    let steps = fullest.into_iter().chain(record.last_training_step()).map(|step| Moment::Step(step.index));
    [Moment::Peak].into_iter().chain(steps).collect()
}

pub fn bytes_in(holder: &Holder, bands: &[Band]) -> u64 {
    let paths = holder.paths.iter().filter(|path| path.band.is_some_and(|band| bands.contains(&band)));
    paths.map(|path| path.cost.device_bytes).sum()
}

/// One holder at one moment.
pub struct Sighting<'a> {
    pub holder: &'a Holder,
    pub seen: &'a Inspection,
    /// The kind and the loop of the step under way, if the moment is in one.
    pub step: Option<(StepKind, u32)>,
}

impl Sighting<'_> {
    pub fn case(&self, cause: Cause, line: u32, name: &str, bytes: u64, [message, why, advice]: [String; 3]) -> Case {
        let finding = Finding {
            kind: FindingKind::Held,
            line,
            holder: name.to_owned(),
            bytes,
            message,
            why,
            path: self.holder.paths.first().map(|path| path.text.clone()),
            moment: self.seen.moment,
            remedy: Remedy::Unproven(advice),
        };
        Case { finding, cause, identity: format!("{name} on line {line}"), needs_proof: true }
    }
}

impl Evidence<'_> {
    pub(super) fn share(&self, bytes: u64) -> String {
        let peak = self.record.peak().total().max(bytes).max(1);
        let estimated = if self.record.facts.estimated.is_empty() { "" } else { "estimated " };
        format!("{} ({}% of the {estimated}peak)", size(bytes), bytes * 100 / peak)
    }

    /// The last store that binds a variable to something that may be a tensor.
    pub(super) fn binding(&self, name: &Name, path: Option<&Path>) -> Option<(usize, &Store<'_>)> {
        let outline = self.outline;
        let found = outline.stores.iter().enumerate().filter(|(_, store)| {
            store.target.is_name_expr()
                && key(store.target) == Some(&name.name)
                && outline.function_name(store.at) == name.function.as_deref()
                && !matches!(store.how, How::Adds | How::Iterates)
        });
        let made_it = |store: &Store| path.is_some_and(|path| outline.covers(store.at, path.line));
        found.max_by_key(|(_, store)| (made_it(store), !outline.stored(store).is_empty()))
    }

    /// Whether the script is past the last mention of a variable when it reaches a line.
    fn is_dead_at(&self, store: &Store, line: u32) -> bool {
        let outline = self.outline;
        let (scope, name) = (outline.scope(store.at), outline.text(store.target));
        let function = outline.places[store.at].function;
        let own = |at: &At| outline.places[*at].function == function;
        let last = outline.mentions(scope.clone(), name).map(|(at, _)| at).rfind(own).unwrap_or(store.at);
        let after = outline.outwards(last).filter(|&at| outline.is_loop(at)).last().unwrap_or(last);
        let later = outline.places[after].end..scope.end;
        match outline.at_line(line).filter(own) {
            Some(at) => later.contains(&at),
            None => outline.exprs(later).any(|(at, expr)| own(&at) && outline.callee(expr).is_some()),
        }
    }

    fn leftover(&self, sighting: &Sighting) -> Option<Case> {
        let (outline, holder) = (self.outline, sighting.holder);
        let bindings: Vec<_> =
            holder.names.iter().map(|name| self.binding(name, holder.paths.first())).collect::<Option<_>>()?;
        let (index, store) = bindings.iter().copied().max_by_key(|(_, store)| store.at)?;
        let (line, name, bytes) = (outline.line(store.at), outline.text(store.target), holder.cost.device_bytes);
        let trains = sighting.step.is_some_and(|(kind, _)| kind == StepKind::Training);
        let of_model = bytes_in(holder, &[Band::Parameters, Band::Gradients, Band::OptimizerState]) * 2 > bytes;
        let here = sighting.step.map_or(sighting.seen.line, |(_, loop_line)| loop_line);
        let others = bindings.iter().filter(|(other, _)| *other != index).map(|(other, _)| *other).collect();
        let share = self.share(bytes);
        if bindings.iter().all(|(_, store)| self.is_dead_at(store, here)) {
            // An optimizer that is still there while the trained model is tested is nobody's mistake.
            if of_model && !trains && sighting.seen.moment != Moment::OutOfMemory {
                return None;
            }
            let is_loaded = store.values.iter().any(|value| called(value) == Some("load"));
            let (what, why) = if is_loaded {
                (
                    "a second copy of the checkpoint",
                    "`torch.load` puts each tensor on the GPU that it was saved from, unless `map_location` says otherwise, and `load_state_dict` copies from there. The loaded copy stays for as long as a variable holds it.",
                )
            } else if of_model {
                (
                    "the parameters or the training state of a finished model",
                    "An optimizer holds its model's parameters, their gradients and its own state. Deleting the model frees nothing while the optimizer lives, and `empty_cache()` only returns memory that is already free.",
                )
            } else {
                ("tensors", "Python frees a tensor when the last variable lets go of it, and not when it is last used.")
            };
            let message = format!("`{name}` still holds {what} on the GPU, {share}, after its last use.");
            let step =
                Some(sighting.seen.step.min(self.record.steps.len().saturating_sub(1) as u32)).filter(|_| trains);
            let cause = Cause::Leftover { store: index, others, step };
            return Some(sighting.case(
                cause,
                line,
                name,
                bytes,
                [message, why.to_owned(), format!("`del {name}` after its last use.")],
            ));
        }
        let at_peak = matches!(sighting.seen.moment, Moment::Peak | Moment::OutOfMemory);
        let in_loop = outline.loop_around(store.at).is_some() && !outline.piles_up(store);
        let is_forward = outline.function_name(store.at) == Some("forward");
        (at_peak && (in_loop || trains) && !is_forward && !of_model && bindings.len() == 1).then(|| {
            let message = format!("`{name}` holds {share} for longer than it is needed.");
            let when = if in_loop { "during backward, and while the next step computes its replacement" } else { "while the model trains" };
            let why = format!(
                "A variable keeps its tensor until it is assigned again. So `{name}` is still alive {when}, though nothing reads it by then."
            );
            let cause = Cause::Leftover { store: index, others: Vec::new(), step: None };
            sighting.case(cause, line, name, bytes, [message, why, format!("`del {name}` after its last use.")])
        })
    }

    /// Intermediate results that a method keeps on its object, and small views of large storages.
    fn kept_results(&self, sighting: &Sighting) -> Vec<Case> {
        let (outline, mut found) = (self.outline, Vec::<(usize, bool, u64)>::new());
        let is_result =
            |path: &&Path| !matches!(path.band, None | Some(Band::Parameters | Band::Gradients | Band::OptimizerState));
        for path in sighting.holder.paths.iter().filter(is_result) {
            let blame = self.blame(sighting.holder, path, sighting.seen, 0);
            let Some(&index) = blame.stores.first() else { continue };
            let store = &outline.stores[index];
            let in_method = outline.function_name(store.at).is_some_and(|name| name != "__init__");
            let on_object = in_method && root(store.target) != key(store.target) && root(store.target) != Some("ctx");
            let is_view = blame::is_view(path) && store.how != How::Iterates;
            match found.iter_mut().find(|(other, ..)| *other == index) {
                Some((.., bytes)) => *bytes += path.cost.device_bytes,
                None if is_view || (on_object && store.how == How::Assigns) => {
                    found.push((index, is_view, path.cost.device_bytes))
                }
                None => {}
            }
        }
        let cases = found.into_iter().map(|(index, is_view, bytes)| {
            let store = &outline.stores[index];
            let (line, name, share) = (outline.line(store.at), outline.holder(store), self.share(bytes));
            let (cause, texts) = if is_view {
                let pile = Pile { what: Piled::Views, ..Pile::default() };
                let message = format!("`{name}` shows a small part of a large tensor, and keeps all of it: {share}.");
                (Cause::View(index), [message, self.reason(&pile, line, name), words::advice(Piled::Views).to_owned()])
            } else {
                let message = format!("`{name}` keeps an intermediate result on the GPU after its method returns: {share}.");
                let why = "A local variable goes when its function returns. An attribute stays until it is assigned again, in \
                           every object that has one, so these results are all alive at once.";
                (Cause::Attribute(index), [message, why.to_owned(), "Use a local variable.".to_owned()])
            };
            sighting.case(cause, line, name, bytes, texts)
        });
        cases.collect()
    }

    fn late_backward(&self, sighting: &Sighting) -> Option<Case> {
        let outline = self.outline;
        let (index, store) = outline.stores.iter().enumerate().find(|(_, store)| {
            let is_holder = sighting.holder.names.iter().any(|name| Some(name.name.as_str()) == key(store.target));
            is_holder
                && outline.is_carried(store)
                && !outline.stored(store).is_empty()
                && outline
                    .backward_on(store.at, outline.text(store.target))
                    .is_some_and(|(at, _)| outline.places[at].parent != outline.places[store.at].parent)
        })?;
        let (name, bytes) = (outline.holder(store), sighting.holder.cost.device_bytes);
        let message = format!(
            "`{name}` keeps the graphs of several batches until one backward frees them all: {}.",
            self.share(bytes)
        );
        let why = words::LATE_BACKWARD;
        let texts = [message, why.to_owned(), "Call `backward()` on each batch's loss.".to_owned()];
        Some(sighting.case(Cause::LateBackward(index), outline.line(store.at), name, bytes, texts))
    }

    /// Memory from many steps that is let go now and then, or that has stopped growing.
    fn bounded_pile(&self, sighting: &Sighting) -> Option<Case> {
        let (holder, (kind, loop_line)) = (sighting.holder, sighting.step?);
        let paths: Vec<&Path> =
            holder.paths.iter().filter(|path| path.steps >= 3 && path.cost.device_bytes > 0).collect();
        let blame = self.blame(holder, paths.first()?, sighting.seen, loop_line);
        let what = blame::piled(holder, &paths);
        let mut values = blame.stores.iter().flat_map(|&index| &self.outline.stores[index].values);
        // A window of plain tensors, such as a replay buffer, is there on purpose.
        if matches!(what, Piled::Tensors | Piled::Nodes) && !values.any(|value| called(value) == Some("cycle")) {
            return None;
        }
        let pile =
            Pile { stores: blame.stores, what, loop_line, trains: kind == StepKind::Training, ..Pile::default() };
        let (bytes, name) = (holder.cost.device_bytes, &blame.holder);
        let (steps, share) = (words::count(paths[0].steps.into()), self.share(bytes));
        let message = match what {
            Piled::Cycle => format!(
                "The tensors of {steps} steps, {share}, wait for the garbage collector in a cycle through `{name}`."
            ),
            Piled::Graphs => format!("`{name}` holds the graphs of {steps} steps at once: {share}."),
            _ => format!("`{name}` holds the tensors of {steps} steps at once: {share}."),
        };
        let texts = [message, self.reason(&pile, blame.line, name), words::advice(what).to_owned()];
        let case = sighting.case(Cause::Pile(pile), blame.line, name, bytes, texts);
        Some(Case { needs_proof: !matches!(what, Piled::Cycle | Piled::GraphCycle), ..case })
    }

    /// The kind and the loop of the step that a moment is in.
    fn step_of(&self, seen: &Inspection) -> Option<(StepKind, u32)> {
        let (outline, steps) = (self.outline, &self.record.steps);
        let Some(step) = steps.get(seen.step as usize) else {
            // The step that was under way never ended, so only the text can say what it would have been.
            let at = outline
                .loop_around(outline.at_line(seen.line)?)
                .or(steps.last().and_then(|it| outline.at_line(it.loop_line)));
            let at = at.filter(|_| seen.moment == Moment::OutOfMemory)?;
            let trains = outline.backward_calls(outline.within(at)).next().is_some();
            return Some((if trains { StepKind::Training } else { StepKind::Forward }, outline.line(at)));
        };
        Some((step.kind, step.loop_line))
    }
}

/// `leaks` are the growth findings: what they hold is not suspected again.
pub fn find(evidence: &Evidence, leaks: &[Case]) -> Vec<Case> {
    let least = LEAST_BYTES.max(evidence.record.own_peak() / 10);
    let mut cases = Vec::new();
    for seen in moments(evidence.record).into_iter().filter_map(|moment| evidence.at(moment)) {
        let step = evidence.step_of(seen);
        let leaking = |holder: &Holder| {
            let is_leak = |path| {
                leaks
                    .iter()
                    .any(|leak| leak.identity == evidence.blame(holder, path, seen, step.map_or(0, |it| it.1)).identity)
            };
            holder.paths.first().is_some_and(is_leak)
        };
        let large = seen.holders.iter().filter(|it| it.cost.device_bytes >= least && it.kind != HolderKind::Library);
        for holder in large.filter(|holder| !leaking(holder)) {
            let sighting = Sighting { holder, seen, step };
            let piled = evidence.late_backward(&sighting).or_else(|| evidence.bounded_pile(&sighting));
            cases.extend(piled.into_iter().chain(evidence.kept_results(&sighting)).chain(evidence.leftover(&sighting)));
        }
        let explained = leaks.iter().any(|leak| matches!(&leak.cause, Cause::Pile(pile) if matches!(pile.what, Piled::Graphs | Piled::GraphCycle | Piled::Exceptions)));
        if !explained && !matches!(seen.moment, Moment::Step(_)) {
            // It goes first, because `no_grad` is the better cure for an output that keeps a graph.
            cases.splice(0..0, evidence.idle_graph(seen, step));
        }
    }
    let mut known = std::collections::HashSet::new();
    let is_notable =
        |case: &Case| evidence.record.refusal.is_some() || case.finding.bytes >= case.cause.notable(evidence.record);
    cases.retain(|case| is_notable(case) && known.insert((case.identity.clone(), std::mem::discriminant(&case.cause))));
    cases
}
