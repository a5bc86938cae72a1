//! A real run's chart and its key, with any run that it is compared with behind it.

use std::rc::Rc;

use yew::prelude::*;

use super::Message;
use crate::trace::{Band, Chart, DeviceMemory, Moment, RunKind};
use crate::web::app::Action;
use crate::web::components::icon::{self, icon};
use crate::web::components::legend::{BandStyle, style_in};
use crate::web::components::menu::{Choice, Menu};
use crate::web::components::scrubber::Scrubber;
use crate::web::components::trend::{Figure, Trend};
use crate::web::components::zoom_chart::{ZoomChart, Zooming};
use crate::web::model::format::{count, exact_size, size};
use crate::web::model::plot::Plot;
use crate::web::model::real_runs::Shown;

/// How the two runs differ.
fn comparison(shown: &Shown, other: &Shown, send: &Callback<Message>) -> Html {
    let (now, then) = (shown.chart().totals, other.chart().totals);
    let pair = |now: u64, then: u64| html! { <><strong>{ size(now) }</strong>{ " against " }{ size(then) }</> };
    let is_alike = shown.chart().by_step == other.chart().by_step;
    html! {
        <section class="panel compared" aria-label="Comparison">
            <p>
                { "Compared with " }<code>{ &other.run.name }</code>{ ": a peak of " }{ pair(now.peak_allocated, then.peak_allocated) }
                { ", and at the end " }{ pair(now.end_allocated, then.end_allocated) }{ "." }
                if !is_alike { { " Only one of the two has steps, so they do not line up." } }
            </p>
            if other.seen().is_some() { <button onclick={send.reform(|_| Message::Swap)}>{ "Swap" }</button> }
            <button class="quiet" aria-label="Stop comparing" onclick={send.reform(|_| Message::DropCompared)}>{ icon(icon::CLOSE) }</button>
        </section>
    }
}

/// The whole run's figures, to the byte.
pub fn totals(Chart { device, totals, .. }: &Chart) -> Html {
    let has_requests = totals.peak_requested.is_some();
    let row = |name: &str, bytes: u64, requested: Option<u64>| {
        html! { <tr><th scope="row">{ name }</th><td>{ count(bytes) }</td>if has_requests { <td>{ for requested.map(count) }</td> }</tr> }
    };
    html! {
        <section class="panel whole-run" aria-label="The whole run">
            <table>
                <thead>
                    <tr>
                        <th scope="col">{ format!("cuda:{device}") }</th>
                        <th scope="col">{ "Bytes" }</th>
                        if has_requests { <th scope="col" title="Before the allocator's rounding">{ "As requested" }</th> }
                    </tr>
                </thead>
                <tbody>
                    { row("At the peak", totals.peak_allocated, totals.peak_requested) }
                    { row("At the end", totals.end_allocated, totals.end_requested) }
                    { row("Last reserved", totals.end_reserved, None) }
                </tbody>
            </table>
        </section>
    }
}

