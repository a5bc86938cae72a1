//! The chart's key, which is also a table of the figures at one step.

use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use crate::trace::{Band, Inspection, RunKind};
use crate::web::app::Action;
use crate::web::model::format;
use crate::web::model::playback::Scene;
use crate::web::model::recording::{Moment, Point};
use crate::web::model::selection::{moment_name, moment_of};
use crate::web::model::zoom::Pointed;

pub struct BandStyle {
    pub class: &'static str,
    pub name: &'static str,
    pub meaning: &'static str,
}

pub fn style(band: Band) -> BandStyle {
    let (class, name, meaning) = match band {
        Band::Workspace => ("workspace", "Workspaces", "Scratch memory that cuBLAS takes once and keeps"),
        Band::Parameters => ("parameters", "Parameters", "The model's weights"),
        Band::Gradients => ("gradients", "Gradients", "The parameters' .grad tensors"),
        Band::OptimizerState => ("optimizer", "Optimizer state", "Momentum and running averages"),
        Band::Other => ("other", "Other tensors", "Data, outputs and whatever else no other band claims"),
        Band::Graph => ("graph", "This step's graph", "Saved for backward in this step"),
        Band::RetainedGraphs => {
            ("retained-graphs", "Retained graphs", "Saved in an earlier step, for a backward that has not come")
        }
        Band::RetainedTensors => {
            ("retained-tensors", "Retained tensors", "Made in an earlier step and still referenced")
        }
    };
    BandStyle { class, name, meaning }
}

/// A snapshot shows what made a block, and not what it is for.
pub fn style_in(kind: RunKind, band: Band) -> BandStyle {
    let (name, meaning) = match band {
        _ if kind == RunKind::Recording => return style(band),
        Band::Workspace => return style(band),
        Band::Parameters => ("Weights", "Made while a module was built, loaded or moved"),
        Band::Gradients => ("Made in backward", "Gradients, and backward's temporaries"),
        Band::OptimizerState => ("Made by the optimizer", "Its state, and its temporaries"),
        Band::Other => ("Other or unknown", "Made elsewhere, or with no stack to tell by"),
        Band::Graph => ("Made in forward", "Made inside a module, in this step"),
        Band::RetainedGraphs => ("Earlier forwards", "Made inside a module in an earlier step, and still allocated"),
        Band::RetainedTensors => ("Other earlier tensors", "Made elsewhere in an earlier step, and still allocated"),
    };
    BandStyle { name, meaning, ..style(band) }
}

/// The figures at one moment.
#[derive(Clone, PartialEq)]
pub struct Reading {
    pub title: String,
    /// What a screen reader says of the chart's column.
    pub spoken: String,
    pub point: Point,
    /// The user chose it.
    pub chosen: bool,
    /// The step's values have been computed, so a loss that is missing was not to be had.
    pub has_values: bool,
    /// The previous run's allocated bytes at this step, or at its end if it was shorter.
    ghost: Option<u64>,
    /// The chart draws a previous run, which needs its key even at a moment that it has no figure for.
    has_ghost: bool,
}

impl Reading {
    /// At the end of a step, or else of the last.
    pub fn at(step: Option<u32>, scene: Scene, chosen: bool, device: usize) -> Option<Reading> {
        let mut point = scene.memory.at(step.unwrap_or(u32::MAX))?.clone();
        // While values are being computed, the latest loss stands in for the last.
        let computed = scene.losses.at(point.step).filter(|computed| !chosen || computed.step == point.step);
        (point.loss, point.diverged) = computed.map_or((None, false), |computed| (computed.loss, computed.diverged));
        let ghost = scene.ghost.and_then(|ghost| ghost.at(point.step)).map(|point| point.allocated(device));
        let title = match (point.moment, moment_name(moment_of(&point), None)) {
            (Moment::StepEnd { epoch: Some(epoch) }, name) => format!("{name}, in epoch {epoch}"),
            (_, name) => name,
        };
        let spoken = format!("{title}: {} allocated", format::exact_size(point.allocated(device)));
        let has_values = computed.is_some() && scene.losses.has_values;
        Some(Reading { title, spoken, point, chosen, has_values, ghost, has_ghost: scene.ghost.is_some() })
    }

    /// At a moment that the chart has no column for.
    pub fn of(seen: &Inspection, scene: Scene, chosen: bool, device: usize) -> Option<Reading> {
        let near = Reading::at(chosen.then_some(seen.step), scene, chosen, device)?;
        let ghost = near.ghost.filter(|_| moment_of(&near.point) == seen.moment);
        let point = Point { memory: seen.memory.clone(), ..near.point };
        Some(Reading { title: moment_name(seen.moment, Some(seen)), point, ghost, ..near })
    }

    /// At an instant within a step.
    pub fn within(pointed: &Pointed, scene: Scene, device: usize) -> Option<Reading> {
        let mut reading = Reading::at(Some(pointed.step), scene, true, device)?;
        let memory = reading.point.memory.devices.get_mut(device)?;
        (memory.bands, memory.reserved) = (pointed.bands, pointed.reserved);
        Some(Reading { title: pointed.title.clone(), ghost: None, ..reading })
    }

    /// Exact for a step that the user chose, and rounded otherwise.
    pub fn size(&self, bytes: u64) -> String {
        if self.chosen { format::exact_size(bytes) } else { format::size(bytes) }
    }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub reading: Reading,
    pub device: usize,
    pub act: Act,
}

#[component]
pub fn Legend(Props { reading, device, act }: &Props) -> Html {
    let memory = reading.point.device(*device);
    let row = |class: Classes, name: Html, meaning: &'static str, bytes: Option<u64>| {
        html! {
            <tr class={classes!(class, (bytes == Some(0)).then_some("zero"))} title={meaning}>
                <th scope="row"><span class="swatch" />{ name }</th>
                <td>{ bytes.map_or("–".into(), |bytes| reading.size(bytes)) }</td>
            </tr>
        }
    };
    let bands = Band::ALL.into_iter().rev().map(|band| {
        let BandStyle { class, name, meaning } = style(band);
        row(classes!(class), name.into(), meaning, Some(memory.bands[band]))
    });
    let previous = html! {
        <>
            { "Previous run" }
            <button class="quiet" aria-label="Hide the previous run" onclick={act.reform(|_| Action::ForgetGhost)}>
                { icon(icon::CLOSE) }
            </button>
        </>
    };
    html! {
        <table class="legend">
            <caption>{ &reading.title }</caption>
            <tbody>{ for bands }</tbody>
            <tbody class="totals">
                { row(classes!("allocated"), "Allocated".into(), "torch.cuda.memory_allocated()", Some(memory.bands.total())) }
                { row(classes!("peak"), "Peak in step".into(), "The most allocated since the step before", Some(memory.peak.total())) }
                { row(classes!("reserved"), "Reserved".into(), "torch.cuda.memory_reserved()", Some(memory.reserved)) }
                if reading.has_ghost {
                    { row(classes!("ghost"), previous, "Allocated memory before your last change", reading.ghost) }
                }
            </tbody>
        </table>
    }
}
