//! The stacked chart of GPU memory.

use std::rc::Rc;

use yew::prelude::*;

use super::legend::style;
use super::shapes::{Scale, stretched, x_percent};
use crate::trace::Band;
use crate::web::model::format;
use crate::web::model::plot::{Column, Plot};

/// With more steps than this, gaps between the bars would be all that one saw.
const MAX_BARS: u32 = 60;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub plot: Rc<Plot>,
    /// What the columns are.
    #[prop_or("step")]
    pub axis: &'static str,
}

#[component]
pub fn MemoryChart(Props { plot, axis }: &Props) -> Html {
    let scale = Scale { span: plot.span, bottom: 0.0, top: plot.top as f64 };
    let allocated = |column: &Column| column.bands.total();

    // Each band is filled down to the axis, and the lower ones are painted over it, which leaves no seams.
    let bands = Band::ALL.into_iter().enumerate().rev();
    let bands =
        bands.filter(|&(_, band)| plot.columns.iter().any(|column| column.bands[band] > 0)).map(|(level, band)| {
            let top = |column: &Column| Band::ALL[..=level].iter().map(|&band| column.bands[band]).sum();
            html! { <path class={classes!("band", style(band).class)} d={scale.area(&plot.columns, top)} /> }
        });
    let paths = html! {
        <>
            <path class="ghost-area" d={scale.area(&plot.ghost, allocated)} />
            { for bands }
            if plot.span <= MAX_BARS { <path class="gaps" d={scale.gaps(&plot.columns)} /> }
            <path class="stroke reserved" d={scale.stairs(&plot.columns, |column| column.reserved)} />
            <path class="stroke peak" d={scale.stairs(&plot.columns, |column| column.peak)} />
            <path class="stroke ghost" d={scale.stairs(&plot.ghost, allocated)} />
        </>
    };

    let (unit, unit_name) = format::unit(plot.grid);
    let grid = (0..=plot.top / plot.grid).map(|line| {
        let y = scale.y_percent(line * plot.grid);
        let label =
            if line == 0 { "0".into() } else { format!("{} {unit_name}", format::count(line * plot.grid / unit)) };
        html! {
            <>
                <line class="grid" x1="0" x2="100%" y1={y.clone()} y2={y.clone()} />
                <text class="y-label" x="-8" {y}>{ label }</text>
            </>
        }
    });
    let ticks = plot.ticks().map(|step| {
        html! { <text class="x-label" x={x_percent(step, plot.span)} y="100%" dy="1.4em">{ format::count(step) }</text> }
    });
    let failures = plot.out_of_memory.iter().map(|&step| {
        let x = x_percent(step, plot.span);
        html! { <line class="stroke failure" x1={x.clone()} x2={x} y1="0" y2="100%" /> }
    });
    html! {
        <>
            { for grid }
            { stretched(paths) }
            { for ticks }
            <text class="y-label" x="-8" y="100%" dy="1.1em">{ *axis }</text>
            { for failures }
            if let Some(limit) = plot.limit {
                <line class="stroke limit" x1="0" x2="100%" y1={scale.y_percent(limit)} y2={scale.y_percent(limit)} />
                <text class="mark" x="4" y={scale.y_percent(limit)} dy="1.3em">
                    { format!("The GPU is full at {}", format::size(limit)) }
                </text>
            }
            if let Some(&step) = plot.out_of_memory.last() {
                <text
                    class={classes!("mark", (step >= plot.span / 2).then_some("leftward"))}
                    x={x_percent(step, plot.span)}
                    y="-4"
                >
                    { "Out of memory" }
                </text>
            }
        </>
    }
}
