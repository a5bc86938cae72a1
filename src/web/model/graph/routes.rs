//! Routes edges where there are no boxes: in lanes above each row, and from row to row in tracks to the right of all.
//!
//! The edges to one parent share a line. Any others only cross.

use std::collections::BTreeMap;

use super::layout::{GAP, HEAD, Link, MARGIN, Plan, Point, Rect, WIDTH};

/// From one lane or track to the next.
pub const LANE: f64 = 6.0;
/// How far from its top corners a box has its edges: those to its parents on the left, and those to it on the right.
const PORT: f64 = 18.0;

/// A parent, and whether it is reached by loops.
type Bus = (usize, bool);
/// An item's row and column.
type Cell = (usize, usize);

pub struct Routes<'a> {
    plan: &'a Plan,
    cells: &'a [Cell],
    across: usize,
    /// For each row, counted upwards from its boxes.
    lanes: BTreeMap<usize, BTreeMap<Bus, usize>>,
    tracks: BTreeMap<Bus, usize>,
}

/// Gives each span the lowest level at which it touches no other. Short ones go first, so that long ones go round them.
fn levels(spans: BTreeMap<Bus, (usize, usize)>) -> BTreeMap<Bus, usize> {
    let mut spans = Vec::from_iter(spans);
    spans.sort_by_key(|(_, (low, high))| high - low);
    let mut taken: Vec<Vec<(usize, usize)>> = vec![Vec::new(); spans.len()];
    let place = |(bus, (low, high)): (Bus, (usize, usize))| {
        let level = taken.iter().take_while(|level| level.iter().any(|it| it.0 <= high && low <= it.1)).count();
        taken[level].push((low, high));
        (bus, level)
    };
    spans.into_iter().map(place).collect()
}

fn reach(spans: &mut BTreeMap<Bus, (usize, usize)>, bus: Bus, a: usize, b: usize) {
    let span = spans.entry(bus).or_insert((a, a));
    *span = (span.0.min(a).min(b), span.1.max(a).max(b));
}

enum Way {
    /// Down to a box that hangs under it.
    Hanging,
    /// Straight to the box before.
    Beside,
    Lane,
    /// Through a track, and then straight into the side of a row's last box or else along that row's lane.
    Track {
        is_last: bool,
    },
}

impl<'a> Routes<'a> {
    pub fn new(plan: &'a Plan, cells: &'a [Cell], across: usize) -> Self {
        let mut routes = Routes { plan, cells, across, lanes: BTreeMap::new(), tracks: BTreeMap::new() };
        // Along a row, a column has two ports, and the tracks come after all.
        let (mut lanes, mut tracks, side) = (BTreeMap::<usize, BTreeMap<_, _>>::new(), BTreeMap::new(), 2 * across);
        for &link in &plan.links {
            let (bus, (from_row, from), (to_row, to)) = ((link.to, link.is_loop), cells[link.from], cells[link.to]);
            match routes.way(link) {
                Way::Hanging | Way::Beside => {}
                Way::Lane => reach(lanes.entry(to_row).or_default(), bus, 2 * from, 2 * to + 1),
                Way::Track { is_last } => {
                    reach(&mut tracks, bus, from_row, to_row);
                    reach(lanes.entry(from_row).or_default(), bus, 2 * from, side);
                    if !is_last {
                        reach(lanes.entry(to_row).or_default(), bus, 2 * to + 1, side);
                    }
                }
            }
        }
        routes.lanes = lanes.into_iter().map(|(row, spans)| (row, levels(spans))).collect();
        routes.tracks = levels(tracks);
        routes
    }

    fn way(&self, link: Link) -> Way {
        let ((from_row, from), (to_row, to)) = (self.cells[link.from], self.cells[link.to]);
        match from_row == to_row {
            _ if self.plan.hosts[link.to].is_some() => Way::Hanging,
            true if from == to + 1 && !link.is_loop => Way::Beside,
            true => Way::Lane,
            false => Way::Track { is_last: to + 1 == self.across },
        }
    }

    /// The highest lane above a row, counted from 1.
    pub fn lanes(&self, row: usize) -> Option<usize> {
        self.lanes.get(&row)?.values().max().map(|level| level + 1)
    }

    fn track(&self, level: usize) -> f64 {
        MARGIN + self.across as f64 * (WIDTH + GAP) - GAP + (level + 2) as f64 * LANE
    }

    /// Where the last column or the last track is.
    pub fn right(&self) -> f64 {
        self.tracks.values().max().map_or(self.track(0) - 2.0 * LANE, |&level| self.track(level))
    }

    /// From a box to its parent. `tops` are those of each row's boxes.
    pub fn corners(&self, link: Link, boxes: &[Rect], tops: &[f64]) -> Vec<Point> {
        let (bus, from, to) = ((link.to, link.is_loop), boxes[link.from], boxes[link.to]);
        let lane = |item: usize| {
            let row = self.cells[item].0;
            tops[row] - 4.0 - (self.lanes[&row][&bus] + 1) as f64 * LANE
        };
        let (out, into, side) = (from.x + PORT, to.x + WIDTH - PORT, (to.x + WIDTH, to.y + HEAD / 2.0));
        match self.way(link) {
            Way::Hanging => {
                let (x, y) = (from.x + 5.0, to.y + to.height / 2.0);
                vec![(x, from.y + from.height), (x, y), (to.x, y)]
            }
            Way::Beside => vec![(from.x, side.1), side],
            Way::Lane => vec![(out, from.y), (out, lane(link.to)), (into, lane(link.to)), (into, to.y)],
            Way::Track { is_last } => {
                let (x, y) = (self.track(self.tracks[&bus]), lane(link.from));
                let mut corners = vec![(out, from.y), (out, y), (x, y)];
                if is_last {
                    corners.extend([(x, side.1), side]);
                } else {
                    corners.extend([(x, lane(link.to)), (into, lane(link.to)), (into, to.y)]);
                }
                corners
            }
        }
    }
}
