use proptest::prelude::*;

use super::cost;
use super::layout::{Layout, Plan, Point, Rect};
use super::outline::{Folds, Member, Outline};
use super::playing::{Cue, Cut, Stage, graph_at, highest_costs, stages_at};
use crate::explain::Examiner;
use crate::trace::{Answer, Film, Graph, GraphCall, GraphNode, Moment, Query, SavedView, Settings};

fn planned(graph: &Graph, costs: &[u64], folds: &Folds) -> (Outline, Plan) {
    let outline = Outline::new(graph);
    let plan = Plan::new(graph, &outline, outline.items(graph, costs, folds));
    (outline, plan)
}

/// A segment as a rectangle with no thickness.
fn span(&[a, b]: &[Point; 2]) -> Rect {
    Rect { x: a.0.min(b.0), y: a.1.min(b.1), width: (a.0 - b.0).abs(), height: (a.1 - b.1).abs() }
}

/// How far two rectangles reach into one another, across and down. It is negative where they are apart.
fn overlap(a: Rect, b: Rect) -> Point {
    ((a.x + a.width).min(b.x + b.width) - a.x.max(b.x), (a.y + a.height).min(b.y + b.height) - a.y.max(b.y))
}

fn is_near(a: Rect, b: Rect, clearance: f64) -> bool {
    overlap(a, b).0 > -clearance && overlap(a, b).1 > -clearance
}

fn check(plan: &Plan, layout: &Layout) {
    let all = Vec::from_iter(layout.boxes.iter().chain(layout.bars.iter().map(|(_, bar)| bar)).copied());
    for (at, rect) in all.iter().enumerate() {
        assert!(rect.x + rect.width <= layout.size.0 && rect.y + rect.height <= layout.size.1);
        assert!(all[..at].iter().all(|&other| !is_near(*rect, other, 1.0)), "boxes overlap at {rect:?}");
    }
    let segments = |corners: &[Point]| Vec::from_iter(corners.array_windows().map(span));
    for (at, (link, corners)) in plan.links.iter().zip(&layout.edges).enumerate() {
        let (own, ends) = (segments(corners), [corners[0], corners[corners.len() - 1]]);
        for (end, item) in ends.into_iter().zip([link.from, link.to]) {
            assert!(is_near(span(&[end, end]), all[item], 0.01), "{link:?} misses its box");
        }
        for (place, &segment) in own.iter().enumerate() {
            assert!(segment.width == 0.0 || segment.height == 0.0);
            for (item, &rect) in all.iter().enumerate() {
                let joins = (item == link.from && place == 0) || (item == link.to && place + 1 == own.len());
                let inside =
                    Rect { x: rect.x + 1.0, y: rect.y + 1.0, width: rect.width - 2.0, height: rect.height - 2.0 };
                assert!(
                    !is_near(segment, if joins { inside } else { rect }, if joins { 0.5 } else { 3.0 }),
                    "{link:?} passes {item}"
                );
            }
        }
        // Two edges that run along one another must have an end in common.
        for (other, corners) in plan.links[..at].iter().zip(&layout.edges) {
            for (a, b) in segments(corners).into_iter().flat_map(|a| own.iter().map(move |&b| (a, b))) {
                let (across, down) = overlap(a, b);
                let is_along = across.min(down) > -2.0 && across.max(down) > 0.0;
                assert!(!is_along || link.to == other.to || link.from == other.from, "{link:?} joins {other:?}");
            }
        }
    }
}

