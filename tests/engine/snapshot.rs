//! Memory snapshots, read back by a script and from the exported pickle.

use memgrad::explain::snapshot;
use memgrad::python::Script;
use memgrad::trace::{Compute, GpuModel, Moment, Settings, Stream};
use serde_json::{Value, json};

use crate::played::shapes;

const START: &str = "import torch\nfrom torch.cuda import memory\n";

fn printed(body: &str) -> String {
    let pass = shapes(&format!("{START}{body}"));
    assert_eq!(pass.outcome().failure, None);
    pass.output(Stream::Stdout)
}

fn exported(body: &str, compute: Compute) -> Result<Value, String> {
    let settings = Settings { compute, ..Settings::default() };
    let pickle = snapshot(Script::new("train.py", &format!("{START}{body}")), &settings, false)?;
    Ok(serde_pickle::from_slice(&pickle, Default::default()).unwrap())
}

fn actions(snapshot: &Value) -> Vec<&str> {
    snapshot["device_traces"][0].as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap()).collect()
}

#[test]
fn an_export_has_the_whole_run_with_its_stacks() {
    let body = "def make():\n    return torch.empty(1000, device='cuda')\nkept = make()\nmake()\ntorch.empty(2**40, device='cuda')";
    let snapshot = exported(body, Compute::Auto).unwrap();
    assert_eq!(actions(&snapshot), ["segment_alloc", "alloc", "alloc", "free_requested", "free_completed", "oom"]);
    let block = &snapshot["segments"][0]["blocks"][0];
    assert_eq!((&block["size"], &block["requested_size"]), (&json!(4096), &json!(4000)));
    let frame = |line, name| json!({"filename": "train.py", "line": line, "name": name});
    assert_eq!(block["frames"], json!([frame(4, "make"), frame(5, "<module>")]));
    assert_eq!(snapshot["device_traces"][0][5]["size"], json!(4u64 << 40));
}

#[test]
fn a_dump_is_exported_in_its_place() {
    let body = "a = torch.empty(1, device='cuda')\nmemory._record_memory_history()\nb = a + 1\nmemory._dump_snapshot('s')\nc = a + 2";
    assert_eq!(actions(&exported(body, Compute::Auto).unwrap()), ["alloc"]);
}

#[test]
fn a_guessed_path_is_never_exported() {
    let body = "if torch.ones(2000, 2000, device='cuda').sum() > 5:\n    x = torch.empty(777, device='cuda')";
    assert!(exported(body, Compute::Shapes).is_err());
    assert!(exported(body, Compute::Auto).unwrap().to_string().contains(r#""requested_size":3108"#));
}

#[test]
fn segments_add_up_to_the_allocators_figures() {
    for config in ["", "expandable_segments:True"] {
        let body = format!(
            "import os\nos.environ['PYTORCH_CUDA_ALLOC_CONF'] = '{config}'
xs = [torch.empty(n, device='cuda') for n in (10, 2**24, 2**25, 2**20, 300)]
del xs[1]
torch.cuda.empty_cache()
segments = torch.cuda.memory_snapshot()
print(sum(s['total_size'] for s in segments) == memory.memory_reserved(),
      sum(s['allocated_size'] for s in segments) == memory.memory_allocated(),
      all(s['blocks'][-1]['address'] + s['blocks'][-1]['size'] == s['address'] + s['total_size'] for s in segments),
      segments[0]['segment_pool_id'])"
        );
        assert_eq!(printed(&body), "True True True (0, 0)\n");
    }
}

#[test]
fn the_arguments_choose_what_is_kept() {
    for (arguments, expected) in [
        ("", "segment_alloc1 alloc1 free_requested1 free_completed1"),
        ("max_entries=2", "free_requested1 free_completed1"),
        ("context='alloc'", "segment_alloc1 alloc1 free_requested0 free_completed0"),
        ("context=None, skip_actions=['free_requested']", "segment_alloc0 alloc0 free_completed0"),
        ("True, trace_alloc_max_entries=3", "alloc0 free_requested0 free_completed0"),
        ("enabled=None", ""),
    ] {
        let body = format!(
            "memory._record_memory_history({arguments})\ntorch.empty(1, device='cuda')
print(*[e['action'] + str(len(e['frames'])) for e in memory._snapshot()['device_traces'][0]])"
        );
        assert_eq!(printed(&body).trim(), expected, "{arguments}");
    }
}

#[test]
fn the_command_writes_a_snapshot_and_prints_a_link() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let source = format!("{START}x = torch.empty(1000, device='cuda')\nprint('once')\n");
    std::fs::write(folder.join("shared.py"), &source).unwrap();
    let memgrad = |arguments: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_memgrad"));
        let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };

    assert_eq!(memgrad("run --compute shapes --snapshot shared.pickle shared.py"), "once\n");
    let pickle = std::fs::read(folder.join("shared.pickle")).unwrap();
    assert_eq!(actions(&serde_pickle::from_slice(&pickle, Default::default()).unwrap()), ["segment_alloc", "alloc"]);

    let url = memgrad("link shared.py --after shared.py --gpu h100 --step 3 --exercise --site https://example.org/m/");
    let document = memgrad::link::decode(url.trim().strip_prefix("https://example.org/m/#").unwrap()).unwrap();
    assert_eq!((&document.source, &document.versions.unwrap().after), (&source, &source));
    assert_eq!((document.settings.gpu, document.selection.moment), (GpuModel::H100, Some(Moment::Step(3))));
    assert!(document.exercise);
}
