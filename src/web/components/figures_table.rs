//! The charts' figures as a table.

use std::rc::Rc;

use yew::prelude::*;

use super::legend::style;
use crate::trace::Band;
use crate::web::model::format::{count, loss, size};
use crate::web::model::plot::{Column, Plot};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub plot: Option<Rc<Plot>>,
}

#[component]
pub fn FiguresTable(Props { plot }: &Props) -> Html {
    let open = use_state(|| false);
    let Some(plot) = plot else { return Html::default() };
    let toggle = {
        let open = open.clone();
        move |_| open.set(!*open)
    };
    html! {
        <div class="figures">
            <button aria-expanded={open.to_string()} onclick={toggle}>{ "Show the charts as a table" }</button>
            if *open { <div class="panel" role="region" aria-label="Figures" tabindex="0">{ table(plot) }</div> }
        </div>
    }
}

fn table(plot: &Plot) -> Html {
    let is_used = |band: &Band| plot.columns.iter().any(|column| column.bands[*band] > 0);
    let bands: Vec<Band> = Band::ALL.into_iter().rev().filter(is_used).collect();
    let names = ["Step", "Allocated", "Peak", "Reserved"].into_iter().chain(bands.iter().map(|&band| style(band).name));
    let names = names.chain(["Host tensors", "Graph nodes", "Loss"]);
    let row = |(place, column): (usize, &Column)| {
        let steps = match column.to - column.from {
            1 => count(column.from),
            _ => format!("{} to {}", count(column.from), count(column.to - 1)),
        };
        let bytes = [column.bands.total(), column.peak, column.reserved].into_iter();
        let bytes = bytes.chain(bands.iter().map(|&band| column.bands[band])).chain([column.host_bytes]);
        let value = plot.losses.get(place).and_then(|column| column.loss).map_or("–".into(), loss);
        let cells = bytes.map(size).chain([count(column.nodes), value]);
        html! { <tr><th scope="row">{ steps }</th>{ for cells.map(|text| html! { <td>{ text }</td> }) }</tr> }
    };
    let is_merged = plot.columns.len() < plot.span as usize;
    html! {
        <table>
            <caption>{ "Memory at the end of each step" }{ if is_merged { ": the highest in each range" } else { "" } }</caption>
            <thead><tr>{ for names.map(|name| html! { <th scope="col">{ name }</th> }) }</tr></thead>
            <tbody>{ for plot.columns.iter().enumerate().map(row) }</tbody>
        </table>
    }
}
