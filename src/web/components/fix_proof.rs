//! What a fix changes: the text, the memory, and the results.

use yew::prelude::*;

use crate::trace::{Change, DiffLine, Figures, File, FindingKind, Fix};
use crate::web::model::format::{count, plural, size};
use crate::web::model::texts::name_of;

/// The figure that shows best what the fix is worth.
pub fn gain(kind: FindingKind, Fix { before, after, .. }: &Fix) -> String {
    let sizes = |name, before, after| format!("{name} {} → {}", size(before), size(after));
    let figure = match kind {
        FindingKind::Error | FindingKind::Peak | FindingKind::Fragmentation => "the error is gone".to_owned(),
        _ if *before == Figures::default() => "the memory is no longer held".to_owned(),
        FindingKind::HostGrowth if after.host_bytes < before.host_bytes / 2 => {
            sizes("host tensors", before.host_bytes, after.host_bytes)
        }
        // A step may end at a low point of what grows.
        FindingKind::HostGrowth if after.nodes >= before.nodes => "the growth is gone".to_owned(),
        FindingKind::DeviceGrowth if after.device_bytes >= before.device_bytes => "the growth is gone".to_owned(),
        FindingKind::HostGrowth => format!("graph nodes {} → {}", count(before.nodes), count(after.nodes)),
        FindingKind::Held if after.peak_bytes < before.peak_bytes => sizes("peak", before.peak_bytes, after.peak_bytes),
        FindingKind::Held | FindingKind::DeviceGrowth => sizes("allocated", before.device_bytes, after.device_bytes),
    };
    format!("Proven by a rerun: {figure}.")
}

pub fn edit(diff: &[DiffLine]) -> Html {
    let line = |DiffLine { added, line, text, .. }: &DiffLine| {
        let text = format!("{line:>3} {} {text}", if *added { '+' } else { '-' });
        if *added {
            html! { <ins>{ text }</ins> }
        } else {
            html! { <del>{ text }</del> }
        }
    };
    let is_of_script_only = diff.iter().all(|line| line.file == File::SCRIPT);
    let files = diff.chunk_by(|a, b| a.file == b.file).map(|lines| {
        html! { <>if !is_of_script_only { <strong>{ name_of(lines[0].file.0) }</strong> }{ for lines.iter().map(line) }</> }
    });
    html! { <pre role="group" aria-label="The edit">{ for files }</pre> }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub fix: Fix,
}

#[component]
pub fn FixProof(Props { fix }: &Props) -> Html {
    let row = |name: &'static str, figures: &Figures| {
        let sizes = [figures.peak_bytes, figures.device_bytes, figures.host_bytes].map(size);
        let cells = sizes.into_iter().chain([count(figures.nodes)]).map(|text| html! { <td>{ text }</td> });
        html! { <tr><th scope="row">{ name }</th>{ for cells }</tr> }
    };
    let titles = ["GPU peak", "GPU, after the step", "Host tensors", "Graph nodes"];
    let check = |what: &str, change| match change {
        Change::Same => html! { <li class="same">{ format!("{what} stay the same") }</li> },
        Change::Different => html! { <li class="different">{ format!("{what} change") }</li> },
        Change::NotChecked => html! { <li>{ format!("{what} were not compared") }</li> },
    };
    html! {
        <div class="proof">
            { edit(&fix.diff) }
            // A fragment's stand-ins give no figures.
            if fix.before != Figures::default() {
                <table aria-label="Memory before and after the fix">
                    <thead><tr><td />{ for titles.into_iter().map(|title| html! { <th scope="col">{ title }</th> }) }</tr></thead>
                    <tbody>{ row("Before", &fix.before) }{ row("After", &fix.after) }</tbody>
                </table>
            }
            <ul>
                { check("Printed values", fix.output) }
                { check("Gradients", fix.gradients) }
                if let Some(steps) = fix.stopped_after { <li>{ format!("The rerun was ended after {}", plural(steps, "step")) }</li> }
            </ul>
        </div>
    }
}
