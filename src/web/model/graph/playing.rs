//! A step as it is played: the graph at a frame, the frames to stop at, and what to say at each.

use std::mem::discriminant;

use super::cost;
use super::layout::Plan;
use super::outline::{Member, Outline};
use crate::trace::{Band, Bands, Beat, Film, Frame, Graph, Moment, Site};
use crate::web::model::format::{count, plural, size};

/// How far the step has got with a node. A folded group is as far as the first of these that any node in it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Live,
    Ran,
    Gone,
    /// The step has yet to make its own copy.
    Awaited,
}

/// A place in the run that is being played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cue {
    pub step: u32,
    /// Past the film's end, it stands for the last.
    pub frame: usize,
}

impl Cue {
    /// The next of its step's `stops`, or the one before. Past either end lies the step next to it.
    pub fn advanced(self, stops: &[usize], forwards: bool, steps: u32) -> Cue {
        let (Cue { step, frame }, here) = (self, stop_of(stops, self.frame));
        match forwards {
            true if here + 1 < stops.len() => Cue { step, frame: stops[here + 1] },
            true if step + 1 < steps => Cue { step: step + 1, frame: 0 },
            false if here > 0 => Cue { step, frame: stops[here - 1] },
            false if step > 0 => Cue { step: step - 1, frame: usize::MAX },
            _ => Cue { step, frame },
        }
    }
}

/// Which of the stops shows a frame.
pub fn stop_of(stops: &[usize], frame: usize) -> usize {
    stops.partition_point(|&stop| stop < frame).min(stops.len().saturating_sub(1))
}

/// The node that a frame is about.
pub fn subject(frame: &Frame) -> Option<usize> {
    match frame.what {
        Beat::Made(place) | Beat::Remade(place) | Beat::Ran(place) => Some(place as usize),
        Beat::Began | Beat::Statement | Beat::Ended => None,
    }
}

/// While backward runs a node: the line that made it.
pub fn origin(film: &Film, frame: &Frame) -> Option<Site> {
    let Beat::Ran(place) = frame.what else { return None };
    Some(&film.graph.nodes[place as usize]).filter(|node| !node.is_leaf)?.site.known()
}

/// The most that each node ever costs.
pub fn highest_costs(film: &Film) -> Vec<u64> {
    let mut costs = vec![0; film.graph.nodes.len()];
    for change in film.frames.iter().flat_map(|frame| &frame.changes) {
        let cost = &mut costs[change.node as usize];
        *cost = change.held.iter().map(|held| held.fresh + held.retained).sum::<u64>().max(*cost);
    }
    costs
}

pub fn graph_at(film: &Film, frame: usize) -> Graph {
    let mut graph = film.graph.clone();
    for change in film.frames[..=frame].iter().flat_map(|frame| &frame.changes) {
        let node = &mut graph.nodes[change.node as usize];
        node.count = change.count;
        node.saved.iter_mut().zip(&change.held).for_each(|(saved, &held)| saved.held = held);
    }
    // Variables are known only at the end.
    if frame + 1 < film.frames.len() {
        graph.nodes.iter_mut().filter(|node| !node.is_leaf).for_each(|node| node.tensors.clear());
    }
    graph
}

/// `graph` is that of the frame.
pub fn stages_at(film: &Film, frame: usize, graph: &Graph) -> Vec<Stage> {
    let mut stages = vec![Stage::Live; graph.nodes.len()];
    for (frames, made) in [(&film.frames[..], Stage::Awaited), (&film.frames[..=frame], Stage::Live)] {
        for frame in frames {
            match frame.what {
                Beat::Made(place) | Beat::Remade(place) => {
                    let leaves =
                        graph.nodes[place as usize].parents.iter().filter(|&&it| graph.nodes[it as usize].is_leaf);
                    leaves.chain([&place]).for_each(|&place| stages[place as usize] = made);
                }
                Beat::Ran(place) if made == Stage::Live => stages[place as usize] = Stage::Ran,
                _ => {}
            }
        }
    }
    let is_gone = |stage: Stage, count: u64| count == 0 && stage != Stage::Awaited;
    stages
        .into_iter()
        .zip(&graph.nodes)
        .map(|(it, node)| if is_gone(it, node.count) { Stage::Gone } else { it })
        .collect()
}

/// A film, as it is seen with some groups folded.
#[derive(PartialEq)]
pub struct Cut {
    /// The frames to stop at. What happens within a folded module is one stop.
    pub stops: Vec<usize>,
    /// For each node, what its frames speak of: its box or, in a folded stack, its module.
    actors: Vec<Member>,
}

