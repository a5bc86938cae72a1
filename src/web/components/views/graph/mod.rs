//! The autograd graph, from its oldest node to its newest: at one moment, or through a step that is played.

mod boxes;
mod player;

use std::rc::Rc;

use wasm_bindgen::prelude::*;
use yew::prelude::*;

use self::boxes::{Picture, Pressed};
use self::player::Player;
use crate::trace::{Graph, Inspection};
use crate::web::components::icon::{self, icon};
use crate::web::components::sometimes;
use crate::web::glue::Viewport;
use crate::web::inspector::{Look, Showing};
use crate::web::model::format::plural;
use crate::web::model::graph::cost;
use crate::web::model::graph::layout::Plan;
use crate::web::model::graph::outline::{Folds, Member, Outline};
use crate::web::model::graph::playing::{Cue, Cut, graph_at, highest_costs, stages_at, stop_of, subject};
use crate::web::model::selection::{Highlight, holder_of};

const ZOOM_STEP: f64 = 1.25;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub seen: Rc<Inspection>,
    pub highlight: Rc<Highlight>,
    pub look: Callback<Look>,
    /// A recording has no steps to play.
    #[prop_or_default]
    pub playable: bool,
    #[prop_or_default]
    pub showing: Option<Showing>,
}

/// All that stays the same from frame to frame.
struct Set {
    outline: Outline,
    plan: Plan,
    /// The most that each box ever costs.
    costs: Vec<u64>,
    cut: Option<Cut>,
}

