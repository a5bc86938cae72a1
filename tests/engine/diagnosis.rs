//! Verdicts and fixes, against the model-labelled `labels.json` files and on scripts of its own.

use std::path::Path;

use memgrad::explain::diagnose;
use memgrad::trace::{BatchLimit, Change, Compute, Diagnosis, Event, Finding, FindingKind, Fix, Remedy, Settings};
use serde_json::Value;

use crate::played;

fn with(source: &str, settings: &Settings) -> Diagnosis {
    diagnose("script.py", source, settings, None, None)
}

fn computing(compute: Compute) -> Settings {
    Settings { compute, ..Settings::default() }
}

/// On shapes, unless the script branches on a value.
pub fn judged(source: &str) -> Diagnosis {
    let diagnosis = with(source, &computing(Compute::Shapes));
    if diagnosis.inconclusive { with(source, &computing(Compute::Cpu)) } else { diagnosis }
}

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("tests/oracle/cases/{name}.py")).unwrap()
}

pub fn fix(finding: &Finding) -> &Fix {
    let Remedy::Proven(fix) = &finding.remedy else { panic!("no proven fix for {finding:#?}") };
    fix
}

fn labels(folder: &str) -> serde_json::Map<String, Value> {
    serde_json::from_str(&std::fs::read_to_string(format!("tests/oracle/cases/{folder}/labels.json")).unwrap()).unwrap()
}

