//! A small chart of one figure that the main chart does not show.

use std::rc::Rc;

use yew::prelude::*;

use super::shapes::{Scale, stretched};
use crate::web::model::plot::{Column, Plot};

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Nodes,
    HostBytes,
    Loss,
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub plot: Rc<Plot>,
    pub figure: Figure,
}

#[component]
pub fn Trend(Props { plot, figure }: &Props) -> Html {
    let paths = match figure {
        Figure::Nodes => amount(plot, |column| column.nodes),
        Figure::HostBytes => amount(plot, |column| column.host_bytes),
        Figure::Loss => loss(plot),
    };
    html! {
        <>
            <line class="grid" x1="0" x2="100%" y1="100%" y2="100%" />
            { stretched(paths) }
        </>
    }
}

fn amount(plot: &Plot, value: fn(&Column) -> u64) -> Html {
    let highest = plot.columns.iter().chain(&plot.ghost).map(value).max().unwrap_or(0).max(1);
    // A figure that stays where it began is drawn low, since a full box would look like trouble.
    let top = highest.max(3 * plot.columns.first().map_or(0, value));
    let scale = Scale { span: plot.span, bottom: 0.0, top: top as f64 * 1.05 };
    html! {
        <>
            <path class="trend-area" d={scale.area(&plot.columns, value)} />
            <path class="stroke ghost" d={scale.stairs(&plot.ghost, value)} />
            <path class="stroke trend-line" d={scale.stairs(&plot.columns, value)} />
        </>
    }
}

fn loss(plot: &Plot) -> Html {
    // From zero, like the others: an axis that hugs the values makes a drama of noise.
    let losses = plot.losses.iter().filter_map(|column| column.loss);
    let (bottom, top) = losses.fold((0.0, f64::MIN_POSITIVE), |(low, high), loss| (loss.min(low), loss.max(high)));
    let scale = Scale { span: plot.span, bottom, top: top + (top - bottom) * 0.05 };
    html! { <path class="stroke trend-line" d={scale.line(&plot.losses, |column| column.loss)} /> }
}