#[component]
pub fn GraphView(Props { seen, highlight, look, playable, showing }: &Props) -> Html {
    let (host, viewport) = (use_node_ref(), use_mut_ref(|| None::<Viewport>));
    let (room, whole, folds) = (use_state_eq(|| None), use_state_eq(|| false), use_state(Folds::new));
    // The group that was last opened or folded, until it has the focus; and whether Play opened the player.
    let (toggled, starts) = (use_mut_ref(|| None::<usize>), use_mut_ref(|| false));
    use_effect_with((), {
        let (host, viewport, room) = (host.clone(), viewport.clone(), room.setter());
        move |()| {
            let on_room = Closure::<dyn Fn(f64, f64)>::new(move |width, height| room.set(Some((width, height))));
            *viewport.borrow_mut() = host.cast().map(|host| Viewport::new(&host, on_room.into_js_value()));
            move || viewport.take().iter().for_each(Viewport::close)
        }
    });

    let film = showing.as_ref().and_then(|showing| showing.film.as_ref());
    let source: &Graph = film.map_or(&seen.graph, |(film, _)| &film.graph);
    // The address stands for a graph that is costly to compare. The memo keeps its owner, so no other can take it.
    let (address, owners) = (std::ptr::from_ref(source), (seen.clone(), film.cloned()));
    let memo = use_memo((address, (*folds).clone()), |(_, folds)| {
        let costs = film.map_or_else(|| source.nodes.iter().map(cost).collect(), |(film, _)| highest_costs(film));
        let outline = Outline::new(source);
        let plan = Plan::new(source, &outline, outline.items(source, &costs, folds));
        let of_item = |member: &Member| outline.nodes(member).iter().map(|&place| costs[place]).sum();
        let costs = plan.items.iter().map(|item| of_item(&item.member)).collect();
        (Set { cut: film.map(|(film, _)| Cut::new(film, &outline, &plan)), outline, plan, costs }, owners)
    });
    let Set { outline, plan, costs, cut } = &memo.0;
    let fitted = use_memo((address, (*folds).clone(), *room, *whole), |&(.., room, whole)| {
        room.filter(|_| !source.nodes.is_empty()).map(|room| plan.fitted(room, whole))
    });

    let played = film.zip(cut.as_ref()).map(|((film, frame), cut)| (film, cut, stop_of(&cut.stops, *frame)));
    let still = played.map(|(film, cut, stop)| {
        let graph = graph_at(film, cut.stops[stop]);
        (stages_at(film, cut.stops[stop], &graph), graph)
    });
    let acting = played.and_then(|(film, cut, stop)| Some(plan.item_of[subject(&film.frames[cut.stops[stop]])?]));
    let costliest = (0..costs.len()).max_by_key(|&item| costs[item]).filter(|_| played.is_none());
    let aim = toggled.borrow().map(Member::Group).or(acting.or(costliest).map(|item| plan.items[item].member));
    let scale = fitted.as_ref().as_ref().map(|(layout, scale)| (layout.size, *scale));
    use_effect_with((scale, acting, address, (*folds).clone()), {
        let (viewport, toggled) = (viewport.clone(), toggled.clone());
        move |(scale, ..)| {
            if let (Some(viewport), Some((_, scale))) = (&*viewport.borrow(), scale) {
                viewport.scale(*scale);
                viewport.reveal(toggled.take().is_some());
            }
        }
    });

    let press = {
        let (memo, seen, folds, look, toggled) =
            (memo.clone(), seen.clone(), folds.clone(), look.clone(), toggled.clone());
        let (film, whole) = (film.cloned(), whole.clone());
        Callback::from(move |pressed| match (pressed, &film) {
            (Pressed::Group(group, opens), _) => {
                let mut changed = (*folds).clone();
                changed.insert(memo.0.outline.groups[group].key.clone(), opens);
                toggled.replace(Some(group));
                whole.set(false);
                folds.set(changed);
            }
            (Pressed::Node(place), Some((film, shown))) => {
                // The next frame that is about it, or else the first.
                let frames = (shown + 1..film.frames.len()).chain(0..=*shown);
                let cue = frames.into_iter().find(|&frame| subject(&film.frames[frame]) == Some(place));
                cue.into_iter().for_each(|frame| look.emit(Look::Play(Some(Cue { step: film.step, frame }))));
            }
            (Pressed::Node(place), None) => {
                let node = &seen.graph.nodes[place];
                look.emit(Look::Choose(holder_of(node, &seen).map(|holder| holder.label.clone()), node.site.known()));
            }
        })
    };
    let zoom = Callback::from(move |factor: f64| {
        viewport.borrow().iter().for_each(|viewport| viewport.zoom(factor));
        whole.set(*whole || factor == 0.0);
    });
    let onkeydown = sometimes(&zoom, |event: KeyboardEvent| match event.key().as_str() {
        _ if event.ctrl_key() || event.meta_key() => None,
        "+" | "=" => Some(ZOOM_STEP),
        "-" => Some(1.0 / ZOOM_STEP),
        "0" => Some(0.0),
        _ => None,
    });
    let zooms = [
        ("Zoom out of the graph", icon::LESS, 1.0 / ZOOM_STEP),
        ("Zoom into the graph", icon::ADD, ZOOM_STEP),
        ("Fit the whole graph", icon::FIT, 0.0),
    ];
    let zooms = zooms.map(|(label, path, factor)| {
        html! { <button class="quiet" aria-label={label} title={label} onclick={zoom.reform(move |_| factor)}>{ icon(path) }</button> }
    });

    let drawing = fitted.as_ref().as_ref().map(|(layout, _)| {
        let picture = Picture {
            graph: still.as_ref().map_or(source, |(_, graph)| graph),
            stages: still.as_ref().map(|(stages, _)| &stages[..]),
            highlight: Some(&**highlight).filter(|it| !it.is_empty() && played.is_none()),
            largest: costs.iter().copied().max().unwrap_or(0),
            outline,
            plan,
            layout,
            acting,
            aim,
            press: &press,
        };
        picture.draw()
    });
    let empty = match played {
        Some(_) => "This step makes no graph.",
        None => "No graph is alive at this moment. Look at the peak, or play the step.",
    };
    let controls = match showing {
        Some(showing) => {
            let (stops, stop) = played.map_or((Rc::from([]), 0), |(_, cut, stop)| (cut.stops.as_slice().into(), stop));
            let caption = played.map(|(film, cut, stop)| cut.caption(film, outline, stop));
            html! { <Player showing={showing.clone()} {stops} {stop} {caption} starts={starts.take()} canvas={&host} {look} /> }
        }
        None => {
            let cue = Cue { step: seen.step, frame: 0 };
            let play = look.reform(move |_| {
                starts.replace(true);
                Look::Play(Some(cue))
            });
            html! {
                <>
                    if *playable { <button class="play" onclick={play}>{ icon(icon::RUN) }{ "Play the step" }</button> }
                    { key(source) }
                </>
            }
        }
    };
    html! {
        <div class="autograd">
            <div class="canvas" ref={host} role="group" aria-label="Autograd graph" tabindex="0" {onkeydown}>
                if source.nodes.is_empty() { <p class="placeholder">{ empty }</p> }
                { for drawing }
            </div>
            <div class="controls">{ controls }<div class="zooms">{ for zooms }</div></div>
        </div>
    }
}

fn key(graph: &Graph) -> Html {
    let kinds = [
        ("graph", "this step's"),
        ("retained-graphs", "earlier steps'"),
        ("parameters", "weights"),
        ("freed", "freed"),
    ];
    let kinds = kinds.map(|(class, name)| html! { <span {class}><span class="swatch" />{ name }</span> });
    html! {
        <p class="key">
            if graph.omitted > 0 { <span>{ format!("{} not drawn", plural(graph.omitted, "older node")) }</span> }
            { for kinds }
        </p>
    }
}
