//! The backward pass. The order in which it runs nodes and drops tensors is PyTorch's, and fixes the peak.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;

use super::node::{Signature, Work};

use super::{Backward, Deed, Edge, Grads, Hook, Node, Variable, fault, fingerprint, mode, ops};
use crate::tensor::{Result, ensure, fail, layout, ledger, session};
use crate::trace::Site;

#[derive(Clone, Copy)]
pub struct BackwardOptions {
    pub retain_graph: bool,
    pub create_graph: bool,
}

/// Adds the roots' gradients to the `.grad` of every leaf, or of `inputs` alone.
pub fn backward(roots: &[Variable], seeds: Grads, inputs: Option<&[Variable]>, options: BackwardOptions) -> Result<()> {
    inputs.into_iter().flatten().try_for_each(Variable::retain_grad)?;
    run(roots, seeds, inputs, true, options).map(drop)
}

/// Gives the roots' gradients with respect to `inputs`, and changes no `.grad`.
pub fn grad(roots: &[Variable], seeds: Grads, inputs: &[Variable], options: BackwardOptions) -> Result<Grads> {
    run(roots, seeds, Some(inputs), false, options)
}

fn run(
    roots: &[Variable],
    seeds: Grads,
    inputs: Option<&[Variable]>,
    accumulate: bool,
    options: BackwardOptions,
) -> Result<Grads> {
    ensure!(roots.len() == seeds.len(), Runtime, "got {} tensors and {} gradients", roots.len(), seeds.len());
    // The seeds live until the call returns.
    let seeds: Vec<_> = roots
        .iter()
        .zip(seeds)
        .enumerate()
        .map(|(index, (root, seed))| checked_seed(index, root, seed))
        .collect::<Result<_>>()?;
    let targets = inputs.map(|inputs| inputs.iter().map(target_edge).collect::<Result<Vec<_>>>()).transpose()?;
    let session = session::current();
    session.activity.borrow_mut().backward_passes += 1;
    if let [root] = roots {
        session.note_loss(&root.tensor(), true)?;
    }
    let mut pass = Pass::plan(seeds.iter().map(|(edge, _)| edge), targets.as_deref(), accumulate, options);
    let (thread, streams) = (session.in_backward.replace(true), session.streams());
    let outcome = mode::with_grad(options.create_graph, || pass.run(&seeds));
    session.in_backward.set(thread);
    session.set_streams(streams);
    session.activity.borrow_mut().nodes_run.append(&mut pass.ran);
    if outcome.is_err() {
        let is_used = |node: &Node| node.walked_at.get().is_some() && !pass.pending[&std::ptr::from_ref(node)].was_new;
        fault::find_crossings(seeds.iter().map(|(edge, _)| edge), is_used);
    }
    if !thread && !session.unaccounted.get() {
        let BackwardOptions { retain_graph, create_graph } = options;
        let (site, step, rewalks) = (pass.site, session.steps(), pass.rewalks);
        let now = ledger::Backward { site, retain_graph, create_graph, accumulates: accumulate, step, rewalks };
        let backwards = &mut session.ledger.borrow_mut().backwards;
        match backwards
            .iter_mut()
            .find(|known| **known == ledger::Backward { step: known.step, rewalks: known.rewalks, ..now })
        {
            Some(known) => (known.step, known.rewalks) = (step, known.rewalks || rewalks),
            None => backwards.push(now),
        }
    }
    outcome.map(|()| pass.captured)
}

fn checked_seed(index: usize, root: &Variable, seed: Option<Variable>) -> Result<(Edge, Variable)> {
    let Some(edge) = root.gradient_edge()? else {
        fail!(Runtime, "element {index} of tensors does not require grad and does not have a grad_fn")
    };
    let seed = match seed {
        Some(seed) => seed,
        None if root.dtype().is_complex() && root.numel() == 1 => {
            fail!(
                Runtime,
                "grad can be implicitly created only for real scalar outputs but got torch.{}",
                root.dtype().name()
            )
        }
        None if root.numel() == 1 => root.full_like(1)?,
        None => fail!(Runtime, "grad can be implicitly created only for scalar outputs"),
    };
    ensure!(
        seed.shape() == root.shape(),
        Runtime,
        "Mismatch in shape: grad_output[{index}] has a shape of torch.Size({:?}) and output[{index}] has a shape of torch.Size({:?}).",
        seed.shape(),
        root.shape()
    );
    Ok((edge, seed))
}