pub fn panels(
    shown: &Shown,
    compared: Option<&Shown>,
    plot: &Rc<Plot>,
    hovered: Option<u32>,
    send: &Callback<Message>,
) -> Html {
    let (chart, act, span) = (shown.chart(), send.reform(Message::Chart), plot.span);
    let picked = if let Some(Moment::Step(step)) = shown.selection.moment { Some(step) } else { None };
    let instant = shown.closeup.pointed.as_ref();
    let pointed = instant.map(|it| it.step).or(hovered).or(picked);
    let seen = shown.seen().map(|it| &it.inspection).filter(|_| pointed.is_none());
    // A moment between two of the chart's points has figures of its own.
    let between = seen.filter(|it| !matches!(it.moment, Moment::Step(_)));
    let between = between.and_then(|it| Some((it.moment, it.memory.devices.get(usize::from(chart.device))?)));
    let at_rest = seen.filter(|it| between.is_some() || matches!(it.moment, Moment::Step(_)));
    let at_rest = at_rest.map(|it| if let Moment::Step(step) = it.moment { step } else { it.step });
    let (step, chosen) = (pointed.or(at_rest).unwrap_or(u32::MAX).min(span - 1), pointed.is_some());
    let point = shown.point(step);
    let (moment, memory) = between.unwrap_or((Moment::Step(point.step), &point.memory));
    let (title, memory) = match instant {
        Some(it) => (it.title.clone(), DeviceMemory { bands: it.bands, reserved: it.reserved, ..memory.clone() }),
        None => (shown.moment_name(moment), memory.clone()),
    };
    let figure = if chosen { exact_size } else { size };

    let row = |class: &'static str, name: &str, meaning: &'static str, bytes: u64| {
        html! {
            <tr class={classes!(class, (bytes == 0).then_some("zero"))} title={meaning}>
                <th scope="row"><span class="swatch" />{ name }</th><td>{ figure(bytes) }</td>
            </tr>
        }
    };
    // That a snapshot's band is empty throughout may only mean that its stacks do not tell.
    let is_used = |band: Band| memory.bands[band] > 0 || chart.points.iter().any(|it| it.memory.bands[band] > 0);
    let bands =
        Band::ALL.into_iter().rev().filter(|&band| shown.run.kind == RunKind::Recording || is_used(band)).map(|band| {
            let BandStyle { class, name, meaning } = style_in(shown.run.kind, band);
            row(class, name, meaning, memory.bands[band])
        });
    let trend = |figure, name: &'static str, value: String| {
        html! {
            <section class="panel trend" aria-label={name}>
                <h3>{ name }</h3>
                <p><strong>{ value }</strong></p>
                <Scrubber {span} {step} {chosen} act={&act}><Trend {plot} {figure} /></Scrubber>
            </section>
        }
    };
    let devices =
        Vec::from_iter(shown.run.charts.iter().map(|it| Choice::from(format!("cuda:{}", it.device).as_str())));
    let spoken = format!("{title}: {} allocated", exact_size(memory.bands.total()));
    let zooming = Zooming { closeup: shown.closeup.clone(), pinned: picked, ..Zooming::default() };
    html! {
        <>
            if let Some(other) = compared { { comparison(shown, other, send) } }
            <section class={classes!("panel", "memory", (!chart.by_step).then_some("parts"))} aria-label="GPU memory">
                <header>
                    <h2>{ "GPU memory" }</h2>
                    if devices.len() > 1 {
                        <Menu label="Device" choices={devices} chosen={shown.chart} onchoose={act.reform(Action::ShowDevice)} />
                    }
                    if !chart.by_step {
                        <span class="tag plain" title="It has too few steps to chart by, so its events are cut into equal parts.">
                            { "The history, in equal parts" }
                        </span>
                    }
                </header>
                <ZoomChart {plot} {zooming} {step} {chosen} {spoken} in_parts={!chart.by_step} kind={shown.run.kind} act={&act} />
                <table class="legend">
                    <caption>{ title }</caption>
                    <tbody>{ for bands }</tbody>
                    <tbody class="totals">
                        { row("allocated", "Allocated", "torch.cuda.memory_allocated()", memory.bands.total()) }
                        if chart.by_step { { row("peak", "Peak in step", "The most allocated since the step before", point.memory.peak.total()) } }
                        { row("reserved", "Reserved", "torch.cuda.memory_reserved()", memory.reserved) }
                        if let Some(other) = compared {
                            { row("ghost", "The other run", "Its allocated memory here, or at its end", other.point(step).memory.bands.total()) }
                        }
                    </tbody>
                </table>
            </section>
            if shown.run.kind == RunKind::Recording {
                <div class="trends">
                    { trend(Figure::Nodes, "Live graph nodes", count(point.nodes)) }
                    { trend(Figure::HostBytes, "Host tensors", figure(point.host_bytes)) }
                </div>
            }
        </>
    }
}
