//! A node of the graph: what a script sees as a `grad_fn`.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::{Rc, Weak};

use super::variable::WeakVariable;
use super::{Hook, Saved, Variable};
use crate::tensor::ledger::{Fault, ModuleCall};
use crate::tensor::session::{self, Cohort};
use crate::tensor::{DType, Device, Result, Role, Tensor};
use crate::trace::{Band, Site};

/// A gradient for each input or output. `None` is one that is zero or not wanted.
pub type Grads = Vec<Option<Variable>>;

/// Gives the inputs' gradients. It captures only plain data: tensors are saved, where they can be seen and freed.
pub(super) type Derivative = Box<dyn Fn(&Backward) -> Result<Grads>>;

#[derive(Clone)]
pub struct Edge {
    pub node: Rc<Node>,
    pub output: usize,
}

/// What the gradient of an output must look like.
#[derive(Clone)]
pub struct Signature {
    pub shape: Vec<u64>,
    pub dtype: DType,
    pub device: Device,
}

impl From<&Tensor> for Signature {
    fn from(tensor: &Tensor) -> Signature {
        Signature { shape: tensor.shape.clone(), dtype: tensor.dtype(), device: tensor.device() }
    }
}

pub(super) enum Work {
    Derivative(Derivative),
    Accumulate(Variable),
    Custom(Hook),
}

#[derive(Default)]
pub(super) struct Hooks {
    /// On the gradient of one output.
    pub tensor: Vec<(usize, Hook)>,
    pub retained: Vec<(usize, WeakVariable)>,
    /// Before the node, on all that comes in.
    pub before: Vec<Hook>,
    /// After it, on what goes out followed by what came in.
    pub after: Vec<Hook>,
}

/// What a [`Witness`] is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// An op has finished its node, with all that it saves. A leaf's node comes unannounced.
    Made,
    /// Backward has run it and, unless the graph is retained, freed what it saved.
    Ran,
    Dropped,
}

/// Follows the nodes of a pass. It must not call Python, or drop a tensor's last owner.
pub trait Witness {
    fn sees(&self, deed: Deed, node: &Node);
}

pub struct Node {
    pub name: Cow<'static, str>,
    /// Rises with time; of the nodes that are ready, the highest runs first.
    pub sequence: u64,
    /// The code and the step that made it.
    pub site: Site,
    pub step: u32,
    pub call: Option<Rc<ModuleCall>>,
    /// Whether it leads to a parameter that an optimizer has.
    pub trains: bool,
    /// Backward runs it on the streams of its forward.
    pub(super) streams: session::Streams,
    /// The last backward pass that ran it.
    pub(super) walked_at: Cell<Option<Site>>,
    /// Where each input's gradient goes.
    pub edges: Vec<Option<Edge>>,
    pub outputs: Vec<Signature>,
    pub(super) saved: RefCell<Vec<Saved>>,
    pub(super) work: Option<Work>,
    pub(super) hooks: RefCell<Option<Box<Hooks>>>,
    census: Rc<Cell<u64>>,
    witness: Option<Rc<dyn Witness>>,
    _cohort: Option<Rc<Cohort>>,
}

impl Node {
    pub(super) fn new(
        name: Cow<'static, str>,
        edges: Vec<Option<Edge>>,
        outputs: Vec<Signature>,
        saved: Vec<Saved>,
        work: Work,
    ) -> Rc<Node> {
        let session = session::current();
        session.live_nodes.update(|count| count + 1);
        // A leaf's node serves the graphs of many steps, and runs as soon as it can.
        let leaf = matches!(work, Work::Accumulate(_));
        let trains = match &work {
            Work::Accumulate(leaf) => leaf.has_role(Role::Trained),
            _ => edges.iter().flatten().any(|edge| edge.node.trains),
        };
        let every = session::part::<EveryNode>();
        let node = Rc::new(Node {
            name,
            sequence: if leaf { u64::MAX } else { session.nodes_made.replace(session.nodes_made.get() + 1) },
            site: session.site(),
            step: session.steps(),
            call: session.innermost_call.borrow().clone(),
            trains,
            streams: session.streams(),
            walked_at: Cell::new(None),
            edges,
            outputs,
            saved: RefCell::new(saved),
            work: Some(work),
            hooks: RefCell::new(None),
            census: session.live_nodes.clone(),
            witness: every.witness.get().cloned(),
            _cohort: (!leaf).then(|| session.cohort()),
        });
        let mut nodes = every.nodes.borrow_mut();
        if nodes.len() as u64 > 2 * session.live_nodes.get() + 64 {
            nodes.retain(|node| node.strong_count() > 0);
        }
        nodes.push(Rc::downgrade(&node));
        node
    }

