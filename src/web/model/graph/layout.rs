//! Where the boxes go. They follow one another in the order of their making, and wrap into rows as text does.
//! A weight's nodes hang under the op that uses it, and each open group has a bar over its boxes.
//!
//! Lengths are in sixteenths of the type's size. None depends on bytes, so nothing moves while a step is played.

use std::collections::BTreeSet;

use super::outline::{Item, Member, Outline};
use super::routes::{LANE, Routes};
use crate::trace::{Graph, GraphNode};

pub const WIDTH: f64 = 128.0;
pub const GAP: f64 = 18.0;
pub const MARGIN: f64 = 8.0;
/// A box's name and its second line; and each line after those.
pub const HEAD: f64 = 35.0;
pub const LINE: f64 = 15.0;
pub const MOST_SAVED: usize = 6;
/// The height of a bar and of a hanging box, and the same with the space to the next.
const THIN: f64 = 16.0;
const THIN_PITCH: f64 = 19.0;
const INDENT: f64 = 14.0;
const LONGEST_HANGING: usize = 3;
/// The smallest scale at which a graph opens, the one that a graph too large for that aims at, and the largest.
const SCALES: (f64, f64, f64) = (0.74, 0.85, 1.3);
/// One row has the simplest edges, so it is kept unless wrapping would make the boxes this much larger.
const ONE_ROW: f64 = 1.45;

pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// From one item to a parent of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// It goes to an earlier step's copy.
    pub is_loop: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub size: Point,
    /// For each item.
    pub boxes: Vec<Rect>,
    /// Of open groups. A group has one in each row that it reaches.
    pub bars: Vec<(usize, Rect)>,
    /// The corners of each of the plan's links.
    pub edges: Vec<Vec<Point>>,
}

/// What a layout has that does not depend on the room.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub items: Vec<Item>,
    /// For each node.
    pub item_of: Vec<usize>,
    pub links: Vec<Link>,
    /// The item that each hangs under, if it does.
    pub hosts: Vec<Option<usize>>,
    /// The items of each column from the top, with how deep each hangs.
    columns: Vec<Vec<(usize, usize)>>,
    heights: Vec<f64>,
}

fn height(node: &GraphNode) -> f64 {
    HEAD + LINE * (node.saved.len().min(MOST_SAVED) + usize::from(!node.tensors.is_empty() && !node.is_leaf)) as f64
}

impl Plan {
    pub fn new(graph: &Graph, outline: &Outline, items: Vec<Item>) -> Plan {
        let mut item_of = vec![0; graph.nodes.len()];
        for (at, item) in items.iter().enumerate() {
            outline.nodes(&item.member).iter().for_each(|&place| item_of[place] = at);
        }
        let mut links = BTreeSet::new();
        for (place, node) in graph.nodes.iter().enumerate() {
            let link = |&parent: &u32| Link {
                from: item_of[place],
                to: item_of[parent as usize],
                is_loop: parent as usize <= place,
            };
            links.extend(node.parents.iter().map(link).filter(|link| link.from != link.to || link.is_loop));
        }
        let (mut users, mut parents) = (vec![Vec::new(); items.len()], vec![Vec::new(); items.len()]);
        for &Link { from, to, .. } in &links {
            users[to].push(from);
            parents[from].push(to);
        }

        // A leaf hangs under its only user, and so does a view or a cast of it.
        let (mut hosts, mut lengths) = (vec![None; items.len()], vec![0; items.len()]);
        let node_of =
            |at: usize| if let Member::Node(place) = items[at].member { Some(&graph.nodes[place]) } else { None };
        for at in 0..items.len() {
            let (Some(node), &[user]) = (node_of(at), &users[at][..]) else { continue };
            let below = match parents[at][..] {
                [] if node.is_leaf => 0,
                [parent] if node.saved.is_empty() && node.tensors.is_empty() && hosts[parent].is_some() => {
                    lengths[parent]
                }
                _ => continue,
            };
            if user > at && below < LONGEST_HANGING && items[user].within == items[at].within {
                (hosts[at], lengths[at]) = (Some(user), below + 1);
            }
        }
        let column = |top: usize| {
            let (mut column, mut waiting) = (Vec::new(), vec![(top, 0)]);
            while let Some((at, depth)) = waiting.pop() {
                column.push((at, depth));
                waiting.extend(parents[at].iter().filter(|&&it| hosts[it].is_some()).map(|&it| (it, depth + 1)));
            }
            column
        };
        let columns = (0..items.len()).filter(|&at| hosts[at].is_none()).map(column).collect();
        let heights = (0..items.len()).map(|at| node_of(at).map_or(HEAD + LINE, height)).collect();
        Plan { links: links.into_iter().collect(), item_of, hosts, columns, heights, items }
    }

