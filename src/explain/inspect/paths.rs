//! Paths from a holder to what it holds: folding the equal ones, and writing them out.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use super::heap::{Heap, Thing, Vertex, Via};
use super::objects::is_index;
use super::owners::{Origin, Owners};
use crate::trace::{HolderKind, Hop};

/// Past this many different hops, paths are no longer told apart.
const LONGEST_PATTERN: u32 = 200;
/// A run of nodes is written as its first and last few.
const FIRST_NODES: usize = 2;
const LAST_NODES: usize = 1;
const LONGEST_PATH: usize = 24;
/// How many things are searched for the way round a cycle.
const CYCLE_SEARCH: usize = 2000;

/// The hop by which a vertex was reached, if it has one that is worth showing.
fn hop(heap: &Heap, vertex: Vertex, origin: &Origin) -> Option<Hop> {
    let link = match origin {
        Origin::Root(hop) => return Some(hop.clone()),
        Origin::Link { link, .. } => heap.link(*link),
    };
    match (&link.via, &heap.things[vertex]) {
        (Via::Named(Hop::Object(name)), _) if name.is_empty() => None,
        (Via::Named(hop), _) => Some(hop.clone()),
        (Via::Keyed(_), _) => Some(Hop::Item("param".to_owned())),
        (Via::Shows { saved, .. }, _) => saved.map(|name| Hop::Saved(name.to_owned())),
        (Via::GradFn | Via::Parent, Thing::Node(node)) => {
            Some(Hop::Node { name: node.name.to_string(), count: 1, line: node.line })
        }
        _ => None,
    }
}

/// What equal paths have in common: a path with its indices blanked and its loops cut out.
#[derive(Clone, Copy, Default)]
pub struct Trail {
    pub pattern: u32,
    /// The pattern where the path entered the autograd graph, and the line of the node there.
    pub entry: Option<(u32, u32)>,
    pub length: u32,
}

#[derive(Default)]
struct Patterns {
    /// Each pattern is an earlier one and a hop, and has a length. Number 0 is the empty one.
    steps: Vec<(u32, Hop, u32)>,
    extended: HashMap<(u32, Hop), u32>,
}

impl Patterns {
    fn extend(&mut self, pattern: u32, hop: Hop) -> u32 {
        let hop = if is_index(&hop) { Hop::Item(String::new()) } else { hop };
        let steps = &mut self.steps;
        *self.extended.entry((pattern, hop)).or_insert_with_key(|(_, hop)| {
            let step = |pattern: u32| steps.get((pattern as usize).checked_sub(1)?);
            let length = step(pattern).map_or(0, |(.., length)| *length);
            // Coming to the same node again, or to the same attribute at once, is one more turn of a chain.
            let reach = match hop {
                Hop::Node { .. } => usize::MAX,
                Hop::Attribute(_) => 1,
                _ => 0,
            };
            let mut earlier = std::iter::successors(Some(pattern), |&pattern| Some(step(pattern)?.0)).take(reach);
            match earlier.find(|&pattern| step(pattern).is_some_and(|(_, last, _)| last == hop)) {
                Some(turn) => turn,
                None if length >= LONGEST_PATTERN => pattern,
                None => {
                    steps.push((pattern, hop.clone(), length + 1));
                    steps.len() as u32
                }
            }
        })
    }
}

/// A trail for each vertex.
pub fn trails(heap: &Heap, owners: &Owners) -> Vec<Trail> {
    let (mut trails, mut patterns) = (vec![Trail::default(); heap.things.len()], Patterns::default());
    for &vertex in &owners.order {
        let Some(origin) = owners.origin(vertex) else { continue };
        let before = if let Origin::Link { from, .. } = origin { trails[*from] } else { Trail::default() };
        let pattern = hop(heap, vertex, origin).map_or(before.pattern, |hop| patterns.extend(before.pattern, hop));
        let own_entry =
            if let Thing::Node(node) = &heap.things[vertex] { Some((before.pattern, node.line)) } else { None };
        trails[vertex] = Trail { pattern, entry: before.entry.or(own_entry), length: before.length + 1 };
    }
    trails
}