impl Cut {
    pub fn new(film: &Film, outline: &Outline, plan: &Plan) -> Cut {
        let mut actors = Vec::from_iter(plan.item_of.iter().map(|&item| plan.items[item].member));
        for item in &plan.items {
            let Member::Group(group) = item.member else { continue };
            for member in outline.groups[group].members.iter().filter(|_| outline.groups[group].stacked.is_some()) {
                outline.nodes(member).iter().for_each(|&place| actors[place] = *member);
            }
        }
        let scene = |frame: &Frame| Some((discriminant(&frame.what), actors[subject(frame)?]));
        let frames = &film.frames;
        let is_stop =
            |&at: &usize| scene(&frames[at]).is_none() || scene(&frames[at]) != frames.get(at + 1).and_then(scene);
        Cut { stops: (0..frames.len()).filter(is_stop).collect(), actors }
    }

    /// What has happened since the stop before, and what is allocated.
    pub fn caption(&self, film: &Film, outline: &Outline, stop: usize) -> (String, String) {
        let (from, to) = (self.stops[stop.saturating_sub(1)], self.stops[stop]);
        let (frame, bands) = (&film.frames[to], film.frames[from].bands);
        let (before, after) = (graph_at(film, from), graph_at(film, to));
        let what = match subject(frame).map(|place| self.actors[place]) {
            Some(actor) => {
                let held = |graph: &Graph| outline.nodes(&actor).iter().map(|&place| cost(&graph.nodes[place])).sum();
                tell_of_node(frame, actor, outline, &after, (held(&before), held(&after)))
            }
            None if frame.what == Beat::Statement => {
                let nodes = |graph: &Graph| graph.nodes.iter().map(|node| node.count).sum::<u64>();
                tell_of_statement(frame, &bands, nodes(&before).saturating_sub(nodes(&after)))
            }
            None => tell_of_edge(film, frame),
        };
        let (then, now) = (bands.total(), frame.bands.total());
        let sign = if now > then { '+' } else { '−' };
        let change = if now == then { String::new() } else { format!(" ({sign}{})", size(now.abs_diff(then))) };
        (what, format!("{} allocated{change}", size(now)))
    }
}

/// The actor's cost is given before and after.
fn tell_of_node(frame: &Frame, actor: Member, outline: &Outline, graph: &Graph, (before, after): (u64, u64)) -> String {
    let (verb, name) = match actor {
        Member::Group(group) => ("runs", &outline.groups[group].path),
        Member::Node(place) if graph.nodes[place].is_leaf => {
            let name = graph.nodes[place].tensors.first();
            return format!("Backward adds to {}.", name.map_or("a leaf's .grad".into(), |it| format!("{it}.grad")));
        }
        Member::Node(place) => ("makes", &graph.nodes[place].name),
    };
    let saves = if after > before { format!(", which saves {}", size(after - before)) } else { String::new() };
    match frame.what {
        Beat::Made(_) => format!("{} {verb} {name}{saves}.", frame.site.capitalized()),
        Beat::Remade(_) => format!("During backward, {} {verb} {name}{saves}.", frame.site),
        _ if after < before => format!("Backward goes through {name}, which lets go of {}.", size(before - after)),
        _ if after > 0 => format!("Backward goes through {name}, which still holds {}.", size(after)),
        _ => format!("Backward goes through {name}."),
    }
}

fn tell_of_statement(frame: &Frame, before: &Bands, dropped: u64) -> String {
    let (line, after) = (frame.site.capitalized(), &frame.bands);
    let nodes = if dropped > 0 { format!(", and drops {}", plural(dropped, "node")) } else { String::new() };
    let (grows, bytes) = (after.total() > before.total(), after.total().abs_diff(before.total()));
    // A band is named only if it accounts for all of the change.
    let kinds =
        [(Band::Parameters, "weights"), (Band::Gradients, "gradients"), (Band::OptimizerState, "optimizer state")];
    let kind = kinds.into_iter().find(|&(band, _)| after[band] + before.total() == before[band] + after.total());
    let of = kind.map_or(String::new(), |(_, name)| format!(" of {name}"));
    match bytes {
        0 => format!("{line} runs{nodes}."),
        _ => format!("{line} {} {}{of}{nodes}.", if grows { "adds" } else { "frees" }, size(bytes)),
    }
}

/// Of the first frame or the last.
fn tell_of_edge(film: &Film, frame: &Frame) -> String {
    let what = match (frame.what, film.until) {
        (Beat::Began, Moment::End) => "The script begins.".into(),
        (Beat::Began, _) => format!("Step {} begins.", count(film.step)),
        (_, Moment::OutOfMemory) => format!("{} runs out of memory.", frame.site.capitalized()),
        (_, Moment::End) => "The script ends.".into(),
        _ => format!("Step {} ends.", count(film.step)),
    };
    match (frame.bands[Band::Graph], frame.bands[Band::RetainedGraphs]) {
        (0, 0) if frame.what == Beat::Began => what,
        (0, 0) => format!("{what} No graph holds GPU memory."),
        (fresh, 0) => format!("{what} The graph still holds {}.", size(fresh)),
        (0, retained) => format!("{what} Graphs still hold {} from earlier steps.", size(retained)),
        (fresh, retained) => {
            format!("{what} Its graph still holds {}, on top of {} from earlier steps.", size(fresh), size(retained))
        }
    }
}
