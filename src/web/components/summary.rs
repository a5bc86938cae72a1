//! The banner while there is no verdict: how the run ended, and what it kept from earlier steps.

use yew::prelude::*;

use super::Act;
use crate::trace::{Band, Site};
use crate::web::app::Action;
use crate::web::model::format::{plural, size};
use crate::web::model::playback::{Phase, Playback, Progress, Scene, is_out_of_memory};
use crate::web::model::recording::{Moment, Point};

const HOST_LIMIT: &str = "In a browser, a script's Python objects may take 2 GiB of real memory. That is memgrad's limit, \
                          and not the modelled GPU's.";

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Neutral,
    Good,
    Warning,
    Error,
}

#[derive(Clone, PartialEq)]
pub struct Verdict {
    severity: Severity,
    headline: String,
    detail: String,
    site: Option<Site>,
    /// What only the page knows of how the run ended.
    pub note: Option<&'static str>,
    /// How the last change moved allocated memory.
    pub comparison: Option<String>,
}

impl Verdict {
    /// `is_explained` tells that a lesson goes with the script, which may keep graph nodes on purpose.
    pub fn new(playback: &Playback, device: usize, is_explained: bool) -> Verdict {
        let (failure, Progress { phase, site: running, .. }) = (playback.failure(), &playback.progress());
        // An earlier run's figures stay up only for the instant before this one reports.
        let scene = playback.scene().filter(|scene| !scene.stale && (!scene.waiting || playback.is_starting()));
        let verdict = |severity, headline: &str, detail: &str, site| Verdict {
            severity,
            headline: headline.into(),
            detail: detail.into(),
            site,
            note: failure.is_some_and(|failure| failure.kind == "MemoryError").then_some(HOST_LIMIT),
            comparison: None,
        };
        let provisional = scene.and_then(|scene| scene.memory.provisional);
        if let Phase::Crashed(reason) = phase {
            return verdict(Severity::Error, "The engine stopped", reason, None);
        }
        if let Phase::TimedOut(seconds) = phase
            && scene.is_none()
        {
            let detail = format!("It was still running after {} minutes. Edit it, or press Run.", seconds / 60);
            return verdict(Severity::Error, "The script took too long", &detail, *running);
        }
        // The diagnosis's notes say why. An error that ended such a run may be memgrad's own.
        if !is_explained && playback.diagnosis().is_some_and(|it| it.inconclusive && !it.searching) {
            let site = failure.and_then(|failure| failure.site).or(provisional);
            return verdict(Severity::Neutral, "Inconclusive: this run gives no verdict", "", site);
        }
        if let Some(site) = provisional {
            let detail = format!(
                "{} depends on a value that has not been computed, so from there PyTorch may do otherwise.",
                site.capitalized()
            );
            return verdict(Severity::Neutral, "This chart is provisional", &detail, Some(site));
        }
        if let Some(failure) = failure {
            let error = scene.and_then(|scene| scene.memory.out_of_memory.last()).filter(|_| is_out_of_memory(failure));
            let Some(error) = error else {
                return verdict(Severity::Error, &failure.kind, &failure.message, failure.site);
            };
            let memory = error.memory.devices.get(usize::from(error.device)).cloned().unwrap_or_default();
            let headline = match error.steps_before {
                0 => "CUDA out of memory".into(),
                steps => format!("CUDA out of memory after {}", plural(steps, "step")),
            };
            let (tried, limit, held) = (size(error.tried), size(memory.limit), size(memory.bands.total()));
            let mut detail = format!("PyTorch asked for {tried} more, with {held} of {limit} allocated.");
            if let retained @ 1.. = memory.bands[Band::RetainedGraphs] {
                detail += &format!(" Graphs from earlier steps hold {}.", size(retained));
            }
            return verdict(Severity::Error, &headline, &detail, error.site.known());
        }
        match scene.and_then(|scene| Some((scene, scene.memory.points().last()?))) {
            Some((scene, last)) => {
                let (severity, headline) = retained(scene, last, device, is_explained);
                let end = scene.ghost.filter(|_| !scene.growing).and_then(|ghost| ghost.points().last());
                let (now, before) = (size(last.allocated(device)), end.map(|end| size(end.allocated(device))));
                let comparison = (before.filter(|before| *before != now))
                    .map(|before| format!("It ends with {now} allocated, where the previous run had {before}."));
                let is_cut_short = matches!(phase, Phase::Stopped | Phase::TimedOut(_));
                let note = is_cut_short.then_some("The run was stopped, so these figures are no verdict.");
                Verdict {
                    severity,
                    headline,
                    detail: course(scene, last, device),
                    site: running.filter(|_| is_cut_short),
                    note,
                    comparison,
                }
            }
            None if *phase == Phase::Running => {
                let detail = running.map(|site| format!("It is in a loop, on {site}. ")).unwrap_or_default();
                verdict(
                    Severity::Neutral,
                    "Running the script",
                    &(detail + "The chart draws as each step ends."),
                    *running,
                )
            }
            None => {
                let detail = running.map(|site| format!("It was in a loop, on {site}. ")).unwrap_or_default();
                let headline = "The run ended before its first step";
                verdict(Severity::Neutral, headline, &(detail + "Edit the script or press Run."), *running)
            }
        }
    }
}

