//! What to say about memory that piles up.

use ruff_text_size::Ranged;

use super::growth::Leak;
use super::{Evidence, Pile, Piled};
use crate::explain::outline::{called, key};
use crate::trace::{Band, Bands, OutOfMemory};

pub const LATE_BACKWARD: &str = "Summing losses keeps the activations of every batch at once, so it needs as much memory as one \
    large batch. Gradients add up by themselves: a backward for each batch gives the same sum, and frees its graph at once.";

pub const OLD_MODELS: &str = "Backward has freed the activations, but a graph also holds the parameters that it leads to, and \
    they hold their gradients. So one kept loss keeps its whole model on the GPU, after the script has made a new one.";

/// A size to three figures or so.
pub fn size(bytes: u64) -> String {
    let Some((shift, unit)) = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0)
    else {
        return format!("{bytes} bytes");
    };
    let scaled = bytes as f64 / f64::from(1u32 << shift);
    format!("{scaled:.*} {unit}", usize::from(scaled < 100.0))
}

/// A count with commas between its thousands.
pub fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

/// Rounds down to three significant digits, as befits a projection.
fn roughly(number: u64) -> String {
    let unit = 10u64.pow(number.max(1).ilog10().saturating_sub(2));
    count(number / unit * unit)
}

fn ordinal(number: u64) -> String {
    let ending = match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    count(number) + ending
}

