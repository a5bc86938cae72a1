//! Who holds memory, as the walk of the heap tells it.

use memgrad::explain::{Arithmetic, Run};
use memgrad::python::Script;
use memgrad::trace::{Band, Held, Holder, HolderKind, Inspection, Moment, Settings};

const MIB: u64 = 1 << 20;
const PRELUDE: &str = "import gc, torch; from torch import nn; block = lambda: torch.zeros(256, 1024, device='cuda')\n";

fn inspect(source: &str, moments: &[Moment]) -> Vec<Inspection> {
    let settings = Settings::default();
    let mut run = Run::new(Script::new("script.py", source), &settings);
    let silence: std::rc::Rc<dyn Fn(_)> = std::rc::Rc::new(drop);
    run.pass(&Arithmetic::None, &silence).unwrap();
    let found = memgrad::explain::inspect(&mut run, &Arithmetic::None, moments).unwrap();
    for inspection in &found {
        let held: u64 = inspection.holders.iter().map(|holder| holder.cost.device_bytes).sum();
        assert_eq!(held, inspection.memory.devices[0].bands.total());
        assert_eq!(held, inspection.modules.iter().map(|module| module.bands.total()).sum::<u64>());
    }
    found
}

fn at(moment: Moment, body: &str) -> Inspection {
    inspect(&format!("{PRELUDE}{body}"), &[moment]).pop().unwrap()
}

fn summary(holder: &Holder) -> (HolderKind, &str, u64, &str) {
    (holder.kind, &holder.label, holder.cost.device_bytes, &holder.paths[0].text)
}

#[test]
fn paths_go_through_everything_that_can_hold() {
    for (body, path) in [
        ("kept = {'a': [1, (block(),)]}", "kept[\"a\"][1][0]"),
        ("class Box: pass\nkept = Box(); kept.inner = Box(); kept.inner.t = block()", "kept.inner.t"),
        ("class Box: __slots__ = ('t',)\nkept = Box(); kept.t = block()", "kept > Box"),
        ("class kept: cache = [block()]", "kept.cache[0]"),
        ("def make(t): return lambda: t\nkept = make(block())", "kept > t"),
        ("def kept(seen=[]): seen.append(block())\nkept()", "kept.__defaults__[0][0]"),
        ("def batches(t):\n    yield\nkept = batches(block()); next(kept)", "kept > generator > batches() t"),
        (
            "def fail(t): raise ValueError\ntry: fail(block())\nexcept ValueError as e: kept = e",
            "kept.__traceback__ > fail() t",
        ),
        ("kept = {block(): 1}", "kept.keys()"),
        ("kept = [block()].append", "kept.__self__[0]"),
        ("kept = {1: block()}.values()", "kept.mapping > mappingproxy[1]"),
        ("import collections\nkept = collections.deque([block()])", "kept > deque"),
        (
            "kept = nn.ReLU(); kept.register_forward_hook(lambda *_, t=block(): None)",
            "kept._forward_hooks[0].__kwdefaults__[\"t\"]",
        ),
        ("kept = torch.ones(1, requires_grad=True); kept.note = block()", "kept.note"),
    ] {
        let end = at(Moment::End, body);
        let (kind, label, bytes, text) = summary(&end.holders[0]);
        assert_eq!((kind, label, bytes), (HolderKind::Variable, "kept", MIB), "{body}");
        assert!(text.starts_with(path) && text.contains("[256, 1024], made on line"), "{text}");
    }
}

const LEAK: &str = "w = torch.ones(256, 1024, device='cuda', requires_grad=True)
def validate(w):
    total = 0
    for step in range(20):
        loss = (w @ w.t() @ w).exp().sum()
        total += loss
    return total
result = validate(w)
";

#[test]
fn equal_paths_fold_and_shared_memory_is_joint() {
    let step = at(Moment::Step(19), LEAK);
    let total = step.holders.iter().find(|holder| holder.label == "total in validate()").unwrap();
    let path = &total.paths[0];
    assert_eq!(path.text, "total > AddBackward0 x20 > SumBackward0 > ExpBackward0.result [256, 1024], made on line 6");
    assert_eq!(
        (path.count, path.steps, path.cost.device_bytes, path.band),
        (19, 19, 19 * MIB, Some(Band::RetainedGraphs))
    );
    let last = step.holders.iter().find(|holder| holder.label == "loss and total in validate()").unwrap();
    assert_eq!((last.kind, last.cost.device_bytes), (HolderKind::Joint, MIB + MIB / 4));
    let exp = step.graph.nodes.iter().find(|node| node.name == "ExpBackward0").unwrap();
    assert_eq!((exp.count, exp.saved[0].shared), (20, false));
    assert_eq!(exp.saved[0].held, Held { live: 20, bytes: 20 * MIB, fresh: MIB, retained: 19 * MIB });
    assert_eq!(
        (&step.graph.nodes[0].tensors[..], &step.graph.nodes[0].parents[..]),
        (&["total".to_owned()][..], &[0, 1][..])
    );
}

