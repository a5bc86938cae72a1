//! The chart as files: a picture that needs no style sheet, and its figures.

use std::fmt::Write;

use super::legend::style;
use super::shapes::{SIDE, Scale};
use crate::trace::Band;
use crate::web::model::format::{count, size, unit};
use crate::web::model::playback::Scene;
use crate::web::model::plot::{Column, Plot};

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 480.0;
/// The plot's left, top, width and height.
const FRAME: [f64; 4] = [84.0, 56.0, 660.0, 368.0];

/// A colour of the light theme.
fn colour(name: &str) -> &'static str {
    let tokens = include_str!("../../../www/css/tokens.css");
    let (_, rest) = tokens.split_once(&format!("--{name}: light-dark(")).expect("tokens.css names the colour");
    rest.split(',').next().unwrap_or_default()
}

/// `title` goes in as it is, so it must hold none of the user's text.
pub fn svg(plot: &Plot, title: &str) -> String {
    let [left, top, width, height] = FRAME;
    let scale = Scale { span: plot.span, bottom: 0.0, top: plot.top as f64 };
    let y = |bytes: u64| top + height * (1.0 - bytes as f64 / plot.top as f64);
    let x = |step: u32| left + width * (f64::from(step) + 0.5) / f64::from(plot.span);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
    };
    let rule = |y: f64, name| format!(r#"<path d="M{left} {y:.1}h{width}" stroke="{}"/>"#, colour(name));

    let mut parts = vec![
        format!(r#"<title>{title}</title><rect width="100%" height="100%" fill="{}"/>"#, colour("surface")),
        format!(r#"<text x="24" y="32" font-size="17" font-weight="600">{title}</text>"#),
        text(left + width / 2.0, HEIGHT - 14.0, "middle", "step"),
    ];
    let (scaled, unit_name) = unit(plot.grid);
    for bytes in (0..=plot.top / plot.grid).map(|line| line * plot.grid) {
        let label = format!("{} {unit_name}", count(bytes / scaled));
        parts.extend([rule(y(bytes), "border"), text(left - 8.0, y(bytes) + 4.0, "end", &label)]);
    }
    parts.extend(plot.ticks().map(|step| text(x(step), top + height + 20.0, "middle", &count(step))));

    // Each of these is a name for the key, a path and how it is painted.
    let mut series = Vec::new();
    for (level, band) in Band::ALL.into_iter().enumerate().rev() {
        if plot.columns.iter().any(|column| column.bands[band] > 0) {
            let stacked = |column: &Column| Band::ALL[..=level].iter().map(|&band| column.bands[band]).sum();
            let paint = format!(r#"fill="{}""#, colour(&format!("band-{}", style(band).class)));
            series.push((style(band).name, scale.area(&plot.columns, stacked), paint));
        }
    }
    let bands = series.len();
    let stroke = |name, dashes| {
        format!(r#"fill="none" stroke="{}" stroke-width="1.5" stroke-dasharray="{dashes}""#, colour(name))
    };
    series.push(("Peak in the step", scale.stairs(&plot.columns, |column| column.peak), stroke("text-soft", "2 3")));
    series.push(("Reserved", scale.stairs(&plot.columns, |column| column.reserved), stroke("accent", "none")));
    if !plot.ghost.is_empty() {
        series.push(("Previous run", scale.stairs(&plot.ghost, |it| it.bands.total()), stroke("text-faint", "6 3")));
    }
    let stretch = format!("translate({left} {top}) scale({} {})", width / SIDE, height / SIDE);
    for (place, (name, path, paint)) in series.iter().enumerate() {
        let (key_x, key_y) = (left + width + 24.0, top + 24.0 * place as f64);
        let swatch = if place < bands { "v14h14v-14z" } else { "m0 7h14" };
        parts.extend([
            format!(r#"<path d="{path}" transform="{stretch}" vector-effect="non-scaling-stroke" {paint}/>"#),
            format!(r#"<path d="M{key_x} {key_y}{swatch}" {paint}/>"#),
            text(key_x + 22.0, key_y + 12.0, "start", name),
        ]);
    }
    if let Some(limit) = plot.limit {
        let label = format!("The GPU is full at {}", size(limit));
        parts.extend([rule(y(limit), "error"), text(left + 4.0, y(limit) - 6.0, "start", &label)]);
    }
    if let Some(&step) = plot.out_of_memory.last() {
        parts.push(format!(r#"<path d="M{:.1} {top}v{height}" {}/>"#, x(step), stroke("error", "4 3")));
        parts.push(text(x(step), top - 4.0, "middle", "Out of memory"));
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13" fill="{}">{}</svg>"#,
        colour("text"),
        parts.join("\n")
    )
}

/// A row for each recorded step and GPU. It holds numbers only.
pub fn csv(scene: Scene) -> String {
    let bands = Band::ALL.map(|band| format!("{}_bytes", style(band).class.replace('-', "_"))).join(",");
    let mut text = format!("step,gpu,allocated_bytes,peak_bytes,reserved_bytes,{bands},host_bytes,graph_nodes,loss\n");
    for point in scene.memory.points() {
        let loss = scene.losses.at(point.step).filter(|it| it.step == point.step).and_then(|it| it.loss);
        let (loss, host, nodes) =
            (loss.map(|it| it.to_string()).unwrap_or_default(), point.memory.host_bytes, point.memory.nodes);
        for (gpu, memory) in point.memory.devices.iter().enumerate() {
            let bands = Band::ALL.map(|band| memory.bands[band].to_string()).join(",");
            let (allocated, peak, reserved) = (memory.bands.total(), memory.peak.total(), memory.reserved);
            _ = writeln!(text, "{},{gpu},{allocated},{peak},{reserved},{bands},{host},{nodes},{loss}", point.step);
        }
    }
    text
}
