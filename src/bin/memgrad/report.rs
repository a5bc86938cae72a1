//! Diagnoses and fits, as text and as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use memgrad::explain::{composition, count, size};
use memgrad::trace::{Change, Diagnosis, DiffLine, File, Finding, FindingKind, Fit, Fix, Remedy, Variant};
use serde::Serialize;

const WIDTH: usize = 100;
const MOST_MODULES: usize = 8;

#[derive(Serialize)]
struct JsonFinding<'a> {
    kind: FindingKind,
    file: &'a str,
    line: u32,
    holder: &'a str,
    bytes: u64,
    message: &'a str,
    fixed_source: Option<&'a str>,
    fixed_files: BTreeMap<String, String>,
    changes_training: Option<&'a str>,
}

#[derive(Serialize)]
struct Json<'a> {
    status: &'a str,
    findings: Vec<JsonFinding<'a>>,
}

/// `name` is the script's.
pub fn json(name: &str, diagnosis: &Diagnosis) -> String {
    let findings = diagnosis.findings.iter().map(|Finding { kind, site, holder, bytes, message, remedy, .. }| {
        let fix = if let Remedy::Proven(fix) = remedy { Some(fix) } else { None };
        JsonFinding {
            kind: *kind,
            file: site.file.path().unwrap_or(name),
            line: site.line,
            holder,
            bytes: *bytes,
            message,
            fixed_source: fix.map(|fix| fix.source.as_str()).filter(|source| !source.is_empty()),
            fixed_files: fix.map(|fix| fix.files.clone()).unwrap_or_default(),
            changes_training: fix.and_then(|fix| fix.declares.as_deref()),
        }
    });
    let status = match diagnosis.findings[..] {
        [] if diagnosis.inconclusive => "inconclusive",
        [] => "all-clear",
        _ => "finding",
    };
    serde_json::to_string(&Json { status, findings: findings.collect() }).expect("plain data serializes") + "\n"
}

