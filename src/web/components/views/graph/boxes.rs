//! Draws a laid-out graph. A box fills with the bytes that it holds, in the chart's colours.

use std::fmt::Write;

use yew::prelude::*;

use crate::trace::{Graph, GraphNode, Held, SavedView, Site};
use crate::web::components::sometimes;
use crate::web::model::format::{count, plural, size};
use crate::web::model::graph::cost;
use crate::web::model::graph::layout::{HEAD, LINE, Layout, MOST_SAVED, Plan, Point, Rect};
use crate::web::model::graph::outline::{Group, Member, Outline, relative};
use crate::web::model::graph::playing::Stage;
use crate::web::model::selection::Highlight;

/// The widths of an average letter in a box's name, and in its other lines.
const LETTERS: (f64, f64) = (7.2, 5.9);
const PADDING: f64 = 6.0;

#[derive(Clone, Copy)]
pub enum Pressed {
    Node(usize),
    /// With `true`, it is to open.
    Group(usize, bool),
}

pub struct Picture<'a> {
    pub graph: &'a Graph,
    pub outline: &'a Outline,
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    /// For each node, while a step is played; and the box that the frame is about.
    pub stages: Option<&'a [Stage]>,
    pub acting: Option<usize>,
    pub highlight: Option<&'a Highlight>,
    /// The bytes that fill a box.
    pub largest: u64,
    /// What is to be in view.
    pub aim: Option<Member>,
    pub press: &'a Callback<Pressed>,
}

fn clipped(text: &str, width: f64, letter: f64) -> String {
    let most = ((width / letter) as usize).max(2);
    if text.chars().count() > most { text.chars().take(most - 1).chain(['…']).collect() } else { text.into() }
}

/// A line of a box: something on the left, which gives way to something on the right.
fn line(class: &'static str, (x, y): Point, width: f64, left: &str, right: &str) -> Html {
    let letter = if matches!(class, "name" | "tensor") { LETTERS.0 } else { LETTERS.1 };
    let room = width - x - PADDING - right.chars().count() as f64 * (letter + 0.7);
    html! {
        <>
            <text {class} x={x.to_string()} y={y.to_string()}>{ clipped(left, room, letter) }</text>
            if !right.is_empty() {
                <text class={classes!(class, "figure")} x={(width - PADDING).to_string()} y={y.to_string()}>{ right }</text>
            }
        </>
    }
}

fn rect(class: &'static str, Rect { x, y, width, height }: Rect) -> Html {
    let [x, y, width, height] = [x, y, width, height].map(|length| format!("{length:.1}"));
    html! { <rect {class} {x} {y} {width} {height} rx="4" /> }
}

fn short_name(node: &GraphNode) -> &str {
    node.name.split("Backward").next().filter(|name| !name.is_empty()).unwrap_or(&node.name)
}

fn short_site(site: Site) -> String {
    let Some(path) = site.file.path() else { return site.to_string() };
    format!("{}:{}", clipped(path.rsplit('/').next().unwrap_or(path).trim_end_matches(".py"), 7.0, 1.0), site.line)
}

fn times(number: u64) -> String {
    if number > 1 { format!("×{}", count(number)) } else { String::new() }
}

/// The class of a saved tensor's square, and its amount.
fn state(SavedView { held, shared, .. }: &SavedView) -> (&'static str, String) {
    match *held {
        Held { live: 0, .. } => ("freed", "freed".into()),
        Held { bytes: 0, .. } => ("repeat", "off GPU".into()),
        Held { fresh: 0, retained: 0, bytes, .. } if *shared => ("parameters", size(bytes)),
        Held { fresh: 0, retained: 0, .. } => ("repeat", "shared".into()),
        Held { fresh, retained, .. } => {
            (if retained > 0 { "retained-graphs" } else { "graph" }, size(fresh + retained))
        }
    }
}

fn describe(node: &GraphNode) -> String {
    let saved = node.saved.iter().map(|saved| format!("\n{} {:?}: {}", saved.name, saved.shape, state(saved).1));
    let names = node.tensors.iter().map(|name| format!("\nof {name}"));
    format!("{} ×{}, {}{}", node.name, count(node.count), node.site, names.chain(saved).collect::<String>())
}