    /// Call it once the node has saved all that it will.
    pub(super) fn tell_journals(&self) {
        let session = session::current();
        if session.has_journals.get() {
            session.tell_scribes(|scribe| scribe.node_made(self.site));
            for saved in self.saved.borrow().iter() {
                saved.tensor().inspect(|tensor| tensor.storage.note_saver(&self.name, saved.name));
            }
        }
    }

    pub(super) fn accumulator(leaf: &Variable) -> Rc<Node> {
        Node::new(
            "AccumulateGrad".into(),
            Vec::new(),
            vec![(&leaf.tensor()).into()],
            Vec::new(),
            Work::Accumulate(leaf.clone()),
        )
    }

    /// The leaf, if this is its `AccumulateGrad`.
    pub fn leaf(&self) -> Option<&Variable> {
        if let Some(Work::Accumulate(leaf)) = &self.work { Some(leaf) } else { None }
    }

    /// The context of a custom function.
    pub fn custom(&self) -> Option<&Hook> {
        if let Some(Work::Custom(context)) = &self.work { Some(context) } else { None }
    }

    /// What it saved, freed or not. Call nothing foreign while holding this.
    pub fn saved(&self) -> Ref<'_, [Saved]> {
        Ref::map(self.saved.borrow(), Vec::as_slice)
    }

    pub fn unpack(self: &Rc<Self>, index: usize) -> Result<Variable> {
        let saved = self.saved.borrow()[index].clone();
        saved.unpack(self)
    }

    /// Notes that one of its saved tensors was freed, or else that this one was overwritten.
    pub(super) fn note_fault(&self, overwritten: Option<&Tensor>) {
        let session = session::current();
        let fault = Fault {
            overwritten: overwritten.is_some(),
            is_parameter: overwritten.is_some_and(|tensor| tensor.storage.band() == Band::Parameters),
            site: session.site(),
            made: self.site,
            spoiled: overwritten.map_or(self.walked_at.get().unwrap_or_default(), |it| it.storage.overwritten_at.get()),
            node: self.name.to_string(),
            from_earlier_step: self.step < session.steps(),
            ..Fault::default()
        };
        if session.in_backward.get() {
            session.ledger.borrow_mut().fault.get_or_insert(fault);
        }
    }

    pub(super) fn announce(&self, deed: Deed) {
        self.witness.iter().for_each(|witness| witness.sees(deed, self));
    }

    pub(super) fn release_saved(&self) {
        let held: Vec<_> = self.saved.borrow_mut().iter_mut().map(Saved::release).collect();
        drop(held);
    }

    /// Looks at each hook that it owns, without changing any count.
    pub fn each_hook(&self, look: impl FnMut(&Hook)) {
        if let Ok(hooks) = self.hooks.try_borrow()
            && let Some(hooks) = &*hooks
        {
            hooks.tensor.iter().map(|(_, hook)| hook).chain(&hooks.before).chain(&hooks.after).for_each(look);
        }
    }

    fn change_hooks(&self, change: impl FnOnce(&mut Hooks)) {
        change(self.hooks.borrow_mut().get_or_insert_default());
    }

    pub(super) fn add_tensor_hook(&self, output: usize, hook: Hook) {
        self.change_hooks(|hooks| hooks.tensor.push((output, hook)));
    }

    pub fn add_hook(&self, hook: Hook, after: bool) {
        self.change_hooks(|hooks| if after { hooks.after.push(hook) } else { hooks.before.push(hook) });
    }

    pub(super) fn retain(&self, output: usize, variable: WeakVariable) {
        self.change_hooks(|hooks| hooks.retained.push((output, variable)));
    }

    /// Tells whether that output's gradient was being retained.
    pub(super) fn stop_retaining(&self, output: usize) -> bool {
        let mut hooks = self.hooks.borrow_mut();
        hooks.as_mut().is_some_and(|hooks| hooks.retained.extract_if(.., |(index, _)| *index == output).count() > 0)
    }
}