pub fn list(parts: &[String]) -> String {
    match parts {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

/// What memory is for, largest first, without the empty bands.
pub fn composition(bands: &Bands) -> Vec<(&'static str, u64)> {
    let name = |band| match band {
        Band::Workspace => "library workspaces",
        Band::Parameters => "parameters",
        Band::Gradients => "gradients",
        Band::OptimizerState => "optimizer state",
        Band::Other => "data, outputs and temporaries",
        Band::Graph => "tensors saved for backward",
        Band::RetainedGraphs => "graphs from earlier steps",
        Band::RetainedTensors => "tensors from earlier steps",
    };
    let mut parts: Vec<_> = Band::ALL.iter().map(|&band| (name(band), bands[band])).filter(|part| part.1 > 0).collect();
    parts.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    parts
}

pub fn advice(what: Piled) -> &'static str {
    match what {
        Piled::Graphs | Piled::Nodes => {
            "Keep the value without its graph: `.item()` for a number, `.detach()` for a tensor. If no backward follows, \
             compute it under `torch.no_grad()`."
        }
        Piled::Tensors => {
            "Keep only what you need, such as a running sum, or move each tensor off the GPU with `.cpu()`."
        }
        Piled::Views => "Keep a copy of the small part: `.item()` for a number, `.clone()` for a tensor.",
        Piled::Exceptions => "Keep the message, `str(error)`, and not the exception.",
        Piled::Cycle => "Break the cycle by setting one of its references to `None`, or make that a `weakref`.",
        Piled::GraphCycle => {
            "Use `torch.autograd.grad` in place of `backward(create_graph=True)`. In a hook, capture `tensor.detach()` \
             and not the tensor that the hook is on."
        }
    }
}

impl Evidence<'_> {
    pub(super) fn growth_message(&self, leak: &Leak) -> String {
        let (series, holder) = (leak.series, &leak.blame.holder);
        let (unit, period) = (series.unit(), series.period());
        let is_regular = leak.true_rhythm.is_some() || period % series.gains() == 0;
        let every = match leak.rhythm() {
            _ if !is_regular => format!("an occasional {unit}"),
            1 => format!("every {unit}"),
            rhythm => format!("every {} {unit}", ordinal(rhythm)),
        };
        let each = if unit == "epoch" { "an epoch" } else { "a step" };
        let subject = if holder.contains(' ') && leak.blame.stores.is_empty() {
            format!("The expression on line {}", leak.blame.line)
        } else {
            format!("`{holder}`")
        };
        let cause = match leak.what {
            _ if leak.keeps_parameters() => {
                format!("{subject} keeps {every}'s graph, and through it that {unit}'s model")
            }
            Piled::Graphs => format!("{subject} keeps {every}'s graph, with the tensors saved for backward"),
            Piled::Nodes => format!("{subject} keeps {every}'s emptied graph"),
            Piled::Tensors => format!("{subject} keeps tensors from {every}"),
            Piled::Views => {
                format!("{subject} keeps small tensors from {every}, and each holds on to a large storage")
            }
            Piled::Exceptions => {
                format!("{subject} keeps exceptions, and with each the tensors of the step that failed")
            }
            Piled::Cycle | Piled::GraphCycle if holder.contains(' ') => {
                format!("Tensors from {every} are left behind in {holder}")
            }
            Piled::Cycle => format!("Tensors from {every} are left behind in a reference cycle through `{holder}`"),
            Piled::GraphCycle => {
                format!("The graph of {every} is left behind, tied to itself through `{holder}`")
            }
        };
        let cause = match &series.focus {
            Some(focus) if !focus.is_early => format!("{cause}, from {unit} {} on", count(series.numbers()[0])),
            _ => cause,
        };
        let rate = leak.gained_bytes().div_ceil(period);
        if leak.on_device() {
            return format!("{cause}. GPU memory grows by {} {each}{}.", size(rate), self.projection(leak, rate, unit));
        }
        let rate = size(rate);
        let nodes = leak.gain.nodes.div_ceil(period);
        let nodes = if nodes > 0 {
            format!(" ({} graph node{}, at an approximate size)", count(nodes), if nodes == 1 { "" } else { "s" })
        } else {
            String::new()
        };
        let gpu = match leak.gain.device_bytes.div_ceil(period) {
            _ if !self.record.facts.used_cuda => "The script never uses the GPU".to_owned(),
            0 => "GPU memory does not grow".to_owned(),
            bytes => format!("The GPU gains only {}", size(bytes)),
        };
        format!("{cause}. {gpu}, but host memory grows by about {rate} {each}{nodes}.")
    }

    /// When the GPU is full, if the loop goes on and all that grows in it keeps growing.
    fn projection(&self, leak: &Leak, rate: u64, unit: &str) -> String {
        let label = self.settings.gpu.profile().label;
        let is_current = |refusal: &&OutOfMemory| refusal.steps_before <= leak.series.end() + 2 * leak.series.spacing();
        if let Some(refusal) = self.record.refusal.as_ref().filter(is_current) {
            return format!(", and this {label} GPU ran out after {} steps", count(refusal.steps_before.into()));
        }
        if leak.what == Piled::Cycle && self.outline.calls(self.outline.all(), "disable").next().is_none() {
            return ", until the garbage collector next runs".to_owned();
        }
        if let Some(bound) = self.bound(leak).filter(|bound| bound.fits) {
            return format!(", up to about {} at its `maxlen` of {}", size(bound.bytes), count(bound.maxlen));
        }
        let [first, _, last] = leak.series.samples().map(|index| &self.record.steps[index as usize]);
        let period = leak.series.period();
        let gains = last.memory.devices.iter().zip(&first.memory.devices);
        let gains = gains.map(|(now, then)| (now.bands.total().saturating_sub(then.bands.total()), now));
        let Some((gain, device)) = gains.max_by_key(|(gain, _)| *gain) else { return String::new() };
        let gain = if leak.true_rhythm.is_some() { 0 } else { gain };
        let left = device.limit.saturating_sub(device.peak.total()) / rate.max(gain / period).max(1);
        // What outlasts the runs of its loop is counted in the chart's steps, and not in those of the last run.
        let outlasts = unit == "step" && leak.path.first_step < leak.series.members[0].index;
        let done = if outlasts { last.index.into() } else { leak.series.numbers()[1] };
        let others = if gain / period > rate + rate / 10 { "with the other growth, " } else { "" };
        let estimate = match (self.record.shortenings.is_empty(), self.record.facts.estimated.is_empty()) {
            (true, true) => "",
            (true, false) => " (an estimate)",
            (false, _) => " (projected from a shortened run)",
        };
        let trim = leak.blame.stores.first().and_then(|&index| self.outline.trim(&self.outline.stores[index]));
        let unless = trim
            .map_or(String::new(), |at| format!(", unless the limit on line {} comes first", self.outline.line(at)));
        format!(
            ": {others}this {label} GPU would be full at about {unit} {}{estimate}{unless}",
            roughly(done + 1 + left)
        )
    }

    fn adds_hooks(&self, pile: &Pile, line: u32) -> bool {
        let place = self.outline.at_line(line).filter(|_| pile.what != Piled::GraphCycle).map_or(0..0, |at| at..at + 1);
        let store = pile.stores.first().map(|&index| self.outline.stores[index].target.range());
        // A store inside the call is the hook's own work.
        self.outline.exprs(place).any(|(_, expr)| {
            called(expr).is_some_and(|name| name.ends_with("_hook"))
                && store.is_none_or(|it| !expr.range().contains_range(it))
        })
    }

    pub(super) fn advice(&self, leak: &Leak, pile: &Pile) -> String {
        let is_unused = pile.stores.first().is_some_and(|&index| !self.outline.is_used(&self.outline.stores[index]));
        let advice = match pile.what {
            _ if self.adds_hooks(pile, leak.blame.line) => {
                "Register the hook once, or call `remove()` on the handle that registering returns."
            }
            Piled::Tensors if !leak.on_device() => {
                "Keep only what you need, such as a running sum or the newest items."
            }
            what => advice(what),
        };
        match pile.what {
            Piled::Tensors if is_unused => format!("Nothing reads what `{}` holds. {advice}", leak.blame.holder),
            _ => advice.to_owned(),
        }
    }

    /// The mechanism behind a pile.
    pub(super) fn reason(&self, pile: &Pile, line: u32, holder: &str) -> String {
        let outline = self.outline;
        let store = pile.stores.first().map(|&index| &outline.stores[index]);
        let values = || store.iter().flat_map(|store| &store.values);
        let is_function = |name| values().any(|value| called(value) == Some(name));

        match pile.what {
            _ if self.adds_hooks(pile, line) => format!(
                "Line {line} adds another hook in every step, and none is removed. Each keeps what it refers to."
            ),
            Piled::Graphs => self.graphs_reason(pile, line, holder),
            Piled::Nodes if store.is_some_and(|store| outline.is_carried(store) && outline.backward_calls(outline.scope(store.at)).next().is_none()) => format!(
                "Each step computes `{holder}` from the one before, and autograd records that, so their graphs form one chain. \
                 It has no large saved tensors, which is why the GPU is spared. The nodes themselves are in host memory."
            ),
            Piled::Nodes => format!(
                "Line {line} keeps a tensor that has a `grad_fn`, so the graph that made it stays alive. Backward has freed \
                 the activations that the graph saved, which is why the GPU is spared. The nodes themselves are in host \
                 memory, and stay for as long as `{holder}` does."
            ),
            Piled::Tensors if is_function("cycle") => {
                "`itertools.cycle` saves every item of its first lap, to give it again in later ones. These items are on \
                 the GPU, so the whole data set ends up there."
                    .to_owned()
            }
            Piled::Tensors => format!(
                "The memory is not in a graph: line {line} keeps the tensors themselves. `.detach()` does not help with \
                 that, because it shares the tensor's memory and leaves it where it is."
            ),
            Piled::Views => format!(
                "A tensor keeps its whole storage alive, however little of it it shows, and `.detach()` shares that storage. \
                 What line {line} keeps is a slice of a large tensor, or a loss such as `mse_loss`, whose one number sits \
                 in a buffer as large as its input."
            ),
            Piled::Exceptions => {
                "An exception holds its traceback, the traceback holds the frames of the functions that were running, and \
                 each frame holds its variables: here a batch, and a graph that backward never freed."
                    .to_owned()
            }
            Piled::Cycle if store.is_some_and(|store| outline.function_name(store.at) == Some("forward")) && holder.starts_with("ctx.") => {
                "An output holds its `grad_fn`, which is `ctx`, and `ctx` holds the output. Only Python's garbage collector \
                 frees such a cycle, and it does not know that the GPU is filling up. `save_for_backward` makes no cycle."
                    .to_owned()
            }
            Piled::Cycle => {
                "Objects that refer to each other, such as an inner function that calls itself, are not freed when the last \
                 variable lets go. They wait for Python's garbage collector, which does not know that the GPU is filling up."
                    .to_owned()
            }
            Piled::GraphCycle if holder.ends_with(".grad") => {
                "With `create_graph=True`, each `.grad` gets a graph, and that graph points back at the parameter that owns \
                 the `.grad`. The cycle is inside autograd, so not even `gc.collect()` frees it."
                    .to_owned()
            }
            Piled::GraphCycle => {
                "A tensor's hook belongs to its graph. If the hook refers to that tensor, each keeps the other alive. The \
                 cycle runs through autograd, so not even `gc.collect()` frees it."
                    .to_owned()
            }
        }
    }

    fn graphs_reason(&self, pile: &Pile, line: u32, holder: &str) -> String {
        let outline = self.outline;
        let opening = format!("Line {line} keeps a tensor that has a `grad_fn`, and so the whole graph that made it.");
        if !pile.trains {
            return format!(
                "{opening} Only backward frees the activations that a graph saves, and none runs on these graphs. \
                 `model.eval()` does not stop autograd from recording; `torch.no_grad()` does."
            );
        }
        let body = outline.at_line(pile.loop_line).map_or(0..0, |at| outline.within(at));
        let calls = outline.backward_calls(body).chain(outline.backward_calls(outline.all())).next();
        let keeps = ["retain_graph", "create_graph"].map(|it| outline.backward_with(it).next().map(|(at, _)| (it, at)));
        let is_state = pile.stores.first().is_some_and(|&index| outline.is_state(&outline.stores[index]));
        let chain = format!("Each step computes `{holder}` from the one before, so their graphs form one chain.");
        match (keeps.into_iter().flatten().next(), calls) {
            (Some((option, at)), _) => format!(
                "{} Backward would free what a graph saved, but `{option}=True` on line {} tells it not to.",
                if is_state { &chain } else { &opening },
                outline.line(at)
            ),
            _ if is_state => format!(
                "{chain} Autograd records the update on line {line} like any other arithmetic, and no backward goes through \
                 that part to free what it saved."
            ),
            _ if pile.stores.first().is_some_and(|&it| outline.models_in(outline.stores[it].at).next().is_some()) => {
                format!(
                    "{opening} Only backward frees the activations that a graph saves, and none runs on what this line computes. \
                 If it needs no gradient, compute it under `torch.no_grad()`."
                )
            }
            (None, Some((at, call))) => {
                let receiver = call.func.as_attribute_expr().filter(|it| it.attr.as_str() == "backward");
                let loss = receiver.map(|it| &*it.value).filter(|it| it.is_name_expr()).and_then(key);
                let loss = loss.map_or("the loss".to_owned(), |name| format!("`{name}`"));
                format!(
                    "{opening} Backward frees saved tensors only on the branch that it walks. On line {} it freed the branch \
                     that leads to {loss}, and never visited the one that `{holder}` keeps, such as a metric's. That is why \
                     summing {loss} in the same way would not leak GPU memory, only emptied nodes on the host.",
                    outline.line(at)
                )
            }
            (None, None) => format!(
                "{opening} Backward frees saved tensors only on the branch that it walks, and never visited this one."
            ),
        }
    }
}
