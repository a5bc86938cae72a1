//! Explains what went wrong in a run: autograd's errors, running out of memory, and any other exception.

use super::blame::is_traceback;
use super::words::{composition, list, size};
use super::{Case, Cause, Evidence, is_beyond_us};
use crate::explain::outline::{How, Store, is_plain};
use crate::tensor::ledger::Fault;
use crate::trace::{Band, Failure, Finding, FindingKind, Holder, HolderKind, Moment, OutOfMemory, Remedy};

/// Errors that beginners meet: a part of PyTorch's message, what it means, and what to do.
const COMMON: [(&str, &str, &str); 7] = [
    (
        "does not require grad and does not have a grad_fn",
        "Backward needs a graph, and this tensor has none. It was computed under `torch.no_grad()` or from frozen \
         parameters, or the graph was cut on the way by `.detach()`, `.item()`, `argmax` or `torch.tensor(...)`.",
        "Call `backward()` on the loss itself, and detach only the copy that you log.",
    ),
    (
        "only for scalar outputs",
        "Backward starts from one number, and this tensor has several.",
        "Reduce it first, with `.mean()` or `.sum()`.",
    ),
    (
        "leaf Variable that requires grad",
        "Autograd can't record a change in place to a tensor that it computes gradients for.",
        "Update parameters under `torch.no_grad()`.",
    ),
    (
        "Can't call numpy() on Tensor that requires grad",
        "NumPy knows nothing of graphs, so PyTorch asks you to cut the graph first.",
        "Use `.detach().cpu().numpy()`.",
    ),
    (
        "device type tensor to numpy",
        "NumPy can't read GPU memory, so the tensor has to be copied to the host first.",
        "Use `.cpu().numpy()`.",
    ),
    (
        "Expected all tensors to be on the same device",
        "An operation needs all of its tensors on one device. `tensor.to(device)` returns a copy, and moves nothing in place.",
        "Move the model and each batch to the same device, as in `x = x.to(device)`.",
    ),
    (
        "cannot be converted to Scalar",
        "`.item()` gives one Python number, so it needs a tensor with one element.",
        "Use `.detach()` or `.tolist()`, or reduce the tensor first.",
    ),
];

fn case(kind: FindingKind, cause: Cause, line: u32, holder: &str, [message, why, advice]: [String; 3]) -> Case {
    let (holder, remedy) = (holder.to_owned(), Remedy::Unproven(advice));
    let finding = Finding { kind, line, holder, bytes: 0, message, why, path: None, moment: Moment::End, remedy };
    Case { finding, cause, identity: "error".to_owned(), needs_proof: false }
}