fn check_labels(folder: &str) {
    let mut wrong = Vec::new();
    for (name, label) in labels(folder) {
        let diagnosis = judged(&case(&format!("{folder}/{name}")));
        let is_right = match diagnosis.findings.first() {
            None => label["kind"] == "none" && diagnosis.all_clear.is_some(),
            Some(first) => {
                label["kind"] == serde_json::to_value(first.kind).unwrap()
                    && label["lines"].as_array().unwrap().contains(&first.site.line.into())
                    && first.holder.contains(label["holder"].as_str().unwrap())
                    && (matches!(first.remedy, Remedy::Proven(_)) || label["unproven"] == true)
            }
        };
        if !is_right {
            let found: Vec<_> =
                diagnosis.findings.iter().map(|it| (it.kind, it.site.line, it.holder.clone())).collect();
            wrong.push(format!("{name}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn threads_get_their_labels_and_a_proven_fix() {
    check_labels("threads");
}

#[test]
fn reports_get_their_labels_and_a_proven_fix() {
    check_labels("reports");
}

#[test]
fn other_styles_get_their_labels_and_a_proven_fix() {
    check_labels("styles");
}

#[test]
fn fixed_cases_have_no_findings() {
    for folder in ["threads", "reports"] {
        let names = labels(folder).into_iter().map(|(name, _)| format!("{folder}/{name}.fixed"));
        for name in names.filter(|name| Path::new(&format!("tests/oracle/cases/{name}.py")).exists()) {
            assert_eq!(judged(&case(&name)).findings, [], "{name}");
        }
    }
}

#[test]
fn the_metric_leaks_where_the_loss_would_not() {
    let metric = judged(&case("threads/metric_after_backward")).findings;
    assert_eq!(metric.iter().map(|it| &*it.holder).collect::<Vec<_>>(), ["history", "score_sum"]);
    let why = &metric[0].why;
    assert!(why.contains("On line 70 it freed the branch that leads to `loss`, and never visited"), "{why}");
    assert!(why.contains("summing `loss` in the same way would not leak GPU memory"), "{why}");
    assert_eq!(fix(&metric[0]).title, "Add `.item()` on line 68");

    let loss = judged(&case("threads/metric_after_backward.loss_tensor")).findings;
    assert_eq!(loss.iter().map(|it| (it.kind, it.site.line)).collect::<Vec<_>>(), [(FindingKind::HostGrowth, 69)]);
}

/// Each step's graph saves one [256, 1024] activation, 1 MiB, and its input, 8 KiB.
const LEAK: &str = "import torch
from torch import nn
model = nn.Sequential(nn.Linear(8, 1024), nn.ReLU(), nn.Linear(1024, 1)).cuda()
total = 0
for step in range(5):
    total += model(torch.ones(256, 8).cuda()).mean()
    print(f'{total:.4f}', torch.cuda.memory_allocated())
";

#[test]
fn a_fix_shows_its_diff_and_figures_and_ignores_printed_memory() {
    let [finding] = &with(LEAK, &computing(Compute::Cpu)).findings[..] else { panic!("not one finding") };
    assert_eq!((finding.kind, finding.site.line, finding.bytes), (FindingKind::DeviceGrowth, 6, (1 << 20) + (8 << 10)));
    let fix = fix(finding);
    assert_eq!(fix.source, LEAK.replace(".mean()", ".mean().item()"));
    assert_eq!(fix.diff.iter().map(|it| (it.added, it.line)).collect::<Vec<_>>(), [(false, 6), (true, 6)]);
    assert_eq!(fix.before.device_bytes - fix.after.device_bytes, 5 * finding.bytes + 512);
    assert_eq!((fix.after.nodes, fix.output, fix.gradients), (0, Change::Same, Change::Same));
}

#[test]
fn a_fixs_figures_are_those_of_the_leaking_loop_and_not_of_a_later_one() {
    let later = "del total\nfor step in range(5):\n    model(torch.ones(256, 8).cuda()).mean().backward()\n";
    let [finding] = &judged(&format!("{LEAK}{later}")).findings[..] else { panic!("not one finding") };
    let fix = fix(finding);
    assert_eq!(fix.before.device_bytes - fix.after.device_bytes, 5 * finding.bytes + 512);
}

#[test]
fn the_projected_step_is_when_the_gpu_runs_out() {
    let source = LEAK.replace("256, 8", "65536, 8");
    let message = &judged(&source).findings[0].message;
    let projected: u32 = message.rsplit(' ').next().unwrap().trim_end_matches('.').parse().unwrap();
    let survived = played::shapes(&source.replace("range(5)", "range(100)")).steps().len() as u32;
    assert!(projected.abs_diff(survived) <= 1, "{message} It survived {survived}.");
}

#[test]
fn a_fix_keeps_the_line_endings() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(fix(&judged(&saved(LEAK)).findings[0]).source, saved(&LEAK.replace(".mean()", ".mean().item()")));
}

#[test]
fn a_fix_that_changes_gradients_says_so() {
    let source = "import torch
cell = torch.nn.Linear(64, 64).cuda()
hidden = torch.ones(64, 64).cuda()
for step in range(5):
    cell.zero_grad()
    hidden = cell(hidden).tanh()
    hidden.sum().backward(retain_graph=True)
";
    let diagnosis = with(source, &computing(Compute::Cpu));
    let fix = fix(&diagnosis.findings[0]);
    assert_eq!((fix.output, fix.gradients), (Change::Same, Change::Different), "{}", fix.source);
}

#[test]
fn no_edit_is_offered_that_stops_the_training() {
    // Each loss needs every earlier graph, and the first layer gets its gradient only through them.
    let source = "import torch
first, second = torch.nn.Linear(64, 64).cuda(), torch.nn.Linear(64, 1).cuda()
bank = []
for step in range(5):
    bank.append(first(torch.ones(512, 64).cuda()).tanh())
    second(torch.cat(bank)).sum().backward(retain_graph=True)
";
    let finding = &judged(source).findings[0];
    assert_eq!((finding.kind, &*finding.holder), (FindingKind::DeviceGrowth, "bank"));
    assert!(matches!(finding.remedy, Remedy::Unproven(_)), "{:?}", finding.remedy);
}

fn diagnoses(pass: &played::Pass) -> Vec<&Diagnosis> {
    pass.0.iter().filter_map(|event| if let Event::Diagnosis(it) = event { Some(it) } else { None }).collect()
}

#[test]
fn the_page_gets_a_verdict_then_a_fix_then_the_comparison() {
    let [shapes, values] = &played::passes(LEAK, Compute::Cpu)[..] else { panic!("not two passes") };
    let early = diagnoses(shapes);
    assert_eq!((early[0].searching, &early[0].findings[0].remedy), (true, &Remedy::Searching));
    assert_eq!(fix(&early.last().unwrap().findings[0]).output, Change::NotChecked);
    let last = diagnoses(values).pop().unwrap();
    assert_eq!((last.searching, fix(&last.findings[0]).output), (false, Change::Same));
}

#[test]
fn a_branch_on_a_value_needs_no_values_but_a_size_does() {
    let branching = with(&format!("{LEAK}    if total > 1e9:\n        break\n"), &computing(Compute::Shapes));
    assert_eq!((branching.inconclusive, &*fix(&branching.findings[0]).title), (false, "Add `.item()` on line 6"));

    let source = format!("{LEAK}    torch.ones(int(total.abs()) + 1)\n");
    let guessed = with(&source, &computing(Compute::Shapes));
    assert!(guessed.inconclusive && guessed.notes[0].starts_with("Line 8 needs a value"), "{guessed:#?}");
    assert!(matches!(&guessed.findings[..], [Finding { remedy: Remedy::Unproven(_), .. }]));
    assert_eq!(fix(&with(&source, &Settings::default()).findings[0]).title, "Add `.detach()` on line 6");
}

#[test]
fn the_all_clear_says_what_it_covers() {
    let clear = |source: &str| judged(source).all_clear.unwrap();
    assert!(clear(&case("reports/first_steps_with_adam")).contains("optimizer state"));
    assert!(clear(&case("reports/length_sorted_utterances")).contains("Reserved memory"));
    assert!(clear(&case("models/small_cnn")).contains("an estimated"));
    let healthy = LEAK.replace(".mean()", ".mean().item()");
    assert!(clear(&healthy.replace(".cuda()", "")).contains("never uses CUDA"));
    let made_up = clear(&format!("import torchvision\ntorchvision.datasets.MNIST('.', download=True)\n{healthy}"));
    assert!(made_up.contains("not reproduced") && !made_up.contains("No leak"), "{made_up}");
}

#[test]
fn running_out_of_memory_has_several_causes() {
    let first = |source: &str, busy_mib: &[u32]| {
        with(source, &Settings { busy_mib: busy_mib.to_vec(), ..computing(Compute::Shapes) }).findings.remove(0)
    };
    let busy = first("import torch\nx = torch.empty(2**28, device='cuda')", &[14_500]);
    assert_eq!((busy.kind, &*busy.holder), (FindingKind::Error, "other processes"));

    let pinned = "import torch
def gib(count):
    return torch.empty(count * 2**28, device='cuda')
large = gib(10)
del large
small = gib(1)
wanted = gib(11)
print(small.shape)
";
    let fragmented = first(pinned, &[]);
    assert_eq!((fragmented.kind, fragmented.site.line), (FindingKind::Fragmentation, 3));
    assert!(fix(&fragmented).source.contains("expandable_segments:True"));

    let gaps = "import torch
torch.empty(14 * 2**28, device='cuda')
chunks = [torch.empty(2**28, device='cuda') for _ in range(14)]
chunks = chunks[::2]
wanted = torch.empty(2**29, device='cuda')
";
    assert_eq!(first(gaps, &[]).kind, FindingKind::Fragmentation);

    let shards = "import torch
for name in 'abc':
    torch.save(torch.ones(2**22, device='cuda'), name)
torch.cuda.empty_cache()
torch.cuda.set_per_process_memory_fraction(0.0025)
shards = [torch.load(name) for name in 'abc']
";
    assert_eq!(fix(&first(shards, &[])).title, "Pass `map_location=\"cpu\"` on line 6");

    let stale = "import torch\nraw = torch.empty(2**31, device='cuda')\nmean = raw.mean()\nmore = torch.empty(2**31, device='cuda')\n";
    let held = first(stale, &[]);
    assert_eq!((held.kind, &*held.holder), (FindingKind::Error, "raw"));
    assert_eq!(fix(&held).title, "Add `del raw` after line 3");
}

const SIZED: &str = "import argparse
import torch
parser = argparse.ArgumentParser()
parser.add_argument('--batch-size', type=int, default=32)
batch = parser.parse_args().batch_size
model = torch.nn.Linear(8, 2**20).cuda()
model(torch.ones(batch, 8, device='cuda')).relu().sum().backward()
";

#[test]
fn the_largest_batch_fits_and_one_more_does_not() {
    let fit = played::largest_batch(SIZED, &Settings::default());
    let batch = fit.batch.unwrap();
    assert_eq!((fit.fits, batch.site.line, batch.current, batch.limit), (Some(true), 4, 32, BatchLimit::Memory));
    assert_eq!(fit.modules.iter().map(|module| module.bands.total()).sum::<u64>(), fit.bands.total());
    let fails = |size: u64| played::shapes(&SIZED.replace("=32", &format!("={size}"))).outcome().failure.is_some();
    assert_eq!((fails(batch.largest), fails(batch.largest + 1)), (false, true));

    let given = Settings { args: vec!["--batch-size=100000".to_owned()], ..Settings::default() };
    let fit = played::largest_batch(SIZED, &given);
    assert_eq!((fit.fits, fit.batch.map(|it| (it.largest, it.source))), (Some(false), Some((batch.largest, None))));
}

#[test]
fn where_cudnn_runs_the_largest_batch_leaves_a_margin() {
    let source = SIZED.replace("Linear(8, 2**20)", "Conv1d(8, 64, 1)").replace("batch, 8,", "batch, 8, 2**16,");
    let fit = played::largest_batch(&source, &Settings::default());
    assert!(fit.message.ends_with("That leaves 7% of the GPU free for cuDNN's scratch memory."), "{}", fit.message);
    let largest = fit.batch.unwrap().largest;
    let fails = |size: u64| played::shapes(&source.replace("=32", &format!("={size}"))).outcome().failure.is_some();
    assert_eq!((fails(largest * 106 / 100), fails(largest * 110 / 100)), (false, true));
}

#[test]
fn a_number_that_does_not_change_the_peak_is_no_batch_size() {
    let fit = played::largest_batch("import torch\nbatch_size = 8\nx = torch.eye(99).cuda()\n", &Settings::default());
    assert!(fit.batch.is_none() && fit.message.contains("No batch size was found"), "{fit:?}");
}

#[test]
fn the_command_exits_with_1_on_a_finding_and_prints_json() {
    let explain = |name: &str, source: &str| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::write(&path, source).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_memgrad"));
        let output = command.args(["explain", "--json", "--compute", "cpu"]).arg(path).output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice::<Value>(&output.stdout).unwrap())
    };
    let (status, json) = explain("leaks.py", LEAK);
    let finding = json["findings"][0].as_object().unwrap();
    let mut keys: Vec<&str> = finding.keys().map(String::as_str).collect();
    keys.sort_unstable();
    let documented = "bytes changes_training file fixed_files fixed_source holder kind line message";
    assert_eq!((status, keys.join(" ").as_str(), json["status"].as_str()), (1, documented, Some("finding")));
    let nothing = |status: &str| serde_json::json!({"status": status, "findings": []});
    assert_eq!(explain("healthy.py", finding["fixed_source"].as_str().unwrap()), (0, nothing("all-clear")));
    assert_eq!(explain("beyond.py", "import no_such_package\nno_such_package.train()"), (2, nothing("inconclusive")));
    assert_eq!(explain("broken.py", "for x in").1["findings"][0]["kind"], "error");
}