#[test]
fn a_step_is_followed_line_by_line() {
    let found = inspect(&format!("{PRELUDE}{LEAK}"), &[Moment::Statement { step: 3, index: 0 }, Moment::Step(3)]);
    assert_eq!(found.iter().map(|inspection| inspection.site.line).collect::<Vec<_>>(), [6, 5]);
    for inspection in &found {
        assert_eq!(inspection.statements.iter().map(|statement| statement.site.line).collect::<Vec<_>>(), [6, 7]);
    }
    let line = found[1].lines.iter().find(|cost| cost.site.line == 6).unwrap();
    // Two products, the exponentials, and the sum with its two blocks of scratch.
    assert_eq!((line.allocated, line.retained), (MIB / 4 + 2 * MIB + 3 * 512, 3 * (MIB + MIB / 4)));
}

#[test]
fn cycles_are_named_by_whether_the_collector_can_free_them() {
    let end = at(Moment::End, "class Node: pass\ngc.disable()\nn = Node(); n.me = n; n.t = block(); del n");
    assert_eq!(
        summary(&end.holders[0]),
        (HolderKind::Cycle, "a reference cycle, until it is collected", MIB, "a Node.t [256, 1024], made on line 1")
    );
    let end =
        at(Moment::End, "w = block().requires_grad_(); (w * w).sum().backward(create_graph=True); del w; gc.collect()");
    assert_eq!(end.holders[0].kind, HolderKind::GraphCycle);
    assert!(end.holders[0].paths.iter().any(|path| path.text.starts_with("a parameter.grad [256, 1024]")));
}

#[test]
fn the_peak_and_a_failed_allocation_can_be_inspected() {
    let peak = at(Moment::Peak, "a = block()\nb = (a + 1) * 2\ndel a, b");
    let holders: Vec<_> = peak.holders.iter().map(|holder| (holder.kind, holder.cost.device_bytes)).collect();
    assert_eq!((peak.site.line, holders), (3, vec![(HolderKind::Running, 2 * MIB), (HolderKind::Variable, MIB)]));
    let full = at(Moment::OutOfMemory, "hoard = []\nwhile True:\n    hoard.append(torch.empty(2**28, device='cuda'))");
    assert_eq!((full.site.line, &*full.holders[0].label, full.holders[0].cost.device_bytes), (4, "hoard", 14 << 30));
    assert_eq!(
        full.segments[0].iter().flat_map(|segment| &segment.blocks).filter(|block| block.holder == Some(0)).count(),
        14
    );
}

#[test]
fn memory_goes_to_the_module_that_owns_or_made_it() {
    let body = "model = nn.Sequential(nn.Linear(1024, 1024, bias=False), nn.Tanh()).cuda()
optimizer = torch.optim.Adam(model.parameters())
model(block()).sum().backward(); optimizer.step()
out = model(block())";
    let end = at(Moment::End, body);
    let of = |path: &str| end.modules.iter().find(|module| module.path == path).unwrap().bands;
    assert_eq!(
        [Band::Parameters, Band::Gradients, Band::OptimizerState].map(|band| of("model[0]")[band]),
        [4 * MIB, 4 * MIB, 8 * MIB]
    );
    assert_eq!(of("model[1]")[Band::Graph], MIB);
    let optimizer = end.holders.iter().find(|holder| holder.label == "optimizer").unwrap();
    assert!(
        optimizer.paths[0].text.starts_with("optimizer.state[param][\"exp_avg\"] [1024, 1024]"),
        "{}",
        optimizer.paths[0].text
    );
}

#[test]
fn no_cycle_outlives_its_pass() {
    let knots = "gc.disable()
class Keep(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.result = x + 1
        return ctx.result
class Knot: pass
w = block().requires_grad_()
(w * w).sum().backward(create_graph=True)
loss = (Keep.apply(w) * w).sum()
hidden = w * 2; hidden.register_hook(lambda g, h=hidden: g); hidden.add_(hidden.sin())
knot = Knot(); knot.me, knot.t = knot, block()";
    at(Moment::End, knots);
    let later = at(Moment::End, "found = [o for o in gc.get_objects() if torch.is_tensor(o)]");
    assert_eq!(later.holders, []);
}