fn target_edge(input: &Variable) -> Result<Option<Edge>> {
    ensure!(input.requires_grad(), Runtime, "One of the differentiated Tensors does not require grad");
    input.gradient_edge()
}

/// A node's progress in one pass.
#[derive(Default)]
struct Pending {
    /// Consumers that have yet to run.
    waiting: u32,
    runs: bool,
    /// (output, position among the inputs asked for).
    captures: Vec<(usize, usize)>,
    incoming: Grads,
    fingerprint: u64,
    /// This pass is the first to run it.
    was_new: bool,
}

/// Rust's heap breaks ties as libstdc++'s does, which decides the order of leaves.
struct Ready(Rc<Node>);

impl Ord for Ready {
    fn cmp(&self, other: &Ready) -> Ordering {
        self.0.sequence.cmp(&other.0.sequence)
    }
}

impl PartialOrd for Ready {
    fn partial_cmp(&self, other: &Ready) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ready {
    fn eq(&self, other: &Ready) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ready {}

struct Pass {
    pending: HashMap<*const Node, Pending>,
    ready: BinaryHeap<Ready>,
    captured: Grads,
    retain_graph: bool,
    ran: Vec<(u64, u64)>,
    site: Site,
    step: u32,
    rewalks: bool,
}

impl Pass {
    fn plan<'a>(
        roots: impl Iterator<Item = &'a Edge>,
        targets: Option<&[Option<Edge>]>,
        accumulate: bool,
        options: BackwardOptions,
    ) -> Pass {
        let mut pending: HashMap<*const Node, Pending> = HashMap::new();
        let mut reached: Vec<&Node> = Vec::new();
        let mut unvisited: Vec<&Edge> = roots.collect();
        while let Some(Edge { node, .. }) = unvisited.pop() {
            let state = pending.entry(Rc::as_ptr(node)).or_default();
            state.waiting += 1;
            if state.waiting == 1 {
                state.runs = targets.is_none();
                reached.push(node);
                unvisited.extend(node.edges.iter().flatten());
            }
        }
        if let Some(targets) = targets {
            for (position, edge) in targets.iter().enumerate() {
                match edge.as_ref().and_then(|edge| Some((edge.output, pending.get_mut(&Rc::as_ptr(&edge.node))?))) {
                    Some((_, state)) if accumulate => state.runs = true,
                    Some((output, state)) => state.captures.push((output, position)),
                    None => {}
                }
            }
            // A node runs if it leads to a target. Parents are older than their consumers, and leaves have none.
            reached.sort_unstable_by_key(|node| node.sequence);
            for node in reached {
                if node.edges.iter().flatten().any(|edge| pending[&Rc::as_ptr(&edge.node)].is_wanted()) {
                    pending.entry(node).or_default().runs = true;
                }
            }
        }
        let captured = vec![None; targets.map_or(0, <[_]>::len)];
        let (ready, site, step) = (BinaryHeap::new(), session::current().site(), session::current().steps());
        Pass {
            pending,
            ready,
            captured,
            retain_graph: options.retain_graph,
            ran: Vec::new(),
            site,
            step,
            rewalks: false,
        }
    }

    fn run(&mut self, seeds: &[(Edge, Variable)]) -> Result<()> {
        for (index, (edge, seed)) in seeds.iter().enumerate() {
            self.carry(edge, 1);
            self.hand_over(edge, Some(conform(seed.clone(), edge, "GraphRoot", index)?))?;
        }
        while let Some(Ready(node)) = self.ready.pop() {
            let spent = Pending { was_new: node.walked_at.get().is_none(), ..Pending::default() };
            let state = self.pending.insert(Rc::as_ptr(&node), spent).unwrap_or_default();
            let session = session::current();
            session.set_streams(node.streams);
            session.tell_scribes(|it| it.enter_node(&node.name, node.site.known().filter(|_| node.leaf().is_none())));
            let (runs, outcome) = (state.runs, self.evaluate(&node, state));
            session.tell_scribes(|scribe| scribe.leave_node());
            outcome?;
            if runs {
                node.announce(Deed::Ran);
            }
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        node: &Rc<Node>,
        Pending { runs, captures, mut incoming, mut fingerprint, .. }: Pending,
    ) -> Result<()> {
        incoming.resize(node.outputs.len(), None);
        run_tensor_hooks(node, &mut incoming, &mut fingerprint)?;
        for (output, position) in captures {
            fingerprint::hand_out(fingerprint);
            self.captured[position] = incoming[output].clone();
        }
        if !runs {
            return Ok(());
        }
        let hooks = node.hooks.borrow().as_ref().map(|hooks| (hooks.before.clone(), hooks.after.clone()));
        let (before, after) = hooks.unwrap_or_default();
        for hook in before {
            incoming = replaced(&hook, incoming.clone(), incoming.len(), &mut fingerprint)?;
        }
        let seen_by_hooks = if after.is_empty() { Vec::new() } else { incoming.clone() };
        let mut outgoing = self.apply(node, &mut incoming, fingerprint)?;
        for (index, (grad, edge)) in outgoing.iter_mut().zip(&node.edges).enumerate() {
            *grad = grad
                .take()
                .zip(edge.as_ref())
                .map(|(grad, edge)| conform(grad, edge, &node.name, index))
                .transpose()?;
        }
        for hook in after {
            outgoing = replaced(
                &hook,
                outgoing.into_iter().chain(seen_by_hooks.clone()).collect(),
                node.edges.len(),
                &mut fingerprint,
            )?;
        }
        drop((incoming, seen_by_hooks));
        for (input, edge) in node.edges.iter().enumerate().filter_map(|(input, edge)| Some((input, edge.as_ref()?))) {
            self.carry(edge, fingerprint::multiply(fingerprint, fingerprint::factor(node, input)));
        }
        self.rewalks |=
            node.walked_at.replace(Some(self.site)).is_some() && node.step < self.step && node.leaf().is_none();
        if !self.retain_graph {
            node.release_saved();
        }
        // A gradient that was added to an earlier one is freed only after the last has been handed over.
        let added =
            node.edges.iter().zip(outgoing).filter_map(|(edge, grad)| Some(self.hand_over(edge.as_ref()?, grad)));
        added.collect::<Result<Grads>>().map(drop)
    }

    fn apply(&mut self, node: &Rc<Node>, incoming: &mut Grads, fingerprint: u64) -> Result<Grads> {
        match self.ran.last_mut() {
            _ if node.leaf().is_some() => {}
            Some((first, _)) if *first == node.sequence + 1 => *first = node.sequence,
            _ => self.ran.push((node.sequence, node.sequence)),
        }
        match node.work.as_ref().expect("a live node has work") {
            Work::Accumulate(leaf) => {
                incoming[0].take().map_or(Ok(()), |grad| accumulate(leaf, grad, fingerprint))?;
                Ok(Vec::new())
            }
            Work::Custom(backward) => {
                let mut grads = backward.call(incoming.clone())?;
                let (expected, got) = (node.edges.len(), grads.len());
                ensure!(
                    got >= expected && grads.drain(expected..).all(|extra| extra.is_none()),
                    Runtime,
                    "function {} returned an incorrect number of gradients (expected {expected}, got {got})",
                    node.name
                );
                Ok(grads)
            }
            Work::Derivative(_) if incoming.iter().all(Option::is_none) => Ok(vec![None; node.edges.len()]),
            Work::Derivative(formula) => {
                let wanted = |edge: &Edge| self.pending[&Rc::as_ptr(&edge.node)].is_wanted();
                let needs: Vec<bool> = node.edges.iter().map(|edge| edge.as_ref().is_some_and(wanted)).collect();
                let saved = node.saved().to_vec();
                let unpacked: Vec<_> =
                    saved.iter().map(|saved| Ok((saved.name, saved.unpack(node)?))).collect::<Result<_>>()?;
                let mut grads = formula(&Backward { node, grads: incoming, needs: &needs, unpacked: &unpacked })?;
                grads.resize(needs.len(), None);
                Ok(grads.into_iter().zip(needs).map(|(grad, needed)| grad.filter(|_| needed)).collect())
            }
        }
    }

    fn carry(&mut self, edge: &Edge, fingerprint: u64) {
        let state = self.pending.entry(Rc::as_ptr(&edge.node)).or_default();
        state.fingerprint = fingerprint::add(state.fingerprint, fingerprint::at_output(fingerprint, edge.output));
    }

    /// Puts a gradient in its node's buffer. Gives it back if it was added to one already there.
    fn hand_over(&mut self, edge: &Edge, grad: Option<Variable>) -> Result<Option<Variable>> {
        let state = self.pending.entry(Rc::as_ptr(&edge.node)).or_default();
        if !state.is_wanted() {
            return Ok(grad);
        }
        state.incoming.resize(edge.node.outputs.len(), None);
        let slot = &mut state.incoming[edge.output];
        let spent = match (slot.take(), grad) {
            (Some(stored), Some(grad)) => {
                let in_place = !mode::grad_enabled() && stored.is_sole_owner() && stored.tensor().is_dense();
                *slot = Some(ops::add(&stored, &grad, 1.into(), in_place)?);
                Some(grad)
            }
            (stored, grad) => {
                *slot = stored.or(grad);
                None
            }
        };
        state.waiting -= 1;
        if state.waiting == 0 {
            self.ready.push(Ready(edge.node.clone()));
        }
        Ok(spent)
    }
}

impl Pending {
    fn is_wanted(&self) -> bool {
        self.runs || !self.captures.is_empty()
    }
}

/// What a hook gives in place of the first `count` gradients.
fn replaced(hook: &Hook, grads: Grads, count: usize, fingerprint: &mut u64) -> Result<Grads> {
    let state =
        |grads: &Grads| Vec::from_iter(grads.iter().take(count).flatten().map(|it| (it.address(), it.version())));
    let (given, grads) = (state(&grads), hook.call(grads)?);
    if state(&grads) != given {
        *fingerprint = fingerprint::changed(*fingerprint);
    }
    ensure!(
        grads.len() == count,
        Runtime,
        "hook has returned an incorrect number of values (got {}, but expected {count})",
        grads.len()
    );
    Ok(grads)
}

fn run_tensor_hooks(node: &Node, incoming: &mut Grads, fingerprint: &mut u64) -> Result<()> {
    let of_leaf = node.leaf().map(|leaf| leaf.hooks(false).into_iter().map(|hook| (0, hook)).collect());
    let hooks: Option<Vec<_>> = of_leaf.or_else(|| Some(node.hooks.borrow().as_ref()?.tensor.clone()));
    for (output, hook) in hooks.into_iter().flatten() {
        if let Some(grad) = incoming[output].take() {
            let Signature { shape, dtype, device } = (&grad.tensor()).into();
            incoming[output] = replaced(&hook, vec![Some(grad)], 1, fingerprint)?.pop().flatten();
            let unchanged = incoming[output]
                .iter()
                .all(|new| new.shape() == shape && (new.dtype(), new.device()) == (dtype, device));
            ensure!(unchanged, Runtime, "hook has changed the size, type or device of value");
        }
    }
    let retained: Option<Vec<_>> = node
        .hooks
        .borrow()
        .as_ref()
        .map(|hooks| hooks.retained.iter().map(|(output, weak)| (*output, weak.upgrade())).collect());
    for (output, variable) in retained.into_iter().flatten() {
        if let (Some(variable), Some(grad)) = (variable, &incoming[output]) {
            variable.set_grad(Some(variable.grad().map_or_else(|| grad.copy_contiguous(), |old| old.add(grad))?));
        }
    }
    Ok(())
}

/// Sums a gradient over the dimensions that were broadcast, and casts it, to suit its input.
fn conform(mut grad: Variable, edge: &Edge, name: &str, index: usize) -> Result<Variable> {
    let Signature { shape, dtype, device } = &edge.node.outputs[edge.output];
    let invalid = format_args!("Function {name} returned an invalid gradient at index {index}");
    grad = grad.part_for(*dtype)?;
    if grad.tensor().shape != *shape {
        ensure!(
            layout::broadcasts_to(shape, &grad.shape()),
            Runtime,
            "{invalid} - got {:?} but expected shape compatible with {shape:?}",
            grad.shape()
        );
        grad = grad.sum_to_size(shape)?;
    }
    grad = grad.to_dtype(*dtype)?;
    ensure!(
        grad.device() == *device || shape.is_empty(),
        Runtime,
        "{invalid} - expected device {device} but got {}",
        grad.device()
    );
    grad.to(*dtype, *device)
}

/// `AccumulateGrad`. It takes the gradient itself if nothing else holds it and it is laid out like the leaf.
fn accumulate(leaf: &Variable, grad: Variable, fingerprint: u64) -> Result<()> {
    if !leaf.requires_grad() || !leaf.is_leaf() {
        return Ok(());
    }
    let (layout, given) = (leaf.tensor(), grad.tensor());
    let matches = |dim: usize| {
        if layout.shape[dim] == 1 { given.strides[dim] != 0 } else { given.strides[dim] == layout.strides[dim] }
    };
    ensure!(
        layout.shape == given.shape,
        Runtime,
        "a tensor changed from shape {:?} to {:?} between forward and backward",
        given.shape,
        layout.shape
    );
    let laid_out_alike = if layout.is_dense() { (0..layout.rank()).all(matches) } else { given.is_contiguous() };
    let earlier = leaf.grad().map_or(0, |old| old.tensor().storage.fingerprint.get().0);
    match leaf.grad() {
        Some(old) if mode::grad_enabled() => leaf.set_grad(Some(old.add(&grad)?)),
        Some(old) => drop(ops::add(&old, &grad, 1.into(), true)?),
        None if !mode::grad_enabled() && grad.is_only_handle() && laid_out_alike => leaf.set_grad(Some(grad.detach())),
        None => {
            let copy = if layout.is_dense() {
                layout.empty_like(given.dtype(), given.device())
            } else {
                given.new_empty(&given.shape)
            };
            leaf.set_grad(Some(ops::copy_into(&copy?.into(), &grad)?));
        }
    }
    drop((grad, given));
    fingerprint::deliver(leaf, earlier, fingerprint);
    leaf.hooks(true).iter().try_for_each(|hook| hook.call(vec![Some(leaf.clone())]).map(drop))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_leave_the_heap_in_the_order_of_libstdcxx() {
        #[derive(PartialEq, Eq)]
        struct Tied(usize);
        impl Ord for Tied {
            fn cmp(&self, _: &Tied) -> Ordering {
                Ordering::Equal
            }
        }
        impl PartialOrd for Tied {
            fn partial_cmp(&self, other: &Tied) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }
        for expected in [&[0, 1][..], &[0, 1, 2], &[0, 2, 1, 3], &[0, 2, 4, 1, 3]] {
            let mut heap = BinaryHeap::new();
            (0..expected.len()).for_each(|index| heap.push(Tied(index)));
            assert_eq!(std::iter::from_fn(|| heap.pop().map(|tied| tied.0)).collect::<Vec<_>>(), expected);
        }
    }
}