/// The first witness that a pass is given follows each node that is made from then on.
pub fn call_witness(witness: Rc<dyn Witness>) {
    session::part::<EveryNode>().witness.get_or_init(|| witness);
}

/// Every node that is alive, reachable or not, oldest first.
pub fn live_nodes() -> Vec<Rc<Node>> {
    session::part::<EveryNode>().nodes.borrow().iter().filter_map(Weak::upgrade).collect()
}

/// Breaks every cycle through the graph. They are leaks in PyTorch too, but must not outlive the pass that models them.
pub(super) fn dismantle() {
    for node in session::part::<EveryNode>().nodes.take().iter().filter_map(Weak::upgrade) {
        node.release_saved();
        node.custom().inspect(|context| context.clear());
        let retained =
            node.hooks.take().into_iter().flat_map(|hooks| hooks.retained).filter_map(|(_, weak)| weak.upgrade());
        retained.chain(node.leaf().cloned()).for_each(|variable| variable.set_grad(None));
    }
}

#[derive(Default)]
struct EveryNode {
    /// The nodes of a pass, and some that have gone.
    nodes: RefCell<Vec<Weak<Node>>>,
    witness: OnceCell<Rc<dyn Witness>>,
}

thread_local! {
    /// While a node is being dropped, what the nodes under it owned waits here.
    static DOOMED: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// A graph may be a million nodes deep, so it is taken apart by a loop and not by recursion.
impl Drop for Node {
    fn drop(&mut self) {
        self.census.update(|count| count - 1);
        self.announce(Deed::Dropped);
        let owned = Box::new((std::mem::take(&mut self.edges), self.saved.take(), self.work.take(), self.hooks.take()));
        let outermost = DOOMED.try_with(|doomed| {
            let mut doomed = doomed.borrow_mut();
            let outermost = doomed.is_none();
            doomed.get_or_insert_default().push(owned);
            outermost
        });
        if outermost == Ok(true) {
            while let Some(owned) = DOOMED.with_borrow_mut(|doomed| doomed.as_mut()?.pop()) {
                drop(owned);
            }
            DOOMED.set(None);
        }
    }
}

/// What a formula has to work with.
pub struct Backward<'a> {
    pub(super) node: &'a Rc<Node>,
    /// The gradients of the outputs.
    pub grads: &'a [Option<Variable>],
    pub(super) needs: &'a [bool],
    /// What has been unpacked stays alive until the formula returns, and a hook unpacks it once.
    pub(super) unpacked: &'a [(&'static str, Variable)],
}

impl Backward<'_> {
    /// The gradient of the only output. A node that got none does not run.
    pub fn grad(&self) -> &Variable {
        self.grads[0].as_ref().expect("a node with one output runs only with a gradient")
    }

    pub fn optional(&self, name: &str) -> Option<&Variable> {
        self.unpacked.iter().find(|(saved, _)| *saved == name).map(|(_, variable)| variable)
    }

    pub fn saved(&self, name: &str) -> &Variable {
        self.optional(name).unwrap_or_else(|| panic!("{} did not save {name}", self.node.name))
    }

    pub fn all_saved(&self) -> impl Iterator<Item = (&'static str, &Variable)> {
        self.unpacked.iter().map(|(name, variable)| (*name, variable))
    }

    pub fn needs(&self, input: usize) -> bool {
        self.needs[input]
    }

    /// The gradient of an input, worked out only if it is wanted.
    pub fn when(&self, input: usize, formula: impl FnOnce() -> Result<Variable>) -> Result<Option<Variable>> {
        self.needs(input).then(formula).transpose()
    }
}
