//! Draws the zoom's buttons, the chart, and what is pointed at in it.

use yew::prelude::*;

use super::gestures::{Gesture, NOTCH, for_key};
use super::{Message, Props, ZoomChart};
use crate::trace::{RunKind, STEP};
use crate::web::components::icon::{self, icon};
use crate::web::components::legend::style_in;
use crate::web::components::memory_chart::{MemoryChart, peak, percent, scale};
use crate::web::components::shapes::stretched;
use crate::web::model::format::exact_size;
use crate::web::model::zoom::caption::Caption;
use crate::web::model::zoom::picture::WIDE;

const KEYS: &str = "Plus and minus zoom, Enter opens a step, and Shift with an arrow goes through its allocations.";

fn cursor(x: u32) -> Html {
    html! { <line class="cursor" x1={percent(x)} x2={percent(x)} y1="0" y2="100%" /> }
}

impl ZoomChart {
    /// What the chart lacks, in a few words and in full.
    fn note<'a>(&self, props: &'a Props) -> Option<(&'a str, &'a str)> {
        let is_missing = self.target.is_some() && self.timeline.is_none() && self.wants_inside(props);
        match &props.zooming.closeup.lack {
            Some(lack) if is_missing => Some(("Steps' ends only", lack)),
            None if is_missing && props.zooming.closeup.wanted().is_some() => Some(("Looking inside…", "")),
            None if is_missing => Some(("Steps' ends only", "Nothing more is known of these steps.")),
            _ if props.kind == Some(RunKind::Recording) && self.timeline.is_some() => {
                Some(("Totals only", "A recording has totals at a few points of a step, and no single allocations."))
            }
            _ => None,
        }
    }

    fn controls(&self, context: &Context<Self>) -> Html {
        let (props, is_whole) = (context.props(), self.target.is_none());
        let (view, is_inside) = (self.goal(props).view, self.wants_inside(props));
        let button = |name: &'static str, title: &'static str, is_spent: bool, gesture: fn() -> Gesture, face: Html| {
            let onclick = context.link().callback(move |_| Message::Gesture(gesture()));
            html! { <button aria-label={name} {title} aria-disabled={is_spent.to_string()} {onclick}>{ face }</button> }
        };
        let out = if is_whole && is_inside { "Show only each step's end (−)" } else { "Zoom out (−)" };
        let is_closest = is_inside && view.width() <= self.narrowest(view.at(0.5)) * 1.001;
        let (flip, title) = match is_whole {
            true if props.in_parts => ("One part", "Look inside a part (Enter)"),
            true => ("One step", "Look inside a step (Enter, or double-click it)"),
            false => ("Whole run", "Back to the whole run (0)"),
        };
        let (resize, face) =
            if self.is_large { ("Shrink the chart", icon::SHRINK) } else { ("Enlarge the chart", icon::ENLARGE) };
        html! {
            <div class="zoom" role="group" aria-label="Zoom">
                if let Some((note, title)) = self.note(props) { <span class="tag plain" title={title.to_owned()}>{ note }</span> }
                { button("Zoom out", out, is_whole && !is_inside, || Gesture::Zoom(NOTCH), icon(icon::SUBTRACT)) }
                { button("Zoom in", "Zoom in (+, the wheel, or a pinch)", is_closest, || Gesture::Zoom(1.0 / NOTCH), icon(icon::ADD)) }
                { button(flip, title, false, || Gesture::Flip, flip.into()) }
                { button(resize, resize, false, || Gesture::Resize, icon(face)) }
            </div>
        }
    }

    /// The marks on the chart for what is pointed at, its caption, and that as a screen reader says it.
    fn pointing(&self, props: &Props) -> Option<(Html, Html, String)> {
        let ((timeline, instant, place), lens) = (self.aimed()?, &self.picture.lens);
        let (captioner, allocation) = (props.captioner(timeline), place.map(|it| &timeline.allocations[it as usize]));
        let Caption { band, heading, tensor, lines } =
            allocation.map_or_else(|| captioner.instant(instant), |it| captioner.allocation(it, instant));
        let x = self.middle(instant.when.at)?;
        let own = self.picture.strips.iter().filter(|strip| Some(strip.allocation) == place);
        let outline = String::from_iter(own.map(|strip| scale(lens).outline(strip, true)));
        let life = allocation.map(|it| {
            let [from, to] = [it.made.map_or(0, |it| lens.x_of(it.at)), it.freed.map_or(WIDE, |it| lens.x_of(it.at))];
            html! { <line class="life" x1={percent(from)} x2={percent(to)} y1="100%" y2="100%" /> }
        });
        let marks =
            html! { <>{ cursor(x) }{ stretched(html! { <path class="pointed" d={outline} /> }) }{ for life }</> };
        let band = band.map(|band| style_in(props.kind.unwrap_or(RunKind::Recording), band));
        let (moment, total) = (captioner.moment(instant.when), exact_size(instant.bands.total()));
        let spoken = format!("{heading} {tensor}. {} In {moment}: {total} allocated", lines.join(" "));
        let card = html! {
            <div class={classes!("allocation", (x > WIDE / 2).then_some("right"))} aria-hidden="true">
                <p>
                    <strong>{ heading }</strong>{ " " }<code>{ tensor }</code>
                    if let Some(band) = band { { " " }<span class={classes!("in-band", band.class)}>{ band.name }</span> }
                </p>
                for line in lines { <p>{ line }</p> }
            </div>
        };
        Some((marks, card, spoken))
    }

    /// The middle of the instant that holds at a place, if that is in view.
    fn middle(&self, place: u64) -> Option<u32> {
        let (lens, instants) = (&self.picture.lens, &self.picture.instants);
        let range = instants.iter().map(|it| &it.0).find(|range| range.contains(&lens.x_of(place).min(WIDE - 1)));
        let is_ahead = lens.view.to < place as f64 / STEP as f64;
        range.map(|range| range.start.midpoint(range.end)).filter(|_| !is_ahead)
    }

    pub(super) fn layout(&self, context: &Context<Self>) -> Html {
        let (props, link, lens) = (context.props(), context.link(), &self.picture.lens);
        let (step, span, is_inside) = (props.step, props.plot.span, !self.picture.inside.is_empty());
        let (marks, card, spoken) = self.pointing(props).unwrap_or_else(|| {
            // The figures of a chosen step are those of its end.
            let steps = f64::from(step) + if is_inside && !props.in_parts { 1.0 } else { 0.5 };
            let chosen = (props.chosen && (0.0..=1.0).contains(&lens.view.share(steps))).then(|| lens.x(steps));
            let x = props.zooming.cursor.and_then(|place| self.middle(place)).or(chosen);
            (x.map(cursor).unwrap_or_default(), Html::default(), props.spoken.clone())
        });
        let pointer = link.callback(|event| Message::Gesture(Gesture::Pointer(event)));
        html! {
            <>
                { self.controls(context) }
                <div
                    class={classes!("scrubber", self.target.is_some().then_some("zoomed"), self.is_large.then_some("large"))}
                    ref={&self.frame}
                    role="slider"
                    tabindex="0"
                    aria-label={if props.in_parts { "Part" } else { "Step" }}
                    aria-description={KEYS}
                    aria-valuemin="0"
                    aria-valuemax={(span - 1).to_string()}
                    aria-valuenow={step.to_string()}
                    aria-valuetext={spoken}
                    aria-busy={self.moving.is_some().to_string()}
                    onpointerdown={&pointer}
                    onpointermove={&pointer}
                    onpointerup={&pointer}
                    onpointercancel={&pointer}
                    onpointerleave={&pointer}
                    onblur={link.callback(|_| Message::Gesture(Gesture::Leave))}
                    ondblclick={link.callback(|event| Message::Gesture(Gesture::DoubleClick(event)))}
                    onkeydown={link.batch_callback(move |event| for_key(&event, step, span).map(Message::Gesture))}
                >
                    <svg aria-hidden="true">
                        <MemoryChart plot={&props.plot} picture={&self.picture} axis={props.axis()} />
                        <g>{ marks }</g>
                        { for peak(&props.plot, &self.picture, props.axis()) }
                    </svg>
                    { card }
                </div>
            </>
        }
    }
}
