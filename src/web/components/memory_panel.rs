//! The charts, which share one chosen step.

use std::rc::Rc;

use yew::prelude::*;

use super::Act;
use super::legend::{Legend, Reading};
use super::menu::{Choice, Menu};
use super::scrubber::Scrubber;
use super::trend::{Figure, Trend};
use super::zoom_chart::{ZoomChart, Zooming};
use crate::web::app::Action;
use crate::web::model::format;
use crate::web::model::playback::{Phase, Progress};
use crate::web::model::plot::Plot;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub plot: Option<Rc<Plot>>,
    pub reading: Option<Reading>,
    pub zooming: Zooming,
    pub device: usize,
    /// It is an earlier run's, since this one has given no chart, or none yet.
    pub stale: bool,
    pub waiting: bool,
    pub progress: Progress,
    pub act: Act,
}

#[component]
pub fn MemoryPanel(Props { plot, reading, zooming, device, stale, waiting, progress, act }: &Props) -> Html {
    let (Some(plot), Some(reading)) = (plot, reading) else {
        return html! {
            <section class="panel memory empty" aria-label="GPU memory">
                <p>{ if progress.phase == Phase::Running { "Waiting for the first step…" } else { "Nothing to chart yet." } }</p>
            </section>
        };
    };
    let (point, span, step, chosen) = (&reading.point, plot.span, reading.point.step, reading.chosen);
    let spoken = reading.spoken.clone();
    let devices: Vec<Choice> =
        (0..point.memory.devices.len()).map(|index| Choice::from(format!("cuda:{index}").as_str())).collect();

    let trend = |figure, name: &'static str, value: String, note: String| {
        html! {
            <section class="panel trend" aria-label={name}>
                <h3>{ name }</h3>
                <p><strong>{ value }</strong>{ " " }<span>{ note }</span></p>
                <Scrubber {span} {step} {chosen} {act}><Trend {plot} {figure} /></Scrubber>
            </section>
        }
    };
    let graphs = Some(point.memory.retained_graphs).filter(|&graphs| graphs > 0);
    let graphs = graphs.map(|graphs| format!("({})", format::plural(graphs, "retained graph"))).unwrap_or_default();
    let missing = match (point.diverged, reading.has_values) {
        (true, _) => "NaN or infinite",
        (false, true) => "none found",
        (false, false) => "not computed",
    };
    let (loss, no_loss) = point.loss.map_or(("–".into(), missing), |loss| (format::loss(loss), ""));
    let age = classes!(stale.then_some("stale"), waiting.then_some("waiting"));
    html! {
        <>
            <section class={classes!("panel", "memory", age.clone())} aria-labelledby="memory-title">
                <header>
                    <h2 id="memory-title">{ "GPU memory" }</h2>
                    if devices.len() > 1 {
                        <Menu label="Device" choices={devices} chosen={*device} onchoose={act.reform(Action::ShowDevice)} />
                    }
                    if *stale { <span class="tag">{ "From the last run that worked" }</span> }
                    if *waiting { <span class="tag earlier">{ "From the run before" }</span> }
                </header>
                <ZoomChart {plot} zooming={zooming.clone()} {step} {chosen} {spoken} {act} />
                <Legend reading={reading.clone()} device={*device} {act} />
            </section>
            <div class={classes!("trends", age)}>
                { trend(Figure::Nodes, "Live graph nodes", format::count(point.memory.nodes), graphs) }
                { trend(Figure::HostBytes, "Host tensors", reading.size(point.memory.host_bytes), String::new()) }
                { trend(Figure::Loss, "Loss", loss, no_loss.into()) }
            </div>
        </>
    }
}
