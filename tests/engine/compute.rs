//! The CPU against a naive reference, and shaders against the CPU. These need a GPU adapter; a software one will do.

mod cases;
mod reference;
mod scripts;

use cases::{Dice, elementwise, random};
use memgrad::compute::{
    Binary, Buffer, Computer, Elem, Error, Expr, Fold, Formula, Gpu, Kernel, Place, Unary, Values, View, Work,
    coordinate, input, input_at, live_bytes,
};
use reference::Number::{Float, Int};
use reference::{BINARY, Case, Contents, EXACT_UNARY, Tree, UNARY};

fn gpu() -> Gpu {
    pollster::block_on(Gpu::request(true, pollster::block_on)).expect("a GPU adapter, if only a software one")
}

/// The CPU, then the GPU with work shaped for software and for hardware.
fn computers() -> [Computer; 3] {
    let gpu = gpu();
    [Computer::cpu(), Computer::gpu(gpu.tuned_for_hardware(false)), Computer::gpu(gpu.tuned_for_hardware(true))]
}

/// Floats may differ by `relative` times their size. A GPU may take subnormal numbers for zero.
fn assert_close(case: &Case, actual: &Contents, expected: &Contents, relative: f64) {
    for (buffer, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        for (at, pair) in actual.1.iter().zip(&expected.1).enumerate() {
            let close = match pair {
                (Int(a), Int(b)) => a == b,
                (Float(a), Float(b)) if b.is_finite() => (a - b).abs() <= relative * b.abs() + 2e-38,
                (Float(a), Float(b)) => a == b || a.is_nan() && b.is_nan(),
                _ => false,
            };
            let before = || Vec::from_iter(case.buffers.iter().map(|buffer| buffer.1.get(at)));
            assert!(close, "{pair:?} at {at} of buffer {buffer}, where there was {:?}: {case}", before());
        }
    }
}

fn whole(buffer: &Buffer, strides: &[u64]) -> View {
    View { buffer: buffer.clone(), offset: 0, strides: strides.to_vec() }
}

fn map(len: u64, inputs: &[&Buffer], output: &Buffer, value: impl FnOnce() -> Expr) -> Kernel {
    let inputs = inputs.iter().map(|input| whole(input, &[1])).collect();
    Kernel {
        shape: vec![len],
        inputs,
        outputs: vec![whole(output, &[1])],
        work: Work::Map(Formula::record(|| [value()])),
    }
}

fn fold_all(len: u64, output: &Buffer, fold: Fold, value: impl FnOnce() -> Expr) -> Kernel {
    let work = Work::Reduce { formula: Formula::record(|| [value()]), kept: 0, fold };
    Kernel { shape: vec![len], inputs: Vec::new(), outputs: vec![whole(output, &[])], work }
}

fn values(computer: &Computer, buffer: &Buffer) -> Values {
    computer.read(buffer, Values::clone).unwrap()
}

fn floats(computer: &Computer, buffer: &Buffer) -> Vec<f32> {
    let Values::F32(floats) = values(computer, buffer) else { panic!("not floats") };
    floats
}

#[test]
fn the_cpu_agrees_with_the_reference() {
    let cpu = Computer::cpu();
    for seed in 0..2000 {
        let case = random(seed, &[Elem::F32, Elem::F32, Elem::F32, Elem::F64, Elem::I64, Elem::U8]);
        assert_close(&case, &case.run(&cpu), &case.expected(), 1e-6);
    }
}

#[test]
fn shaders_agree_with_the_cpu() {
    let ([cpu, gpus @ ..], mut dispatched) = (computers(), 0);
    for seed in 0..300 {
        let case = random(seed, &[Elem::F32, Elem::F32, Elem::F32, Elem::F32, Elem::I64, Elem::U8]);
        let (expected, before) = (case.run(&cpu), gpus[0].dispatches());
        for gpu in &gpus {
            assert_close(&case, &case.run(gpu), &expected, 1e-5);
        }
        dispatched += u32::from(gpus[0].dispatches() > before);
    }
    // The rest are empty, or turn floats of unknown size into integers.
    assert!(dispatched > 170, "only {dispatched} kernels ran as shaders");
}

