//! A step that is played shows the engine's own figures, and its boxes add up to the chart's bands.

use std::cell::RefCell;
use std::rc::Rc;

use memgrad::explain::{Arithmetic, Examiner, Run};
use memgrad::python::Script;
use memgrad::trace::{Answer, Band, Beat, Event, Film, Graph, Held, Moment, Query, Settings, Step, Window};

const MIB: u64 = 1 << 20;

fn ask(source: &str, query: Query) -> Answer {
    Examiner::new(source, &Settings::default()).answer(query, || None)
}

fn graph_at(film: &Film, frame: usize) -> Graph {
    let mut graph = film.graph.clone();
    for change in film.frames[..=frame].iter().flat_map(|frame| &frame.changes) {
        let node = &mut graph.nodes[change.node as usize];
        node.count = change.count;
        node.saved.iter_mut().zip(&change.held).for_each(|(saved, &held)| saved.held = held);
    }
    graph
}

fn sum(graph: &Graph, part: fn(Held) -> u64) -> u64 {
    graph.nodes.iter().flat_map(|node| &node.saved).map(|saved| part(saved.held)).sum()
}

/// In every frame, what the nodes hold is what the allocator has in the two bands of graphs.
fn film(source: &str, step: u32, until: Moment) -> Film {
    let Answer::Film(film) = ask(source, Query::Film { step, until, values: false }) else { panic!("{source}") };
    for (at, frame) in film.frames.iter().enumerate() {
        let graph = graph_at(&film, at);
        let held = (sum(&graph, |held| held.fresh), sum(&graph, |held| held.retained));
        assert_eq!(held, (frame.bands[Band::Graph], frame.bands[Band::RetainedGraphs]), "{frame:?} of\n{source}");
    }
    // The chart's cursor stands on the frame's own figure.
    let window = Window::of_step(0, step);
    let Answer::Timeline(timeline) = ask(source, Query::Timeline { window, values: false }) else { panic!() };
    for frame in &film.frames {
        let instant = timeline.instants.iter().rfind(|it| Some(it.when.at) <= frame.gpus[0].place).unwrap();
        assert_eq!(instant.bands.total(), frame.bands.total(), "{frame:?} of\n{source}");
    }
    *film
}

/// The same, and it starts and ends on the chart's figures.
fn charted_film(source: &str, step: u32) -> Film {
    let (steps, film) = (Rc::new(RefCell::new(Vec::<Step>::new())), film(source, step, Moment::Step(step)));
    let log = steps.clone();
    let emit: Rc<dyn Fn(Event)> = Rc::new(move |event| match event {
        Event::Started(_) => log.borrow_mut().clear(),
        Event::Step(step) => log.borrow_mut().push(step),
        _ => {}
    });
    Run::new(Script::new("script.py", source), &Settings::default()).pass(&Arithmetic::None, &emit).unwrap();
    let [before, after] = [step - 1, step].map(|step| steps.borrow()[step as usize].memory.clone());
    let last = film.frames.len() - 1;
    assert_eq!(film.frames[0].bands.total(), before.devices[0].bands.total());
    assert_eq!(film.frames[last].bands, after.devices[0].bands);
    assert!(film.frames.iter().all(|frame| frame.bands.total() <= after.devices[0].peak.total()));
    let nodes = |frame: usize| graph_at(&film, frame).nodes.iter().map(|node| node.count).sum::<u64>();
    assert_eq!((nodes(0), nodes(last)), (before.nodes, after.nodes));
    film
}

/// Each frame's beat, its line and the whole MiB that graphs hold.
fn story(film: &Film) -> Vec<String> {
    let name = |place: u32| {
        let node = &film.graph.nodes[place as usize];
        node.tensors.first().filter(|_| node.is_leaf).unwrap_or(&node.name).replace("Backward0", "")
    };
    Vec::from_iter(film.frames.iter().map(|frame| {
        let what = match frame.what {
            Beat::Made(place) => format!("{} +{}", frame.site.line, name(place)),
            Beat::Remade(place) => format!("{} ++{}", frame.site.line, name(place)),
            Beat::Ran(place) => format!("{} -{}", frame.site.line, name(place)),
            Beat::Statement => frame.site.line.to_string(),
            edge => format!("{edge:?}"),
        };
        format!("{what} {}", (frame.bands[Band::Graph] + frame.bands[Band::RetainedGraphs]) / MIB)
    }))
}

const LOOP: &str = "import torch
w = torch.ones(256, 1024, device='cuda', requires_grad=True)
optimizer, total = torch.optim.SGD([w], lr=0.1), 0
for step in range(4):
    loss = w.exp().exp().sum()
";

