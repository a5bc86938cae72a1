//! The line along the bottom: what is computing, and how far it has got.

use gloo::timers::callback::Interval;
use js_sys::Date;
use yew::prelude::*;

use crate::trace::{Backend, Compute};
use crate::web::model::format::{count, plural};
use crate::web::model::playback::{Phase, Progress};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub progress: Progress,
    /// Changes with each run.
    pub run: u32,
    /// How much of the engine has arrived, from 0 to 1.
    pub download: f64,
    pub compute: Compute,
}

#[component]
pub fn StatusLine(Props { progress, run, download, compute }: &Props) -> Html {
    let running = progress.phase == Phase::Running;
    let started = use_memo((*run, *download < 1.0), |_| Date::now());
    let ended = use_memo((*run, running), |_| Date::now());
    let redraw = use_force_update();
    use_effect_with(running, |&running| {
        let clock = running.then(|| Interval::new(250, move || redraw.force_update()));
        || drop(clock)
    });
    let seconds = (if running { Date::now() } else { *ended } - *started).max(0.0) / 1000.0;

    let exit_code = progress.outcome.as_ref().map_or(0, |outcome| outcome.exit_code);
    let (class, state) = match (&progress.phase, &progress.backend) {
        (Phase::Running, _) if *download < 1.0 => ("busy", "Loading the engine".into()),
        (Phase::Running, None) => ("busy", "Starting".into()),
        (Phase::Running, Some(Backend::Shapes)) => ("busy", "Measuring memory".into()),
        (Phase::Running, Some(_)) => ("busy", "Computing values".into()),
        (Phase::Done, _) if exit_code == 0 => ("good", "Finished".into()),
        (Phase::Done, _) => ("bad", format!("Exited with code {exit_code}")),
        (Phase::Stopped, _) => ("idle", "Stopped".into()),
        (Phase::TimedOut(seconds), _) => ("bad", format!("Stopped at the time limit of {} minutes", seconds / 60)),
        (Phase::Crashed(_), _) => ("bad", String::from("The engine stopped")),
    };
    let (fraction, steps) = match (progress.steps, progress.total_steps) {
        _ if *download < 1.0 => (Some(*download), None),
        (0, _) => (None, None),
        (done, None) => (None, Some(plural(done, "step"))),
        (done, Some(all)) => {
            (Some(f64::from(done) / f64::from(all)), Some(format!("{} of {}", count(done), plural(all, "step"))))
        }
    };
    let warning = progress.values_skipped.clone().or_else(|| {
        let fell_back = *compute == Compute::Gpu && progress.backend == Some(Backend::Cpu);
        fell_back.then(|| "WebGPU is not available here, so the CPU computed the values.".into())
    });
    html! {
        <footer class="status">
            <span class={classes!("state", class)} role="status">{ state }</span>
            if running {
                <progress aria-label="Progress" value={fraction.map(|fraction| fraction.to_string())} />
                if let Some(steps) = steps { <span>{ steps }</span> }
            }
            if let Some(site) = progress.site { <span>{ format!("on {site}") }</span> }
            if *download >= 1.0 { <span>{ format!("{:.*} s", if running { 1 } else { 2 }, seconds) }</span> }
            if let Some(warning) = warning { <span class="warning">{ warning }</span> }
            <span class="backend">{ backend(progress) }</span>
            <a href="licenses/notices.txt" target="_blank" rel="noopener">{ "Licences" }</a>
        </footer>
    }
}

fn backend(progress: &Progress) -> String {
    match &progress.backend {
        None => String::new(),
        Some(Backend::Shapes) if progress.values_skipped.is_some() => "They print as ?".into(),
        Some(Backend::Shapes) => "Shapes only: a value that was not computed prints as ?".into(),
        Some(Backend::Cpu) => "Values computed on the CPU".into(),
        Some(Backend::Gpu { adapter }) => {
            let mut text = String::from("Values computed on WebGPU");
            if !adapter.is_empty() {
                text += &format!(" ({adapter})");
            }
            if let Some(outcome) = progress.outcome.as_ref().filter(|outcome| outcome.dispatches > 0) {
                text += &format!(", {}", plural(outcome.dispatches, "shader run"));
            }
            text
        }
    }
}