const EDGES: [f64; 26] = [
    0.0,
    1.0,
    2.0,
    3.0,
    0.5,
    1.5,
    2.5,
    0.1,
    0.3,
    7.0,
    10.0,
    20.0,
    65.0,
    87.0,
    88.7,
    89.0,
    1e-7,
    1e-20,
    6e-5,
    3e-8,
    65504.0,
    65519.0,
    65520.0,
    1e20,
    f64::INFINITY,
    f64::NAN,
];

fn edges() -> impl Iterator<Item = f64> + Clone {
    EDGES.into_iter().flat_map(|edge| [edge, -edge])
}

#[test]
fn functions_are_accurate_everywhere() {
    let mut dice = Dice(1);
    let any_size =
        Vec::from_iter((0..4000).map(|_| f32::from_bits(dice.below(1 << 32) as u32)).filter(|x| x.is_normal()));
    let moderate = (-3000..3000).map(|step| f64::from(step) * 0.004_001);
    let points = edges().chain(moderate).chain(any_size.into_iter().map(f64::from));
    let points = Vec::from_iter(points.map(|x| Float(x).cast(Elem::F32)));
    let [cpu, gpu, _] = computers();
    for (index, (op, ..)) in UNARY.into_iter().enumerate() {
        let case = elementwise(Tree::Unary(op, Box::new(Tree::Input(0))), Elem::F32, vec![points.clone()]);
        let (expected, before, inexact) = (case.expected(), gpu.dispatches(), f64::from(index >= EXACT_UNARY));
        assert_close(&case, &case.run(&cpu), &expected, inexact * 3e-7);
        assert_close(&case, &case.run(&gpu), &expected, inexact * 6e-7);
        // One is a plain copy, and the other's integers could be of any size.
        assert_eq!(gpu.dispatches() - before, u64::from(!matches!(op, Unary::ToFloat | Unary::ToInt)), "{op:?}");
        let case = elementwise(Tree::Unary(op, Box::new(Tree::Input(0))), Elem::F64, vec![points.clone()]);
        assert_close(&case, &case.run(&gpu), &case.expected(), inexact * 1e-15);
    }
}

#[test]
fn operators_handle_every_edge() {
    let floats = Vec::from_iter(edges().map(|x| Float(x).cast(Elem::F32)));
    let ints = Vec::from_iter((-7..=7).map(Int));
    let [cpu, gpu, _] = computers();
    for (op, _) in BINARY {
        for (elem, points) in [(Elem::F32, &floats), (Elem::I64, &ints)] {
            let a = points.iter().flat_map(|&a| vec![a; points.len()]).collect();
            let tree = Tree::Binary(op, Box::new([Tree::Input(0), Tree::Input(1)]));
            let case = elementwise(tree, elem, vec![a, points.repeat(points.len())]);
            // A shader's pow is exp(b ln a), whose error grows with the exponent.
            let (expected, tolerance) = (case.expected(), if op == Binary::Pow { 1e-5 } else { 3e-7 });
            assert_close(&case, &case.run(&cpu), &expected, 3e-7);
            assert_close(&case, &case.run(&gpu), &expected, tolerance);
        }
    }
}

#[test]
fn long_folds_are_accurate() {
    for computer in computers() {
        let (sum, position) = (Buffer::zeroed(Elem::F32, 1), Buffer::zeroed(Elem::I64, 1));
        computer.run(&fold_all(20_000_000, &sum, Fold::Sum, || 0.1.into()), Place::Device).unwrap();
        assert!((floats(&computer, &sum)[0] / 2e6 - 1.0).abs() < 2e-6);
        computer.run(&fold_all(1_000_000, &position, Fold::ArgMax, || coordinate(0) % 300_001), Place::Device).unwrap();
        assert_eq!(values(&computer, &position), Values::I64(vec![300_000]));
    }
}

