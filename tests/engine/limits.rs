//! Scripts that would take all of a machine's time or memory. Each runs as a command, capped by the system as well.

use std::path::Path;
use std::process::Command;

/// The status, standard output and standard error.
fn capped(arguments: &str, source: &str) -> (i32, String, String) {
    let test = std::thread::current().name().unwrap().replace(':', "_");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test + ".py");
    std::fs::write(&path, source).unwrap();
    let line = format!("ulimit -t 200; ulimit -v 6000000 2>/dev/null; exec \"$0\" {arguments} --compute cpu \"$1\"");
    let output = Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_memgrad")]).arg(path).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap_or_else(|| panic!("killed: {error}")), out, error)
}

#[test]
fn an_endless_loop_ends_at_the_time_limit() {
    for command in ["run", "explain", "fit"] {
        let (status, out, error) = capped(&format!("{command} --time-limit 1"), "while True: pass");
        assert!(status == 2 && out.is_empty() && error.starts_with("memgrad: the script was still running after 1 s"));
    }
    let message = "memgrad: the script was still running after 10 s, on line 2. --time-limit gives it longer.\n";
    assert_eq!(capped("run --time-limit 10", "\nwhile True: bytes(9999)").2, message);
}

#[test]
fn an_endless_list_ends_at_the_memory_limit() {
    let (status, out, error) = capped("run", "print('kept')\nkept = []\nwhile True: kept.append(bytes(10**7))");
    assert_eq!((status, out.as_str()), (2, "kept\n"));
    let message =
        "memgrad: the script needs more than 2048 MiB of real memory, on line 3. --memory-limit gives it more.\n";
    assert_eq!(error, message);
    for source in ["kept = []\nwhile True: kept.append([])", "'x' * 10**12", "list(range(10**10))", "1 << 10**11"] {
        let (status, _, error) = capped("explain --memory-limit 100", source);
        assert!(status == 2 && error.contains("more than 100 MiB of real memory"), "{source}: {status} {error}");
    }
}

#[test]
fn tensor_values_and_freed_objects_do_not_count_towards_the_memory_limit() {
    let source = "import torch\nfor _ in range(20): bytes(10**7)\nprint(torch.ones(50_000_000).sum().item())";
    assert_eq!(capped("run --memory-limit 100", source), (0, "50000000.0\n".into(), String::new()));
}

#[test]
fn a_huge_power_is_refused_with_its_line() {
    for source in ["10**10**9", "pow(-3, 10**30)", "n = 7; n **= 10**8"] {
        let (status, _, error) = capped("run", &format!("\n{source}"));
        assert!(status == 1 && error.contains("line 2") && error.contains("OverflowError: this power has"), "{error}");
    }
    let source = "print(pow(10, 10**9, 7), 1**10**30, (-1)**10**9, 2**-2, (10**100_000).bit_length(), 2**0.5)";
    assert_eq!(capped("run", source).1, "4 1 1 0.25 332193 1.4142135623730951\n");
}

#[test]
fn a_terabyte_tensor_is_a_modelled_error() {
    let (status, _, error) = capped("run", "import torch\ntorch.ones(2**38, device='cuda')");
    assert!(status == 1 && error.contains("CUDA out of memory. Tried to allocate 1024.00 GiB"), "{error}");
}

#[test]
fn a_graph_of_a_million_nodes_is_run_and_dropped() {
    let source = "
import torch
total = w = torch.ones((), device='cuda', requires_grad=True)
for _ in range(100_000):
    total = total.neg().neg().abs().neg().neg().abs().neg().neg().neg().neg()
total.backward()
print(w.grad.item())
del total, w
print(torch.cuda.memory_allocated())
";
    assert_eq!(capped("run", source), (0, "1.0\n0\n".into(), String::new()));
}

#[test]
fn a_million_lines_are_cut_at_the_output_limit() {
    let (status, out, error) = capped("run", "for line in range(1_000_000): print(line)");
    assert!(status == 0 && out.len() == 4 << 20 && out.starts_with("0\n1\n"));
    assert_eq!(error, "\nmemgrad: output passed 4 MiB, so the rest is not shown.\n");
}

#[test]
fn deep_nesting_is_an_error_and_no_crash() {
    let nested = |open: &str, close: &str| format!("x = {}1{}", open.repeat(50_000), close.repeat(50_000));
    let objects = "x = []\nfor _ in range(1_000_000): x = [x]\nrepr(x)".to_owned();
    let chains =
        [nested("-", ""), nested("", "+1"), nested("", ".real"), nested("lambda:", ""), nested("1 if 1 else ", "")];
    for source in [nested("(", ")"), nested("[", "]"), objects, "def f(): f()\nf()".into()].iter().chain(&chains) {
        let (status, _, error) = capped("run", source);
        let cause = error.lines().last().unwrap_or_default();
        assert!(status == 1 && cause.contains("Error: "), "{}: {status} {cause}", &source[..12]);
        assert!(matches!(capped("explain", source).0, 1 | 2), "{}", &source[..12]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn real_memory_stays_flat_while_a_gigabyte_leaks() {
    // `ulimit -d` caps what the process may write to: the heap, and the script thread's 64 MiB of stack.
    let line = "ulimit -d 500000; exec \"$0\" explain --full --compute cpu bench/scripts/leak.py -- 4000 leak";
    let output = Command::new("sh").args(["-c", line, env!("CARGO_BIN_EXE_memgrad")]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("Printed values: the same."), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn real_memory_stays_flat_while_small_tensors_leak_on_shapes() {
    let source = "
import torch
w, total = torch.ones(4096, device='cuda', requires_grad=True), 0
for _ in range(3000):
    loss = w.sin().sin().sin().sin().sin().sin().sin().sin().sin().sin().sum()
    total += loss
print(torch.cuda.memory_allocated() >> 20, round(loss.item()))
";
    let line = "ulimit -d 300000; printf %s \"$1\" | \"$0\" run --compute shapes /dev/stdin";
    let output = Command::new("sh").args(["-c", line, env!("CARGO_BIN_EXE_memgrad"), source]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "421 1896\n", "{output:?}");
}