/// A line through these corners, which are rounded so that a turn can be told from a crossing, and its arrow's head.
fn path(corners: &[Point]) -> String {
    let towards = |(x, y): Point, to: Point, by: f64| {
        let by = by / (to.0 - x).hypot(to.1 - y).max(2.0 * by);
        (x + (to.0 - x) * by, y + (to.1 - y) * by)
    };
    let mut text = format!("M{} {}", corners[0].0, corners[0].1);
    for turn in corners.windows(3) {
        let ((x, y), before, after) = (turn[1], towards(turn[1], turn[0], 4.0), towards(turn[1], turn[2], 4.0));
        _ = write!(text, "L{} {}Q{x} {y} {} {}", before.0, before.1, after.0, after.1);
    }
    let (x, y) = corners[corners.len() - 1];
    let back = towards((x, y), corners[corners.len() - 2], 4.0);
    let (across, down) = ((back.1 - y) * 0.75, (back.0 - x) * 0.75);
    _ = write!(text, "L{x} {y}M{} {}L{x} {y}L{} {}", back.0 + across, back.1 + down, back.0 - across, back.1 - down);
    text
}

impl Picture<'_> {
    pub fn draw(&self) -> Html {
        let Picture { plan, layout, .. } = *self;
        let stages =
            Vec::from_iter(plan.items.iter().map(|item| {
                self.outline.nodes(&item.member).iter().filter_map(|&place| Some(self.stages?[place])).min()
            }));
        let (mut edges, mut loops, mut faint) = (String::new(), String::new(), String::new());
        for (link, corners) in plan.links.iter().zip(&layout.edges) {
            *match stages[link.from] {
                Some(Stage::Awaited | Stage::Gone) => &mut faint,
                _ if link.is_loop => &mut loops,
                _ => &mut edges,
            } += &path(corners);
        }
        // A bar comes just before the first box under it, which is the order that the Tab key takes.
        let mut bars = layout.bars.clone();
        let mut drawn = Vec::new();
        for (at, item) in plan.items.iter().enumerate() {
            let first = layout.boxes[at];
            let over = bars.extract_if(.., |(group, bar)| {
                item.within.contains(group) && plan.hosts[at].is_none() && bar.x == first.x && bar.y < first.y
            });
            drawn.extend(over.map(|(group, bar)| self.bar(group, bar)));
            drawn.push(self.item(at, stages[at]));
        }
        html! {
            <svg viewBox={format!("0 0 {} {}", layout.size.0, layout.size.1)}>
                { for drawn }
                <path class="edge faint" d={faint} />
                <path class="edge" d={edges} />
                <path class="edge loop" d={loops} />
            </svg>
        }
    }

    fn button(&self, class: Classes, pressed: Pressed, at: Rect, label: String, inside: Html) -> Html {
        let press = self.press.reform(move |()| pressed);
        let onkeydown = sometimes(&press, |event: KeyboardEvent| {
            matches!(event.key().as_str(), "Enter" | " ").then(|| event.prevent_default())
        });
        let (member, expanded) = match pressed {
            Pressed::Node(place) => (Member::Node(place), None),
            Pressed::Group(group, opens) => (Member::Group(group), Some((!opens).to_string())),
        };
        html! {
            <g
                class={classes!(class, (self.aim == Some(member)).then_some("aim"))}
                transform={format!("translate({} {})", at.x, at.y)}
                role="button"
                tabindex="0"
                aria-expanded={expanded}
                onclick={press.reform(drop)}
                {onkeydown}
            >
                <title>{ label }</title>
                { inside }
            </g>
        }
    }

    /// How many nodes a group has, and what they cost.
    fn total(&self, group: &Group) -> (String, String) {
        let bytes = group.nodes.iter().map(|&place| cost(&self.graph.nodes[place])).sum();
        (plural(group.nodes.len() as u64, "node"), size(bytes))
    }

    fn label(&self, group: &Group) -> String {
        let (nodes, bytes) = self.total(group);
        let class = format!("{} {}", group.class, times(group.stacked.unwrap_or(1) as u64));
        let parts = [&group.path, class.trim(), &nodes, &bytes];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
    }

    fn bar(&self, place: usize, at: Rect) -> Html {
        let group = &self.outline.groups[place];
        let inside = html! {
            <>
                { rect("box", Rect { x: 0.0, y: 0.0, ..at }) }
                <path class="sign" d="M5 8h7" />
                { line("", (16.0, at.height / 2.0), at.width, &format!("{}  {}", group.name, group.class), "") }
            </>
        };
        self.button("open".into(), Pressed::Group(place, false), at, self.label(group), inside)
    }

    fn item(&self, item: usize, stage: Option<Stage>) -> Html {
        let (member, at) = (self.plan.items[item].member, self.layout.boxes[item]);
        let nodes = || self.outline.nodes(&member).iter().map(|&place| &self.graph.nodes[place]);
        let held = || nodes().flat_map(|node| &node.saved).map(|saved| saved.held);
        let (retained, fresh) = (held().map(|it| it.retained).sum::<u64>(), held().map(|it| it.fresh).sum::<u64>());
        let (frame, width) = (Rect { x: 0.0, y: 0.0, ..at }, at.width);
        let fill =
            |class, bytes: u64| rect(class, Rect { width: width * bytes as f64 / self.largest.max(1) as f64, ..frame });
        let copies = nodes().map(|node| if node.is_leaf { 0 } else { node.count }).max().unwrap_or(0);
        let (pressed, label, depth, text) = match member {
            Member::Group(place) => {
                let group = &self.outline.groups[place];
                let (nodes, bytes) = self.total(group);
                let stacked = group.stacked.map_or(String::new(), |modules| format!("{modules} × "));
                let text = html! {
                    <>
                        <path class="sign" d="M6 11h7M9.5 7.5v7" />
                        { line("name", (17.0, 11.0), width, &group.name, &times(copies)) }
                        { line("", (PADDING, 26.0), width, &(stacked + &group.class), "") }
                        { line("total", (PADDING, 41.0), width, &nodes, &bytes) }
                    </>
                };
                (Pressed::Group(place, true), self.label(group), copies.max(group.stacked.unwrap_or(0) as u64), text)
            }
            Member::Node(place) => {
                let node = &self.graph.nodes[place];
                let is_hanging = self.plan.hosts[item].is_some();
                let text = if is_hanging { self.hanging(node, at) } else { self.node(node, width, stage) };
                (Pressed::Node(place), describe(node), if is_hanging { 0 } else { copies }, text)
            }
        };
        let inside = html! {
            <>
                if depth > 1 { { rect("box behind", Rect { x: 2.5, y: -2.5, ..at }) } }
                { rect("box", frame) }
                { fill("fill graph", retained + fresh) }
                { fill("fill retained-graphs", retained) }
                { rect("frame", frame) }
                { text }
            </>
        };
        let look = match stage {
            Some(Stage::Awaited) if retained + fresh == 0 => Some("awaited empty"),
            Some(Stage::Awaited) => Some("awaited"),
            Some(Stage::Gone) => Some("gone"),
            Some(Stage::Ran) => Some("ran"),
            Some(Stage::Live) => None,
            None => self.highlight.map(|it| if nodes().any(|node| it.has_node(node)) { "chosen" } else { "dim" }),
        };
        self.button(classes!("node", look, (self.acting == Some(item)).then_some("acting")), pressed, at, label, inside)
    }

    /// A leaf goes by its tensor's name within its module.
    fn title<'n>(&self, node: &'n GraphNode) -> &'n str {
        let module = node.call.map_or("", |call| &self.graph.calls[call as usize].path);
        node.tensors.first().filter(|_| node.is_leaf).map_or(short_name(node), |name| relative(name, module))
    }

    fn hanging(&self, node: &GraphNode, at: Rect) -> Html {
        line(
            if node.is_leaf { "leaf" } else { "" },
            (PADDING, at.height / 2.0),
            at.width,
            self.title(node),
            &times(node.count),
        )
    }

    fn node(&self, node: &GraphNode, width: f64, stage: Option<Stage>) -> Html {
        let middle = |row: usize| HEAD + LINE * (row as f64 + 0.4);
        // The costliest are the last to be left out.
        let mut saved = Vec::from_iter(&node.saved);
        if saved.len() > MOST_SAVED {
            saved.sort_by_key(|saved| std::cmp::Reverse(saved.shape.iter().product::<u64>()));
            saved.truncate(MOST_SAVED);
        }
        let rows = saved.iter().enumerate().map(|(row, saved)| {
            let (class, amount) = state(saved);
            let is_to_come = stage == Some(Stage::Awaited) && saved.held.live == 0;
            html! {
                <g class={classes!("saved", class)}>
                    <rect x="6" y={(middle(row) - 4.0).to_string()} width="8" height="8" rx="1.5" />
                    { line("", (18.0, middle(row)), width, &saved.name, if is_to_come { "" } else { &amount }) }
                </g>
            }
        });
        let site = if node.is_leaf { node.name.clone() } else { short_site(node.site) };
        html! {
            <>
                { line("name", (PADDING, 11.0), width, self.title(node), "") }
                { line("", (PADDING, 26.0), width, &site, &times(node.count)) }
                { for rows }
                if let Some(tensor) = node.tensors.first().filter(|_| !node.is_leaf) {
                    { line("tensor", (PADDING, middle(saved.len())), width, tensor, "") }
                }
            </>
        }
    }
}