#[test]
fn large_products_agree() {
    let [cpu, gpus @ ..] = computers();
    // Wide tiles with ragged edges, then an inner dimension too long for one loop.
    for [batch, m, n, k] in [[2, 1030, 515, 21], [1, 20, 18, 70_001], [1, 1, 2, 200_000]] {
        let product = |computer: &Computer| {
            let [a, b, c] = [m * k, k * n, m * n].map(|len| Buffer::zeroed(Elem::F32, batch * len));
            computer.run(&map(batch * m * k, &[], &a, || coordinate(0) % 7 - 3), Place::Device).unwrap();
            computer.run(&map(batch * k * n, &[], &b, || coordinate(0) % 11 - 4), Place::Device).unwrap();
            let (inputs, outputs) =
                (vec![whole(&a, &[m * k, k, 1]), whole(&b, &[k * n, n, 1])], vec![whole(&c, &[m * n, n, 1])]);
            let kernel = Kernel {
                shape: vec![batch, m, n, k],
                inputs,
                outputs,
                work: Work::MatMul { ranks: [1; 3], accumulate: false },
            };
            computer.run(&kernel, Place::Device).unwrap();
            floats(computer, &c)
        };
        let expected = product(&cpu);
        assert!(gpus.iter().all(|gpu| product(gpu) == expected), "{:?}", [batch, m, n, k]);
    }
}

#[test]
fn a_map_may_need_more_workgroups_than_a_dimension_holds() {
    let (computer, len) = (Computer::gpu(gpu()), 9_000_001);
    let output = Buffer::zeroed(Elem::F32, len);
    computer.run(&map(len, &[&output], &output, || input(0) + coordinate(0)), Place::Device).unwrap();
    assert!(floats(&computer, &output).into_iter().eq((0..len).map(|index| index as f32)));
    assert_eq!(computer.dispatches(), 1);
}

#[test]
fn integers_move_to_the_cpu_before_they_overflow() {
    let computer = Computer::gpu(gpu());
    let counter = Buffer::from(Values::I64(vec![1, -1]));
    for _ in 0..30 {
        computer.run(&map(2, &[&counter], &counter, || input(0) * 3), Place::Device).unwrap();
    }
    assert_eq!(values(&computer, &counter), Values::I64(vec![3i64.pow(30), -(3i64.pow(30))]));
    assert_eq!(computer.dispatches(), u64::from(i32::MAX.ilog(3)));
    computer.run(&fold_all(100_000, &counter, Fold::Sum, || coordinate(0)), Place::Device).unwrap();
    assert_eq!(values(&computer, &counter), Values::I64(vec![4_999_950_000, -(3i64.pow(30))]));
}

#[test]
fn uploads_and_recycled_buffers_keep_their_order() {
    let computer = Computer::gpu(gpu());
    let total = Buffer::zeroed(Elem::F32, 3);
    for step in 0..1500 {
        let (fresh, partly_set) = (Buffer::from(Values::F32(vec![step as f32; 3])), Buffer::zeroed(Elem::F32, 3));
        computer.run(&map(1, &[&fresh], &partly_set, || input(0) * 2.0), Place::Device).unwrap();
        let place = if step % 700 == 699 { Place::Host } else { Place::Device };
        computer
            .run(&map(3, &[&total, &fresh, &partly_set], &total, || input(0) + input(1) + input(2)), place)
            .unwrap();
    }
    assert_eq!(floats(&computer, &total), [3.0, 1.0, 1.0].map(|times| times * 1_124_250.0));
    assert_eq!(computer.dispatches(), 2998);
}

#[test]
fn wild_distances_are_harmless() {
    for computer in computers() {
        for distance in [i64::MIN, -1, 2, 1 << 30, 1 << 32, i64::MAX] {
            let (source, target) = (Buffer::from(Values::F32(vec![1.0, 2.0])), Buffer::zeroed(Elem::F32, 2));
            let formula = Formula::record(|| [distance.into(), input_at(0, distance.into()) + 5.0]);
            let work = Work::Scatter { formula, lanes: 0, accumulate: true };
            let kernel =
                Kernel { shape: vec![], inputs: vec![whole(&source, &[])], outputs: vec![whole(&target, &[])], work };
            computer.run(&kernel, Place::Device).unwrap();
            assert_eq!(floats(&computer, &target), [0.0, 0.0]);
        }
    }
}

