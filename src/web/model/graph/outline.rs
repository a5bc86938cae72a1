//! The graph as a tree of groups that fold: calls of modules, stacks of like modules, and the parts of a long list.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::trace::Graph;

/// A graph with no more ops than this opens with nothing folded.
const SMALL: usize = 20;
/// In a larger one, the costliest groups are opened while that leaves no more boxes than this.
const FIRST_BOXES: usize = 16;
/// So many like modules in a row make a stack.
const LEAST_STACK: usize = 3;
/// A group with more members than this is cut into parts.
const MOST_MEMBERS: usize = 48;
const PARTS: usize = 12;

/// What the user has opened (`true`) or folded, by [`Group::key`].
pub type Folds = BTreeMap<String, bool>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    Node(usize),
    Group(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// The same at each moment of a run.
    pub key: String,
    /// As in `model.layers[0]`, and without the path of the module that called it.
    pub path: String,
    pub name: String,
    pub class: String,
    /// How many modules it stands for, if it is a stack.
    pub stacked: Option<usize>,
    /// Oldest first, with each leaf before the first node that uses it.
    pub members: Vec<Member>,
    /// All that are under it.
    pub nodes: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    /// The first is the whole graph.
    pub groups: Vec<Group>,
}

/// A box: a node, or a folded group.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub member: Member,
    /// The open groups around it, from the outside in.
    pub within: Vec<usize>,
}

/// `layers[3]` as `layers` and `3`.
fn indexed(path: &str) -> (&str, &str) {
    let split = path.strip_suffix(']').and_then(|path| path.rsplit_once('['));
    split.filter(|(_, index)| index.parse::<u32>().is_ok()).unwrap_or((path, ""))
}

/// A path from within another.
pub fn relative<'a>(path: &'a str, outer: &str) -> &'a str {
    let rest = path.strip_prefix(outer).filter(|rest| !outer.is_empty() && rest.starts_with(['.', '[']));
    rest.map_or(path, |rest| rest.trim_start_matches('.'))
}

impl Outline {
    pub fn new(graph: &Graph) -> Outline {
        let mut groups = vec![Group::default()];
        let group_of = |call: Option<u32>| call.map_or(0, |call| call as usize + 1);
        for call in &graph.calls {
            let name = relative(&call.path, &groups[group_of(call.outer)].path).to_owned();
            groups.push(Group { path: call.path.clone(), name, class: call.class.clone(), ..Group::default() });
        }
        let mut is_listed = vec![false; graph.nodes.len()];
        let ops = (0..graph.nodes.len()).rev().filter(|&place| !graph.nodes[place].is_leaf);
        let with_leaves = ops.flat_map(|place| {
            let parents = graph.nodes[place].parents.iter().map(|&parent| parent as usize);
            parents.filter(|&parent| graph.nodes[parent].is_leaf).chain([place])
        });
        for place in with_leaves.chain(0..graph.nodes.len()) {
            if std::mem::replace(&mut is_listed[place], true) {
                continue;
            }
            // A group joins the one around it with its first member.
            let (mut member, mut group) = (Member::Node(place), group_of(graph.nodes[place].call));
            while groups[group].members.is_empty() && group > 0 {
                groups[group].members.push(member);
                (member, group) = (Member::Group(group), group_of(graph.calls[group - 1].outer));
            }
            groups[group].members.push(member);
        }
        let mut outline = Outline { groups };
        (0..outline.groups.len()).for_each(|group| outline.stack(group));
        outline.finish(0);
        outline
    }

    /// Moves some of a group's members into a new one, which takes their place.
    fn nest(&mut self, outer: usize, range: Range<usize>, inner: Group) {
        let new = Member::Group(self.groups.len());
        let members = self.groups[outer].members.splice(range, [new]).collect();
        self.groups.push(Group { members, ..inner });
    }

    /// Joins each run of like modules, with any nodes between them.
    fn stack(&mut self, outer: usize) {
        let inner = self.groups[outer].members.iter().enumerate().filter_map(|(at, member)| match *member {
            Member::Group(group) => Some((at, &self.groups[group])),
            Member::Node(_) => None,
        });
        let inner = Vec::from_iter(inner);
        let runs = inner.chunk_by(|(_, a), (_, b)| a.class == b.class && indexed(&a.path).0 == indexed(&b.path).0);
        let stacks = runs.filter(|run| run.len() >= LEAST_STACK).map(|run| {
            let ((from, first), (to, last)) = (run[0], run[run.len() - 1]);
            let span = |text: &str| match (indexed(text), indexed(&last.path).1) {
                ((stem, low), high) if low != high => format!("{stem}[{low}–{high}]"),
                _ => text.to_owned(),
            };
            let (key, class, stacked) = (format!("{}[]", indexed(&first.name).0), first.class.clone(), Some(run.len()));
            let (path, name) = (span(&first.path), span(&first.name));
            (from..to + 1, Group { key, path, name, class, stacked, ..Group::default() })
        });
        Vec::from_iter(stacks).into_iter().rev().for_each(|(range, stack)| self.nest(outer, range, stack));
    }