#[test]
fn forward_fills_the_graph_and_backward_empties_it() {
    let film =
        charted_film(&format!("{LOOP}    loss.backward()\n    optimizer.step()\n    optimizer.zero_grad()\n"), 2);
    let expected =
        "Began 0, 5 +Exp 1, 5 +Exp 2, 5 +Sum 2, 5 2, 6 -Sum 2, 6 -Exp 1, 6 -Exp 0, 6 -w 0, 6 0, 7 0, 8 0, Ended 0";
    assert_eq!(story(&film).join(", "), expected);
    assert_eq!(film.graph.nodes.len(), 4);
}

#[test]
fn a_leaking_step_keeps_what_it_does_not_free() {
    let film = charted_film(&format!("{LOOP}    total += loss\n"), 3);
    assert_eq!(story(&film).join(", "), "Began 6, 5 +Exp 7, 5 +Exp 8, 5 +Sum 8, 5 8, 6 +Add 8, Ended 8");
}

#[test]
fn a_step_that_runs_out_of_memory_is_played_that_far() {
    let source = format!("{LOOP}    if step == 1: torch.empty(2**36, device='cuda')\n    loss.backward()\n");
    let film = film(&source, 1, Moment::OutOfMemory);
    assert_eq!((story(&film).pop().unwrap(), film.frames.last().unwrap().site.line), ("Ended 2".into(), 6));
}

const BLOCKS: &str = "import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.norm, self.act = nn.Linear(64, 64), nn.BatchNorm1d(64), nn.ReLU()
    def forward(self, x):
        return self.act(x + self.act(self.norm(self.fc(x))))
model, kept = nn.Sequential(Block(), Block()).cuda(), []
optimizer, data = torch.optim.Adam(model.parameters()), torch.ones(32, 64, device='cuda', requires_grad=True)
for step in range(3):
";

#[test]
fn the_boxes_add_up_whatever_a_step_does() {
    for body in [
        "loss = nn.MSELoss()(model(data), data); loss.backward(); optimizer.step(); optimizer.zero_grad()",
        "checkpoint(model, data, use_reentrant=False).sum().backward()",
        "checkpoint(model, data, use_reentrant=True).sum().backward()",
        "kept.append(model(data).sum()); kept[-1].backward(retain_graph=True)",
        "torch.autograd.grad(model[0].fc(data).tanh().sum(), data, create_graph=True)[0].square().sum().backward()",
        "with torch.autocast('cuda'): out = model(data); out[:, 0] *= 2; kept = [out.exp(), *kept[:1]]",
    ] {
        charted_film(&format!("{BLOCKS}    {body}\n"), 2);
    }
}

#[test]
fn a_fused_kernel_is_one_node_however_it_is_computed() {
    let source = "import torch
lstm, x = torch.nn.LSTM(8, 8).cuda(), torch.ones(5, 2, 8, device='cuda')
for step in range(2):
    lstm(x)[0].sum().backward()
";
    let film = charted_film(source, 1);
    let ops = Vec::from_iter(film.graph.nodes.iter().filter(|node| !node.is_leaf).map(|node| &node.name));
    assert_eq!(ops, ["SumBackward0", "CudnnRnnBackward0"]);
}

#[test]
fn nodes_know_the_call_that_made_them() {
    let source = format!("{BLOCKS}    kept.append(model(data).sum())\n");
    let Answer::Inspection(seen) = ask(&source, Query::Inspect { moment: Moment::Step(2), values: false }) else {
        panic!("no inspection")
    };
    let Graph { nodes, calls, .. } = &seen.graph;
    let of = |name: &str| Vec::from_iter(nodes.iter().filter(|node| node.name == name).map(|it| (it.count, it.call)));
    let paths = |name: &str| Vec::from_iter(of(name).into_iter().map(|(_, call)| &*calls[call.unwrap() as usize].path));
    assert_eq!(paths("AddBackward0"), ["model[1]", "model[0]"]);
    assert_eq!(paths("ReluBackward0"), ["model[1].act", "model[1].act", "model[0].act", "model[0].act"]);
    // Each call of one module is a box of its own.
    assert_ne!(of("ReluBackward0")[0].1, of("ReluBackward0")[1].1);
    assert_eq!(of("SumBackward0"), [(3, None)]);
    let weight = nodes.iter().find(|node| node.tensors == ["model[0].fc.weight"]).unwrap();
    let call = &calls[weight.call.unwrap() as usize];
    assert_eq!((&*call.class, &*calls[call.outer.unwrap() as usize].class), ("Linear", "Block"));
}

#[test]
fn a_step_of_too_many_nodes_is_refused() {
    let source = "import torch
def forward(x):
    for _ in range(4100): x = -x
forward(torch.ones(1, requires_grad=True))
";
    let answer = ask(source, Query::Film { step: 0, until: Moment::End, values: false });
    assert_eq!(answer, Answer::Unknown("This step has more than 4,000 nodes, which is too many to play.".into()));
}