#[test]
fn failures_are_errors() {
    for computer in computers() {
        let (small, huge) = (Buffer::zeroed(Elem::F32, 2), Buffer::zeroed(Elem::F32, 1 << 60));
        let run = |kernel| computer.run(&kernel, Place::Device);
        assert!(matches!(run(map(3, &[], &small, || 1.0.into())), Err(Error::Invalid(_))));
        assert!(matches!(run(map(2, &[], &small, || input(0))), Err(Error::Invalid(_))));
        assert!(matches!(run(map(2, &[], &small, || coordinate(1))), Err(Error::Invalid(_))));
        assert_eq!(run(map(2, &[], &huge, || 1.0.into())), Err(Error::OutOfMemory));
        run(map(2, &[], &small, || 1.0.into())).unwrap();
        assert_eq!(floats(&computer, &small), [1.0, 1.0]);
    }
}

#[test]
fn a_lost_device_is_an_error_and_what_was_read_survives() {
    let gpu = gpu();
    let computer = Computer::gpu(gpu.clone());
    let [read, unread] = [(); 2].map(|()| Buffer::zeroed(Elem::F32, 1));
    computer.run(&map(1, &[], &read, || 4.0.into()), Place::Device).unwrap();
    assert_eq!(floats(&computer, &read), [4.0]);
    computer.run(&map(1, &[], &unread, || 5.0.into()), Place::Device).unwrap();
    assert!(!gpu.is_lost());
    gpu.destroy();
    assert!(gpu.is_lost());
    assert!(matches!(computer.read(&unread, |_| ()), Err(Error::DeviceLost(_))));
    assert!(matches!(computer.run(&map(1, &[], &read, || 6.0.into()), Place::Device), Err(Error::DeviceLost(_))));
    assert_eq!(floats(&computer, &read), [4.0]);
}

#[test]
fn live_bytes_count_each_buffer_once() {
    let before = live_bytes();
    let (lazy, bytes) = (Buffer::zeroed(Elem::I64, 1 << 40), Buffer::from(Values::U8(vec![1; 3])));
    let handle = bytes.clone();
    assert_eq!(live_bytes() - before, (8 << 40) + 3);
    drop((lazy, bytes));
    assert_eq!(live_bytes() - before, 3);
    drop(handle);
    assert_eq!(live_bytes(), before);
}

#[test]
fn joined_maps_give_what_separate_ones_do() {
    let [cpu, gpu, _] = computers();
    let play = |seed: u64, computer: &Computer, joins: bool| {
        let mut dice = Dice(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let filled =
            |start: usize| Buffer::from(Values::F32(Vec::from_iter((0..20).map(|at| ((at * start) % 7) as f32))));
        let mut buffers = Vec::from_iter((1..11).map(filled));
        for _ in 0..12 {
            // Mostly whole buffers. Some are shifted, transposed or broadcast, and some are dropped while they wait.
            let [a, b, target] = [6, 6, 5].map(|kinds| {
                let (offset, strides) =
                    [(0, [4, 1]), (1, [4, 1]), (0, [1, 4]), (0, [0, 1])][dice.below(kinds).saturating_sub(2) as usize];
                View { buffer: buffers[dice.below(4 + seed % 7) as usize].clone(), offset, strides: strides.into() }
            });
            let choice = dice.below(4) as usize;
            let formula = Formula::record(|| {
                [[input(0) - input(1), input(0).lt(input(1)), input(1) + coordinate(0), 2.into()][choice]]
            });
            let kernel =
                Kernel { shape: vec![4, 4], inputs: vec![a, b], outputs: vec![target], work: Work::Map(formula) };
            if joins { computer.enqueue(&kernel, Place::Device) } else { computer.run(&kernel, Place::Device) }
                .unwrap();
            buffers[dice.below(10) as usize] = filled(choice);
        }
        Vec::from_iter(buffers.iter().map(|buffer| floats(computer, buffer)))
    };
    for seed in 0..500 {
        let computer = if seed < 10 { &gpu } else { &cpu };
        assert_eq!(play(seed, computer, true), play(seed, &cpu, false), "seed {seed}");
    }
}

#[test]
fn a_chain_of_maps_is_one_dispatch() {
    let computer = Computer::gpu(gpu());
    let mut last = Buffer::from(Values::F32(vec![1.0; 100]));
    for _ in 0..20 {
        let next = Buffer::zeroed(Elem::F32, 100);
        computer.enqueue(&map(100, &[&last], &next, || input(0) * 2.0), Place::Device).unwrap();
        last = next;
    }
    assert_eq!((floats(&computer, &last), computer.dispatches()), (vec![1_048_576.0; 100], 1));
}
