//! The chart's key, which is also a table of the figures at one step.

use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use crate::trace::Band;
use crate::web::app::Action;
use crate::web::model::format;
use crate::web::model::playback::Scene;
use crate::web::model::recording::{Moment, Point};

pub struct BandStyle {
    pub class: &'static str,
    pub name: &'static str,
    meaning: &'static str,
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

/// The figures at the step that the user chose, or else at the last.
#[derive(Clone, PartialEq)]
pub struct Reading {
    pub point: Point,
    pub chosen: bool,
    /// The previous run's allocated bytes at this step, or at its end if it was shorter.
    ghost: Option<u64>,
}

impl Reading {
    pub fn new(scene: Scene, step: Option<u32>, device: usize) -> Option<Reading> {
        let mut point = scene.memory.at(step.unwrap_or(u32::MAX))?.clone();
        // While values are being computed, the latest loss stands in for the last.
        let computed = scene.losses.at(point.step).filter(|computed| step.is_none() || computed.step == point.step);
        point.loss = computed.and_then(|computed| computed.loss);
        let ghost = scene.ghost.and_then(|ghost| ghost.at(point.step)).map(|point| point.allocated(device));
        Some(Reading { point, chosen: step.is_some(), ghost })
    }

    pub fn title(&self) -> String {
        let step = format::count(self.point.step);
        match self.point.moment {
            Moment::StepEnd { epoch: None } => format!("After step {step}"),
            Moment::StepEnd { epoch: Some(epoch) } => format!("After step {step}, in epoch {epoch}"),
            Moment::OutOfMemory => "When memory ran out".into(),
            Moment::ScriptEnd => "At the script's end".into(),
        }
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
    let row = |class: Classes, name: Html, meaning: &'static str, bytes: u64| {
        html! {
            <tr class={classes!(class, (bytes == 0).then_some("zero"))} title={meaning}>
                <th scope="row"><span class="swatch" />{ name }</th>
                <td>{ reading.size(bytes) }</td>
            </tr>
        }
    };
    let bands = Band::ALL.into_iter().rev().map(|band| {
        let BandStyle { class, name, meaning } = style(band);
        row(classes!(class), name.into(), meaning, memory.bands[band])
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
            <caption>{ reading.title() }</caption>
            <tbody>{ for bands }</tbody>
            <tbody class="totals">
                { row(classes!("allocated"), "Allocated".into(), "torch.cuda.memory_allocated()", memory.bands.total()) }
                { row(classes!("peak"), "Peak in step".into(), "The most allocated since the step before", memory.peak.total()) }
                { row(classes!("reserved"), "Reserved".into(), "torch.cuda.memory_reserved()", memory.reserved) }
                if let Some(bytes) = reading.ghost {
                    { row(classes!("ghost"), previous, "Allocated memory before your last change", bytes) }
                }
            </tbody>
        </table>
    }
}