fn nodes_in(hops: &[Hop]) -> u64 {
    hops.iter().map(|hop| if let Hop::Node { count, .. } = hop { *count } else { 1 }).sum()
}

/// The shortest way from a vertex back to itself.
fn round_trip(heap: &Heap, start: Vertex) -> Vec<Hop> {
    let (mut came, mut waiting) = (HashMap::new(), VecDeque::from([start]));
    while let Some(from) = waiting.pop_front().filter(|_| !came.contains_key(&start) && came.len() < CYCLE_SEARCH) {
        for link in heap.known_links(from) {
            came.entry(heap.link(link).to).or_insert_with_key(|&to| {
                waiting.push_back(to);
                (from, link)
            });
        }
    }
    let back = std::iter::successors(came.get(&start), |(from, _)| came.get(from).filter(|_| *from != start));
    let mut hops: Vec<Hop> =
        back.filter_map(|&(from, link)| hop(heap, heap.link(link).to, &Origin::Link { from, link })).collect();
    hops.reverse();
    hops
}

/// The hops from its root to a vertex, with repeats counted and long runs of nodes cut short.
pub fn hops_to(heap: &Heap, owners: &Owners, vertex: Vertex) -> Vec<Hop> {
    let parent =
        |&vertex: &Vertex| if let Origin::Link { from, .. } = owners.origin(vertex)? { Some(*from) } else { None };
    let mut hops: Vec<Hop> =
        std::iter::successors(Some(vertex), parent).filter_map(|at| hop(heap, at, owners.origin(at)?)).collect();
    hops.reverse();
    // A path that names nothing in its cycle goes round it once, to show what closes it.
    let kind = owners.found[vertex].as_ref().map(|(_, owner)| owner.kind);
    let is_named = hops.iter().any(|hop| matches!(hop, Hop::Attribute(_) | Hop::Variable(_)));
    if matches!(kind, Some(HolderKind::Cycle | HolderKind::GraphCycle)) && !is_named && !hops.is_empty() {
        hops.splice(1..1, round_trip(heap, std::iter::successors(Some(vertex), parent).last().unwrap_or(vertex)));
    }
    hops.dedup_by(|next, first| match (first, next) {
        (Hop::Node { name, count, .. }, Hop::Node { name: same, .. }) if name == same => {
            *count += 1;
            true
        }
        _ => false,
    });
    let shorten =
        |run: &[Hop], first: usize, last: usize| match run.len().checked_sub(last).filter(|&end| end > first + 1) {
            Some(end) => [&run[..first], &[Hop::Skipped(nodes_in(&run[first..end]))], &run[end..]].concat(),
            None => run.to_vec(),
        };
    let runs = hops.chunk_by(|a, b| matches!((a, b), (Hop::Node { .. }, Hop::Node { .. })));
    shorten(
        &runs.flat_map(|run| shorten(run, FIRST_NODES, LAST_NODES)).collect::<Vec<_>>(),
        LONGEST_PATH / 2,
        LONGEST_PATH / 2,
    )
}

pub fn write(hops: &[Hop]) -> String {
    let mut text = String::new();
    for hop in hops {
        let joint = if text.is_empty() { "" } else { " > " };
        let _ = match hop {
            Hop::Attribute(name) | Hop::Saved(name) => write!(text, ".{name}"),
            Hop::Item(key) => write!(text, "[{key}]"),
            Hop::Variable(name) | Hop::Object(name) | Hop::Node { name, count: 1, .. } => write!(text, "{joint}{name}"),
            Hop::Node { name, count, .. } => write!(text, "{joint}{name} x{count}"),
            Hop::Deque { .. } => write!(text, "{joint}deque"),
            Hop::Skipped(count) => write!(text, "{joint}({count} more)"),
        };
    }
    text
}