impl Evidence<'_> {
    fn fault(&self, fault: &Fault) -> Case {
        let outline = self.outline;
        let Fault { line, made_on, spoiled_on, node, .. } = fault;
        let carried = outline
            .carried_into(fault)
            .first()
            .map(|&index| &outline.stores[index])
            .filter(|_| fault.from_earlier_step);
        let has_graph = |store: &Store| self.record.toggles.iter().any(|toggle| outline.covers(store.at, toggle.line));
        let list = outline.never_emptied(fault).into_iter().find(|(store, _)| has_graph(store));
        let (at_fault, holder, texts) = if let Some((store, name)) = list {
            let filled_on = outline.line(store.at);
            let message =
                format!("Backward fails on line {line}, because `{name}` still has tensors from an earlier step.");
            let why = format!(
                "Line {filled_on} adds to `{name}`, and nothing empties it, so backward walks into graphs that an earlier step \
                 has used up. `retain_graph=True` is no cure: it keeps every step's graph."
            );
            (filled_on, name, [message, why, format!("Call `{name}.clear()` after each update.")])
        } else if let Some(store) = carried {
            let (name, carried_on) = (outline.holder(store), outline.line(store.at));
            let message =
                format!("Backward fails on line {line}, because `{name}` ties each step's graph to the one before.");
            let why = format!(
                "Line {carried_on} carries `{name}` into the next step with its graph, so backward walks on into the last step. \
                 Line {spoiled_on} has {} what that step saved. `retain_graph=True` is no cure: it keeps every step's graph.",
                if fault.overwritten { "changed" } else { "freed" }
            );
            (carried_on, name, [message, why, format!("Cut the graph between steps with `{name}.detach()`.")])
        } else if let Some(optimizer) = outline.update_on(*spoiled_on).filter(|_| fault.overwritten) {
            let message = format!(
                "Backward fails on line {line}, because `{optimizer}.step()` on line {spoiled_on} has changed weights that it needs."
            );
            let why = format!(
                "Line {made_on} saved those weights for {node}. An optimizer updates them in place, so a graph that was made \
                 before the update can't be walked after it."
            );
            let advice = format!(
                "Run the forward pass of line {made_on} again after the update, or step after both backward passes."
            );
            (*spoiled_on, optimizer, [message, why, advice])
        } else if fault.overwritten {
            let store =
                outline.stores.iter().find(|store| outline.covers(store.at, *spoiled_on) && outline.piles_up(store));
            let message = format!(
                "Backward fails on line {line}, because line {spoiled_on} changes in place a tensor that it needs."
            );
            let why = format!(
                "Line {made_on} saved that tensor for {node}. Saving keeps the tensor itself, and not a copy, so after the \
                 change the gradient would be wrong."
            );
            let advice = "Make a new tensor, as in `x = x + y`, or make the change after backward.".to_owned();
            (*spoiled_on, store.map_or(node.as_str(), |store| outline.holder(store)), [message, why, advice])
        } else {
            let shared = outline.shared_between(fault).first().map(|(_, name)| outline.text(*name));
            let made = outline
                .stores
                .iter()
                .find(|store| store.how != How::Iterates && outline.covers(store.at, *made_on))
                .map(|store| outline.holder(store));
            let once = outline.made_once(fault);
            let name = once.map(|store| outline.holder(store)).or(shared).or(made).unwrap_or(node);
            let (first, advice) = if line == spoiled_on {
                (
                    "an earlier step's backward".to_owned(),
                    format!("Compute `{name}` anew in each step, or detach it if it is not being trained."),
                )
            } else {
                let advice = format!(
                    "Detach `{name}` for the loss that should not train it, or sum the losses and call `backward()` once."
                );
                (format!("the backward on line {spoiled_on}"), advice)
            };
            let message =
                format!("Backward fails on line {line}, because {first} has already freed the graph behind `{name}`.");
            let why = format!(
                "Backward frees the tensors that a graph saved as it goes, so each part of a graph can be walked once. Both \
                 passes reach {node}, which line {made_on} made."
            );
            (
                if line == spoiled_on { once.map_or(*made_on, |it| outline.line(it.at)) } else { *spoiled_on },
                name,
                [message, why, advice],
            )
        };
        case(FindingKind::Error, Cause::Fault(fault.clone()), at_fault, holder, texts)
    }

    /// What a leak's holder had on the GPUs when an allocation failed.
    fn held_when_full(&self, leak: &Case) -> u64 {
        let (Some(seen), Cause::Pile(pile)) = (self.at(Moment::OutOfMemory), &leak.cause) else { return 0 };
        let is_it = |holder: &&Holder| {
            let piled = holder.paths.iter().find(|path| path.steps >= 2);
            piled.is_some_and(|path| {
                let blame = self.blame(holder, path, seen, pile.loop_line);
                blame.identity == leak.identity
                    || blame.holder == leak.finding.holder
                    || pile.shared_with.contains(&blame.identity)
            })
        };
        seen.holders.iter().filter(is_it).map(|holder| holder.cost.device_bytes).sum()
    }

    /// `leak` is the one that held the most by then.
    fn out_of_memory(&self, refusal: &OutOfMemory, leak: Option<&Case>) -> Case {
        let OutOfMemory { line, device, tried, .. } = *refusal;
        let (outline, memory) = (self.outline, &refusal.memory.devices[usize::from(device)]);
        let used = memory.bands.total();
        let (cached, busy) = (
            memory.reserved - used,
            self.settings.busy_mib.get(usize::from(device)).map_or(0, |&mib| u64::from(mib) << 20),
        );
        let seen = self.at(Moment::OutOfMemory);
        let largest = seen
            .and_then(|seen| seen.holders.iter().find(|it| it.kind != HolderKind::Library && it.cost.device_bytes > 0));
        let mut holder = largest.map_or("", |holder| &holder.label);
        let gpu =
            if refusal.memory.devices.len() > 1 { format!("memory on cuda:{device}") } else { "GPU memory".to_owned() };
        let opening = format!("Line {line} runs out of {gpu} when it asks for {}", size(tried));
        let parts: Vec<String> = composition(&memory.bands)
            .iter()
            .take(3)
            .map(|(name, bytes)| format!("{name} ({})", size(*bytes)))
            .collect();
        let loads = outline.at_line(line).is_some_and(|at| outline.calls(at..at + 1, "load").next().is_some());
        let is_handled = |holder: &&Holder| {
            holder.kind == HolderKind::Running
                && holder.paths.first().is_some_and(|path| path.hops.iter().any(is_traceback))
        };
        let failed_attempt = largest.filter(is_handled).map(|holder| {
            holder
                .paths
                .iter()
                .filter(|path| path.hops.iter().any(is_traceback))
                .map(|path| path.cost.device_bytes)
                .sum()
        });
        let others = format!("other processes hold {} of this GPU", size(busy));
        let fragmented = used + tried <= memory.limit && cached >= tried.min(20 << 20);

        // A leak is to blame if it has taken a good part of the memory, and more than is lying free in pieces.
        let leak = leak.filter(|leak| self.held_when_full(leak) > (used / 10).max(if fragmented { cached } else { 0 }));
        let (kind, message, why, advice) = if let Some(leak) = leak {
            holder = &leak.finding.holder;
            let why = format!(
                "The line that fails is only the first to find no room. The cause is on line {}.",
                leak.finding.line
            );
            (FindingKind::Error, format!("{opening}, because `{holder}` has filled it."), why, "Fix the leak.")
        } else if let Some(bytes) = failed_attempt {
            holder = "the exception";
            let why = "An exception holds the frames of the attempt that failed, with their tensors, until its `except` block \
                       ends. `empty_cache()` can't free them.";
            let message =
                format!("{opening}, because the exception that is being handled still holds {}.", size(bytes));
            (
                FindingKind::Error,
                message,
                why.to_owned(),
                "Only set a flag in the `except` block, and try again after it.",
            )
        } else if loads {
            holder = "torch.load";
            let there = if busy > used {
                others
            } else {
                format!("{} of {} is in use already", size(used), size(memory.limit))
            };
            let why = "A checkpoint remembers each tensor's device, and `torch.load` puts it back there, whichever GPU the model \
                       is on now. That makes a second copy beside the model's own, on a GPU that may be busy.";
            let message =
                format!("{opening}: `torch.load` puts the checkpoint on the GPU that it was saved from, and {there}.");
            (FindingKind::Error, message, why.to_owned(), "Load with `map_location=\"cpu\"`.")
        } else if busy > used + tried {
            holder = "other processes";
            let why = "The memory is not this script's. A run that was suspended with Ctrl+Z, or a notebook that is still open, \
                       keeps all that it had until its process ends.";
            let message = format!("{opening}: {others}, and this script only {}.", size(used));
            (
                FindingKind::Error,
                message,
                why.to_owned(),
                "Find the other process with `nvidia-smi` and end it, or use another GPU.",
            )
        } else if fragmented {
            holder = "the allocator's cache";
            let why = "A tensor needs one unbroken block, and PyTorch can hand a segment back to CUDA only when all of it is free. \
                       A small tensor that lives on in a large segment pins the rest.";
            let message = format!(
                "{opening}, though tensors use only {} of {}: {} is free, but in pieces.",
                size(used),
                size(memory.limit),
                size(cached)
            );
            (
                FindingKind::Fragmentation,
                message,
                why.to_owned(),
                "Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.",
            )
        } else {
            let estimate = if self.record.facts.estimated.is_empty() { "" } else { "an estimated " };
            let mostly = if parts.is_empty() { String::new() } else { format!(", mostly for {}", list(&parts)) };
            let message = format!("{opening}, with {estimate}{} of {} in use{mostly}.", size(used), size(memory.limit));
            let computes = outline.at_line(line).is_some_and(|at| {
                outline.places[at]
                    .exprs
                    .iter()
                    .any(|expr| expr.as_bin_op_expr().is_some_and(|it| !is_plain(&it.left) && !is_plain(&it.right)))
            });
            let broadcast = if computes && tried > used.saturating_mul(100) {
                " This one request dwarfs all else, so check the shapes on its line: `[N, 1]` and `[N]` broadcast to `[N, N]`."
            } else {
                ""
            };
            let busy = if busy > 0 { format!(" Also, {others}.") } else { String::new() };
            let why = format!(
                "No leak was seen: the peak is simply too high. Activations grow with the batch size; parameters, gradients and \
                 optimizer state do not.{busy}{broadcast}"
            );
            let of_model: u64 =
                [Band::Parameters, Band::Gradients, Band::OptimizerState].map(|band| memory.bands[band]).iter().sum();
            let advice = if of_model * 5 > (used + tried) * 4 {
                "The model and its training state take most of it: try a smaller model, fewer trained layers, or SGD."
            } else {
                "Try a smaller batch or model, mixed precision, or activation checkpointing."
            };
            (FindingKind::Peak, message, why, advice)
        };
        let caught = self.record.failure().is_none_or(|failure| !failure.kind.ends_with("OutOfMemoryError"));
        let message = if caught { format!("{message} The script catches the error, and goes on.") } else { message };
        let cause = Cause::OutOfMemory { fragmented: kind == FindingKind::Fragmentation };
        let mut case = case(kind, cause, line, holder, [message, why, advice.to_owned()]);
        (case.finding.bytes, case.finding.moment) = (tried, Moment::OutOfMemory);
        case.finding.path = largest.and_then(|holder| holder.paths.first()).map(|path| path.text.clone());
        case
    }
}