/// Ops with parents anywhere, loops among them, leaves, and runs of them in nested calls.
fn any_graph() -> impl Strategy<Value = Graph> {
    let op = (prop::collection::vec((0..100u32, 0..4u32), 0..4), 0..3usize, 0..6u32);
    (prop::collection::vec(op, 1..60), 0..20u32).prop_map(|(ops, leaves)| {
        let (count, mut graph, mut call) = (ops.len() as u32, Graph::default(), None::<u32>);
        for (place, (parents, saved, turn)) in (0..).zip(ops) {
            match turn {
                0 | 1 => {
                    graph.calls.push(GraphCall { path: format!("m[{place}]"), class: String::new(), outer: call });
                    call = Some(graph.calls.len() as u32 - 1);
                }
                2 | 3 => call = call.and_then(|call| graph.calls[call as usize].outer),
                _ => {}
            }
            let parent = |(far, kind): (u32, u32)| if kind < 2 { place + 1 } else { far } % (count + leaves);
            let (parents, saved) = (parents.into_iter().map(parent).collect(), vec![SavedView::default(); saved]);
            graph.nodes.push(GraphNode { call, parents, saved, ..GraphNode::default() });
        }
        for leaf in count..count + leaves {
            let call = graph.nodes.iter().rfind(|node| node.parents.contains(&leaf)).and_then(|node| node.call);
            graph.nodes.push(GraphNode { is_leaf: true, call, ..GraphNode::default() });
        }
        graph
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_edge_passes_through_a_box_that_it_does_not_join(graph in any_graph(), across in 1..9usize, opens: u64) {
        let groups = Outline::new(&graph).groups.into_iter().enumerate();
        let folds = groups.map(|(at, group)| (group.key, (opens | opens >> 1) >> (at % 64) & 1 == 1)).collect();
        let (outline, plan) = planned(&graph, &vec![1; graph.nodes.len()], &folds);
        let boxed = plan.items.iter().map(|item| outline.nodes(&item.member).len());
        assert_eq!(boxed.sum::<usize>(), graph.nodes.len());
        check(&plan, &plan.wrapped(across));
    }
}

const TRANSFORMER: &str = "import torch
from torch import nn
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(256), nn.Linear(256, 1024), nn.Linear(1024, 256)
    def forward(self, x):
        return x + self.down(self.up(self.norm(x)).relu())
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.blocks = nn.Embedding(100, 256), nn.ModuleList(Block() for _ in range(6))
    def forward(self, x):
        x = self.embed(x)
        for block in self.blocks: x = block(x)
        return x @ self.embed.weight.T
model, total = Net().cuda(), 0
tokens = torch.zeros(512, dtype=torch.long, device='cuda')
for step in range(3):
    loss = model(tokens).sum()
";

fn film(rest: &str) -> Film {
    let query = Query::Film { step: 2, until: Moment::Step(2), values: false };
    match Examiner::new(&format!("{TRANSFORMER}{rest}"), &Settings::default()).answer(query, || None) {
        Answer::Film(film) => *film,
        other => panic!("{other:?}"),
    }
}

fn names(graph: &Graph, outline: &Outline, plan: &Plan) -> Vec<String> {
    let tops = plan.items.iter().zip(&plan.hosts).filter(|(_, host)| host.is_none());
    Vec::from_iter(tops.map(|(item, _)| match item.member {
        Member::Group(group) => outline.groups[group].name.clone(),
        Member::Node(place) => graph.nodes[place].name.replace("Backward0", ""),
    }))
}

#[test]
fn a_transformer_opens_with_its_blocks_as_one_stack_and_is_played_a_block_at_a_time() {
    let film = film("    loss.backward()\n    model.zero_grad()\n");
    let (graph, costs) = (&film.graph, highest_costs(&film));
    let (outline, plan) = planned(graph, &costs, &Folds::new());
    assert_eq!(names(graph, &outline, &plan), ["embed", "blocks[0–5]", "Permute", "Mm", "Sum"]);
    for room in [(700.0, 170.0), (380.0, 290.0)] {
        let (layout, scale) = plan.fitted(room, false);
        assert!(scale > 0.75 && layout.size.0 * scale <= room.0 + 0.01 && layout.size.1 * scale <= room.1 + 0.01);
    }

    let cut = Cut::new(&film, &outline, &plan);
    let said = Vec::from_iter((0..cut.stops.len()).map(|stop| cut.caption(&film, &outline, stop).0));
    assert_eq!(said[0], "Step 2 begins.");
    assert_eq!(said[2], "Line 8 runs model.blocks[0], which saves 3.0 MiB.");
    assert!(said.contains(&"Backward goes through model.blocks[5], which lets go of 3.0 MiB.".into()), "{said:?}");
    assert_eq!(
        said[said.len() - 2..],
        ["Line 22 frees 12.1 MiB of gradients.", "Step 2 ends. No graph holds GPU memory."]
    );
    let stages = |stop: usize| stages_at(&film, cut.stops[stop], &graph_at(&film, cut.stops[stop]));
    assert!(stages(0).iter().all(|&stage| stage == Stage::Awaited));
    assert!(stages(said.len() - 1).iter().all(|&stage| stage == Stage::Ran));

    let folds = Folds::from_iter(outline.groups.iter().map(|group| (group.key.clone(), true)));
    let (outline, plan) = planned(graph, &costs, &folds);
    assert_eq!(Cut::new(&film, &outline, &plan).stops.len(), film.frames.len());
    check(&plan, &plan.fitted((700.0, 170.0), false).0);
}

#[test]
fn a_leak_is_there_before_the_step_begins_and_larger_when_it_ends() {
    let film = film("    total += loss\n");
    let (outline, plan) = planned(&film.graph, &highest_costs(&film), &Folds::new());
    let (cut, last) = (Cut::new(&film, &outline, &plan), film.frames.len() - 1);
    let held = |frame: usize| graph_at(&film, frame).nodes.iter().map(cost).sum::<u64>() >> 20;
    assert_eq!((held(0), held(last)), (37, 55));
    let said = cut.caption(&film, &outline, cut.stops.len() - 1).0;
    assert_eq!(said, "Step 2 ends. Its graph still holds 18.5 MiB, on top of 37.0 MiB from earlier steps.");
}

#[test]
fn a_clicker_goes_from_stop_to_stop_and_on_into_the_next_step() {
    let advanced = |step, frame, forwards| {
        let Cue { step, frame } = Cue { step, frame }.advanced(&[0, 4, 5], forwards, 2);
        (step, frame)
    };
    assert_eq!([advanced(0, 0, true), advanced(0, 2, true), advanced(0, 5, true)], [(0, 4), (0, 5), (1, 0)]);
    assert_eq!([advanced(1, 0, false), advanced(0, usize::MAX, false)], [(0, usize::MAX), (0, 4)]);
    assert_eq!([advanced(0, 0, false), advanced(1, 5, true)], [(0, 0), (1, 5)]);
}

#[test]
fn a_long_chain_with_no_modules_is_cut_into_parts() {
    let node =
        |place: u32| GraphNode { parents: Vec::from_iter((place < 3999).then_some(place + 1)), ..GraphNode::default() };
    let graph = Graph { nodes: (0..4000).map(node).collect(), ..Graph::default() };
    let (outline, plan) = planned(&graph, &[0; 4000], &Folds::new());
    assert_eq!(names(&graph, &outline, &plan), Vec::from_iter((1..=12).map(|part| format!("part {part} of 12"))));
}