/// What earlier steps have left behind at `last`. It is a warning if there is more than there was half-way.
/// Outside a lesson, only a diagnosis may call a run good.
fn retained(scene: Scene, last: &Point, device: usize, is_explained: bool) -> (Severity, String) {
    let left = |point: &Point| {
        let bands = point.device(device).bands;
        (point.memory.retained_graphs, bands[Band::RetainedGraphs], bands[Band::RetainedTensors])
    };
    if last.moment == Moment::ScriptEnd {
        return (Severity::Neutral, format!("The script ends with {} allocated", size(last.allocated(device))));
    }
    let half_way = scene.memory.at(last.step.div_ceil(2)).unwrap_or(last);
    let ((graphs, saved, kept), (graphs_then, saved_then, kept_then)) = (left(last), left(half_way));
    let severity = if (graphs > graphs_then && !is_explained) || saved + kept > saved_then + kept_then {
        Severity::Warning
    } else if is_explained && graphs == 0 && saved == 0 && last.memory.host_bytes <= half_way.memory.host_bytes {
        Severity::Good
    } else {
        Severity::Neutral
    };
    let steps = plural(graphs, "earlier step");
    let headline = match (graphs, saved, kept) {
        (0, 0, 0) => "No graph or GPU tensor is left over from earlier steps".into(),
        (0, 0, _) => format!("Earlier steps have left no graph, and {} of GPU tensors", size(kept)),
        (0, ..) => format!("Tensors from earlier steps hold {} on the GPU", size(saved + kept)),
        (_, 0, 0) => format!("Graphs from {steps} are still alive, in host RAM only"),
        (_, 0, _) => format!("Graphs from {steps} are alive in host RAM, with {} on the GPU", size(kept)),
        _ => format!("Graphs from {steps} are still alive, holding {} on the GPU", size(saved)),
    };
    (severity, headline)
}

/// How allocated memory went over the run.
fn course(scene: Scene, last: &Point, device: usize) -> String {
    let whole_run = scene.memory.end.as_ref().and_then(|end| end.devices.get(device));
    let peak = whole_run.map(|memory| format!(" Peak: {}.", size(memory.peak.total()))).unwrap_or_default();
    let (from, to) = (scene.memory.points()[0].allocated(device), last.allocated(device));
    let steps = plural(last.step + 1, "step");
    let course = match last.moment {
        Moment::ScriptEnd => "No loop was found to chart.".into(),
        _ if last.step == 0 => format!("Allocated: {}.", size(to)),
        _ if from == to => format!("Allocated: {} after both the first and the last of {steps}.", size(to)),
        _ => format!("Allocated: from {} to {} in {steps}.", size(from), size(to)),
    };
    format!("{course}{peak}")
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub verdict: Verdict,
    pub act: Act,
    #[prop_or_default]
    pub children: Html,
}

#[component]
pub fn Summary(Props { verdict, act, children }: &Props) -> Html {
    let class = match verdict.severity {
        Severity::Neutral => "neutral",
        Severity::Good => "good",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    html! {
        <section class={classes!("panel", "summary", class)} aria-label="Summary" tabindex="0">
            <div>
                <h2>{ &verdict.headline }</h2>
                if !verdict.detail.is_empty() { <p>{ &verdict.detail }</p> }
                if let Some(comparison) = &verdict.comparison { <p class="comparison">{ comparison }</p> }
                { children.clone() }
            </div>
            if let Some(site) = verdict.site {
                <button onclick={act.reform(move |_| Action::GoTo(site))}>{ site.capitalized() }</button>
            }
        </section>
    }
}