fn exception(failure: &Failure) -> Case {
    let line = failure.line.unwrap_or(0);
    let (_, why, advice) = COMMON.into_iter().find(|(part, ..)| failure.message.contains(part)).unwrap_or((
        "",
        "The script stops there, so what it would do with memory afterwards is not known.",
        "Fix the error, and run it again.",
    ));
    let place = if line > 0 { format!("on line {line}") } else { "early".to_owned() };
    let message = format!(
        "The script stops {place} with {}: {}",
        failure.kind,
        failure.message.lines().next().unwrap_or_default()
    );
    case(FindingKind::Error, Cause::Exception, line, "", [message, why.to_owned(), advice.to_owned()])
}

pub fn find(evidence: &Evidence, leaks: &[Case]) -> Vec<Case> {
    let record = evidence.record;
    if record.facts.provisional.is_some() {
        return Vec::new();
    }
    let fault = record.facts.ledger.fault.as_ref();
    let refusal = record.refusal.as_ref().map(|refusal| {
        let on_device = leaks.iter().filter(|leak| leak.finding.kind == FindingKind::DeviceGrowth);
        evidence.out_of_memory(refusal, on_device.max_by_key(|leak| evidence.held_when_full(leak)))
    });
    let is_explained = |failure: &Failure| {
        (failure.kind.ends_with("OutOfMemoryError") && refusal.is_some())
            || fault.is_some_and(|it| failure.line == Some(it.line))
    };
    let other = record.failure().filter(|failure| !is_explained(failure) && !is_beyond_us(failure)).map(exception);
    fault.map(|fault| evidence.fault(fault)).into_iter().chain(refusal).chain(other).collect()
}