    /// With so many columns in a row.
    pub fn wrapped(&self, across: usize) -> Layout {
        let mut cells = vec![(0, 0); self.items.len()];
        for (at, column) in self.columns.iter().enumerate() {
            column.iter().for_each(|&(item, _)| cells[item] = (at / across, at % across));
        }
        let routes = Routes::new(self, &cells, across.min(self.columns.len()));
        let mut layout = Layout { boxes: vec![Rect::default(); self.items.len()], ..Layout::default() };
        let (mut tops, mut y) = (Vec::new(), MARGIN);
        for (row, columns) in self.columns.chunks(across).enumerate() {
            let within = Vec::from_iter(columns.iter().map(|column| &self.items[column[0].0].within));
            // Of the groups that go on from the row before and fill this one, only the innermost is named again.
            let before = row.checked_sub(1).map(|_| &self.items[self.columns[row * across - 1][0].0].within);
            let last = within[within.len() - 1];
            let filling = before.map_or(0, |before| before.iter().zip(last).take_while(|(a, b)| a == b).count());
            for depth in if filling > 1 { filling - 1 } else { filling }
                ..within.iter().map(|groups| groups.len()).max().unwrap_or(0)
            {
                let mut x = MARGIN;
                for run in within.chunk_by(|a, b| a.get(depth) == b.get(depth)) {
                    let width = run.len() as f64 * (WIDTH + GAP) - GAP;
                    layout.bars.extend(run[0].get(depth).map(|&group| (group, Rect { x, y, width, height: THIN })));
                    x += width + GAP;
                }
                y += THIN + 2.0;
            }
            let top = y + routes.lanes(row).map_or(2.0, |lanes| (lanes + 1) as f64 * LANE + 4.0);
            tops.push(top);
            for (at, column) in columns.iter().enumerate() {
                let (x, mut bottom) = (MARGIN + at as f64 * (WIDTH + GAP), top);
                for &(item, depth) in column {
                    let indent = depth as f64 * INDENT;
                    let (above, height) =
                        if depth == 0 { (0.0, self.heights[item]) } else { (THIN_PITCH - THIN, THIN) };
                    layout.boxes[item] = Rect { x: x + indent, y: bottom + above, width: WIDTH - indent, height };
                    bottom += above + height;
                }
                y = y.max(bottom + MARGIN);
            }
        }
        layout.edges = self.links.iter().map(|&link| routes.corners(link, &layout.boxes, &tops)).collect();
        layout.size = (routes.right() + MARGIN, y);
        layout
    }

    /// The layout for a panel of this size, and its scale. Unless it must be `whole`, it scrolls before it gets too small.
    pub fn fitted(&self, (width, height): Point, whole: bool) -> (Layout, f64) {
        let across_at =
            |scale: f64| (((width / scale - MARGIN) / (WIDTH + GAP)) as usize).clamp(1, self.columns.len().max(1));
        let candidates = std::iter::successors(Some(1), |across| Some(across + 1 + across / 12));
        let most = across_at(if whole { f64::MIN_POSITIVE } else { SCALES.0 });
        let scaled = |across: usize| {
            let layout = self.wrapped(across);
            let scale = (width / layout.size.0).min(height / layout.size.1).min(SCALES.2);
            (layout, scale)
        };
        // Of equals the last is taken, which has the fewest rows.
        let worth = |(across, (_, scale)): &(usize, (Layout, f64))| {
            if *across == self.columns.len() { scale * ONE_ROW } else { *scale }
        };
        let all = candidates.take_while(|&it| it < most).chain([most]).map(|across| (across, scaled(across)));
        let best =
            all.filter(|(_, (_, scale))| whole || *scale >= SCALES.0).max_by(|a, b| worth(a).total_cmp(&worth(b)));
        best.map(|(_, fitted)| fitted).unwrap_or_else(|| {
            let layout = self.wrapped(if most == self.columns.len() { most } else { across_at(SCALES.1) });
            let scale = (width / layout.size.0).min(1.0);
            (layout, scale)
        })
    }
}
