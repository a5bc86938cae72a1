//! One step, a statement at a time. The editor and the views follow the statement that is chosen.

use yew::prelude::*;

use super::legend::style;
use super::scrubber::Scrubber;
use super::shapes::{Scale, stretched, x_percent};
use super::{Act, sometimes};
use crate::trace::{Band, Moment};
use crate::web::app::Action;
use crate::web::inspector::{Look, Sight};
use crate::web::model::format::{count, size};
use crate::web::model::plot::Column;

/// The strip's widths, in rem, at which `charts.css` shows more of its line numbers.
const WIDTHS: [u32; 6] = [6, 9, 13, 18, 26, 36];

/// The least width at which a label has room. Every second label goes as the strip narrows, and then every second again.
fn room_for(index: u32, span: u32, digits: u32) -> Option<u32> {
    let columns = 1 << (index | span.next_power_of_two()).trailing_zeros();
    // A digit is under half a rem wide, and half a rem parts two numbers.
    WIDTHS.into_iter().find(|width| 2 * width * columns >= span * (digits + 1))
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub sight: Sight,
    pub act: Act,
}

#[component]
pub fn LineStrip(Props { sight, act }: &Props) -> Html {
    let Some(seen) = sight.inspection.as_ref().filter(|seen| !seen.statements.is_empty()) else {
        let hint = match sight.last_step {
            _ if sight.waiting => "…",
            Some(_) => "Click a step in the chart to go through it.",
            None => return Html::default(),
        };
        return html! {
            <section class="panel trend strip" aria-label="Line by line"><h3>{ "Line by line" }</h3><p>{ hint }</p></section>
        };
    };
    let (step, span) = (seen.step, seen.statements.len() as u32);
    let chosen = match sight.moment {
        Some(Moment::Statement { step: same, index }) if same == step => Some(index.min(span - 1)),
        _ => None,
    };
    let index = chosen.unwrap_or(span - 1);
    let statement = &seen.statements[index as usize];
    let bytes = statement.bands.total();
    let change = match index.checked_sub(1).map(|before| seen.statements[before as usize].bands.total()) {
        Some(before) if before < bytes => format!(", +{}", size(bytes - before)),
        Some(before) if before > bytes => format!(", −{}", size(before - bytes)),
        _ => String::new(),
    };
    let place = format!("after {}{change}", statement.site);

    let column = |(from, bands)| Column { from, to: from + 1, bands, ..Column::default() };
    let columns: Vec<Column> = (0..).zip(seen.statements.iter().map(|it| it.bands)).map(column).collect();
    let top = columns.iter().map(|column| column.bands.total()).max().unwrap_or(0).max(1);
    let scale = Scale { span, bottom: 0.0, top: top as f64 };
    let bands = Band::ALL.into_iter().enumerate().rev().map(|(level, band)| {
        let top = |column: &Column| Band::ALL[..=level].iter().map(|&band| column.bands[band]).sum();
        html! { <path class={classes!("band", style(band).class)} d={scale.area(&columns, top)} /> }
    });
    let paths = html! { <>{ for bands } if span <= 80 { <path class="gaps" d={scale.gaps(&columns)} /> }</> };

    // A bare number can stand for a line of one file only. The script's comes first.
    let file = seen.statements.iter().map(|it| it.site.file).min();
    let labelled = (0..).zip(&seen.statements).filter(|(_, it)| Some(it.site.file) == file);
    let digits = labelled.clone().map(|(_, it)| it.site.line.max(1).ilog10() + 1).max().unwrap_or(1);
    let labels = labelled.filter_map(|(index, statement)| {
        let class = format!("x-label from-{}", room_for(index, span, digits)?);
        Some(html! { <text {class} x={x_percent(index, span)} y="100%" dy="1em">{ statement.site.line }</text> })
    });

    // The scrubber counts statements here, and takes them for steps.
    let act = sometimes(act, move |action| match action {
        Action::Select(index) | Action::Pin(index) => {
            let moment = index.map_or(Moment::Step(step), |index| Moment::Statement { step, index });
            Some(Action::Look(Look::At(Some(moment))))
        }
        _ => None,
    });
    let spoken = format!("{} {place}", size(bytes));
    html! {
        <section class="panel trend strip" aria-label="Line by line">
            <h3>{ format!("Step {}, line by line", count(step)) }</h3>
            <p><strong>{ size(bytes) }</strong>{ " " }<span title={place.clone()}>{ &place }</span></p>
            <Scrubber label="Line" {span} step={index} chosen={chosen.is_some()} {spoken} {act}>
                { stretched(paths) }
                { for labels }
            </Scrubber>
        </section>
    }
}