/// Wraps text, with a label before its first line and as much space before the others.
pub fn paragraph(label: &str, text: &str) -> String {
    let mut lines = vec![label.to_owned()];
    for word in text.split(' ') {
        let line = lines.last_mut().expect("there is a first line");
        if line.len() > label.len() && line.len() + word.len() > WIDTH {
            lines.push(format!("{}{word} ", " ".repeat(label.len())));
        } else {
            *line += &format!("{word} ");
        }
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn diff(lines: &[DiffLine]) -> String {
    let (mut text, mut file) = (String::new(), File::SCRIPT);
    for line in lines {
        if std::mem::replace(&mut file, line.file) != line.file {
            text += &format!("        {}:\n", line.file.0);
        }
        text += &format!("        {} {:>3} | {}\n", if line.added { '+' } else { '-' }, line.line, line.text);
    }
    text
}

fn fix(fix: &Fix) -> String {
    let but = fix.declares.as_ref().map_or(String::new(), |change| format!(", but it {change}"));
    let mut text = paragraph("  Fix:  ", &format!("{}. A rerun shows that it works{but}.", fix.title));
    text += &diff(&fix.diff);
    let (before, after) = (fix.before, fix.after);
    let mut figures = vec![
        format!("Peak {} -> {}", size(before.peak_bytes), size(after.peak_bytes)),
        format!("after the step in question {} -> {}", size(before.device_bytes), size(after.device_bytes)),
    ];
    figures.retain(|_| before.peak_bytes > 0);
    if before.host_bytes != after.host_bytes {
        figures.push(format!("CPU tensors {} -> {}", size(before.host_bytes), size(after.host_bytes)));
    }
    if before.nodes != after.nodes {
        figures.push(format!("graph nodes {} -> {}", count(before.nodes), count(after.nodes)));
    }
    let change = |change| match change {
        Change::Same => "the same",
        Change::Different => "different",
        Change::NotChecked => "not compared",
    };
    let mut summary = format!(
        "{}. Printed values: {}. Gradients: {}.",
        figures.join("; "),
        change(fix.output),
        change(fix.gradients)
    );
    summary
        .extend(fix.stopped_after.map(|steps| format!(" The rerun was stopped after {} steps.", count(steps.into()))));
    text + &paragraph("        ", summary.trim_start_matches(". "))
}

fn finding(script: &Path, finding: &Finding) -> String {
    let kind = serde_json::to_value(finding.kind).expect("a kind serializes");
    let path = finding.site.file.path().map_or(script.to_owned(), |path| script.with_file_name(path));
    let mut text = format!("{}:{}: {}\n", path.display(), finding.site.line, kind.as_str().unwrap_or_default());
    text += &paragraph("  ", &finding.message);
    text += &paragraph("  Why:  ", &finding.why);
    text.extend(finding.path.iter().map(|path| format!("  Path: {path}\n")));
    match &finding.remedy {
        Remedy::Proven(proven) => text + &fix(proven),
        Remedy::Unproven(advice) => {
            text + &paragraph("  Try:  ", &format!("{advice} (Unproven: no rerun has shown that this works.)"))
        }
        Remedy::Searching => text,
    }
}

pub fn notes(notes: &[String]) -> String {
    notes.iter().map(|note| paragraph("Note: ", note)).collect()
}

pub fn diagnosis(script: &Path, diagnosis: &Diagnosis) -> String {
    let findings = diagnosis.findings.iter().map(|found| finding(script, found));
    let clear = diagnosis.all_clear.iter().map(|text| paragraph("", text));
    let parts: Vec<String> =
        findings.chain(clear).chain([notes(&diagnosis.notes)]).filter(|part| !part.is_empty()).collect();
    parts.join("\n")
}

fn option(option: &Variant) -> String {
    let (peak, verdict) = (size(option.peak_bytes), if option.fits { "fits" } else { "    " });
    format!("  {peak:>10}  {verdict}  {}: {}\n", option.title, option.price())
}

/// The table of options, the plan and the curves.
fn planning(fit: &Fit) -> Vec<String> {
    let mut parts = Vec::new();
    let heading =
        (!fit.options.is_empty()).then(|| "Options, each with the peak of a rerun and its price:\n".to_owned());
    let already = (!fit.already.is_empty()).then(|| paragraph("Already on: ", &format!("{}.", fit.already.join(", "))));
    parts.push(heading.into_iter().chain(fit.options.iter().map(option)).chain(already).collect());
    parts.extend(fit.plan.iter().map(|plan| match plan {
        Ok(plan) => {
            let proof = format!("{}. A rerun fits, with a peak of {}.", plan.title, size(plan.peak_bytes));
            let price = format!("{}. {}", plan.price(), plan.caveats.join(" "));
            paragraph("Plan:   ", &proof) + &diff(&plan.diff) + &paragraph("Price:  ", &price)
        }
        Err(reason) => paragraph("", reason),
    }));
    let curves = fit.curves.iter().map(|curve| {
        let points = curve.points.iter().map(|&(value, bytes)| format!("{} at {}", size(bytes), count(value)));
        paragraph("", &format!("Peak by {}: {}.", curve.name, Vec::from_iter(points).join(", ")))
    });
    parts.push(curves.collect());
    parts
}

pub fn fit(fit: &Fit) -> String {
    let total = fit.bands.total();
    let row = |name: &str, bytes: u64| format!("  {:>10} {:>4}%  {name}\n", size(bytes), bytes * 100 / total.max(1));
    let mut parts = vec![paragraph("", &fit.message)];
    if total > 0 {
        let rows = composition(&fit.bands).into_iter().map(|(name, bytes)| row(name, bytes));
        parts.push(["By category:\n".to_owned()].into_iter().chain(rows).collect());
        let kinds = fit.kinds().into_iter().take(MOST_MODULES).map(|(class, count, bands)| match class {
            "" => row("in no module", bands.total()),
            class => row(&format!("{class} ({count})"), bands.total()),
        });
        parts.push(["By kind of module:\n".to_owned()].into_iter().chain(kinds).collect());
        let (shown, rest) = fit.modules.split_at(fit.modules.len().min(MOST_MODULES));
        let rows = shown.iter().map(|module| match module.path.as_str() {
            "" => row("in no module", module.bands.total()),
            path => row(&format!("{path} ({})", module.class), module.bands.total()),
        });
        let others = (!rest.is_empty())
            .then(|| row(&format!("{} more", rest.len()), rest.iter().map(|it| it.bands.total()).sum()));
        parts.push(["By module:\n".to_owned()].into_iter().chain(rows).chain(others).collect());
    }
    parts.extend((fit.room > 0).then(|| paragraph("", &fit.cards_in_words())));
    parts.extend(planning(fit).into_iter().chain([notes(&fit.notes)]).filter(|part| !part.is_empty()));
    parts.join("\n")
}