    /// Cuts a long group into parts, and gives all under it their keys and nodes.
    fn finish(&mut self, group: usize) {
        let count = self.groups[group].members.len();
        if count > MOST_MEMBERS {
            let length = count.div_ceil(PARTS);
            for part in (0..count.div_ceil(length)).rev() {
                let Group { path, class, .. } = &self.groups[group];
                let name = format!("part {} of {}", part + 1, count.div_ceil(length));
                let path = if path.is_empty() { name.clone() } else { format!("{path}, {name}") };
                let inner = Group { path, name, class: class.clone(), ..Group::default() };
                self.nest(group, part * length..count.min((part + 1) * length), inner);
            }
        }
        let mut seen = HashMap::<String, usize>::new();
        for member in self.groups[group].members.clone() {
            if let Member::Group(inner) = member {
                let Group { key, name, .. } = &self.groups[inner];
                let own = if key.is_empty() { name } else { key };
                let earlier = *seen.entry(own.clone()).and_modify(|count| *count += 1).or_default();
                self.groups[inner].key = format!("{}/{own}#{earlier}", self.groups[group].key);
                self.finish(inner);
            }
            let nodes = self.nodes(&member).to_vec();
            self.groups[group].nodes.extend(nodes);
        }
    }

    pub fn nodes<'a>(&'a self, member: &'a Member) -> &'a [usize] {
        match member {
            Member::Node(place) => std::slice::from_ref(place),
            Member::Group(group) => &self.groups[*group].nodes,
        }
    }

    /// The groups that are open until the user says otherwise. `costs` has the bytes of each node.
    fn opening(&self, graph: &Graph, costs: &[u64]) -> Vec<bool> {
        let is_op = |place: &usize| !graph.nodes[*place].is_leaf;
        let ops = |group: usize| self.groups[group].nodes.iter().filter(|place| is_op(place)).count();
        let cost = |group: usize| self.groups[group].nodes.iter().map(|&place| costs[place]).sum::<u64>();
        let boxes = |group: usize| {
            self.groups[group].members.iter().filter(|it| !matches!(it, Member::Node(place) if !is_op(place))).count()
        };
        let inner = |group: usize| {
            let members = self.groups[group].members.iter();
            members.filter_map(|member| if let Member::Group(inner) = *member { Some(inner) } else { None })
        };
        let (all_ops, all_bytes) = (ops(0), cost(0));
        let mut open = vec![all_ops <= SMALL; self.groups.len()];
        let (mut shown, mut folded) = (boxes(0), Vec::from_iter(inner(0)));
        while let Some(next) = (0..folded.len()).max_by_key(|&at| cost(folded[at])) {
            let group = folded.swap_remove(next);
            // One box for most of the graph would show nothing.
            let is_most = ops(group) * 2 > all_ops;
            let is_costly = cost(group) * 5 > all_bytes && shown + boxes(group) <= FIRST_BOXES + 1;
            if self.groups[group].stacked.is_none() && (is_most || is_costly) {
                (open[group], shown) = (true, shown + boxes(group) - 1);
                folded.extend(inner(group));
            }
        }
        open
    }

    /// The boxes, oldest first.
    pub fn items(&self, graph: &Graph, costs: &[u64], folds: &Folds) -> Vec<Item> {
        let (opening, mut items) = (self.opening(graph, costs), Vec::new());
        let mut waiting = vec![Item { member: Member::Group(0), within: Vec::new() }];
        while let Some(item) = waiting.pop() {
            match item.member {
                Member::Group(group)
                    if group == 0 || *folds.get(&self.groups[group].key).unwrap_or(&opening[group]) =>
                {
                    let within = Vec::from_iter(item.within.into_iter().chain((group > 0).then_some(group)));
                    let members = self.groups[group].members.iter().rev();
                    waiting.extend(members.map(|&member| Item { member, within: within.clone() }));
                }
                _ => items.push(item),
            }
        }
        items
    }
}
