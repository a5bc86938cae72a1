//! The allocator against what real GPUs did.

use memgrad::memory::{Action, Allocator};

/// Replays a trace, and gives how many blocks it placed.
fn replay(name: &str) -> usize {
    let text = std::fs::read_to_string(format!("tests/oracle/allocator_traces/{name}.txt")).unwrap();
    let parse = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        (words[0].to_owned(), words[1].parse::<u64>().unwrap(), words[2].parse::<u64>().unwrap())
    };
    let mut lines = text.lines().map(parse).peekable();
    let mut allocator = Allocator::new(u64::MAX);
    while let Some((_, address, size)) = lines.next_if(|line| line.0 == "segment") {
        let live: Vec<_> =
            std::iter::from_fn(|| lines.next_if(|line| line.0 == "block")).map(|line| (line.1, line.2)).collect();
        allocator.adopt(address, size, &live);
    }
    let mut events: Vec<_> = lines.collect();
    let (_, allocated, reserved) = events.pop().unwrap();
    allocator.next_addresses = events.iter().filter(|event| event.0 == "segment_alloc").map(|event| event.1).collect();
    allocator.history = Some(Vec::new());
    let mut expected: Vec<(Action, u64, u64)> = Vec::new();
    for (action, address, size) in events {
        let action = match &*action {
            "alloc" => {
                assert_eq!(allocator.allocate(size).unwrap().address, address, "{name}: event {}", expected.len());
                Action::Alloc
            }
            "free" => {
                allocator.free(address);
                Action::Free
            }
            "segment_alloc" => Action::SegmentAlloc,
            _ => {
                if !matches!(expected.last(), Some((Action::SegmentFree, ..))) {
                    allocator.empty_cache();
                }
                Action::SegmentFree
            }
        };
        expected.push((action, address, size));
    }
    // A block that was live when the recording began is known only by its rounded size.
    let comparable = |events: &[(Action, u64, u64)]| -> Vec<_> {
        events
            .iter()
            .map(|&(action, address, size)| (action, address, (action != Action::Free).then_some(size)))
            .collect()
    };
    assert!(comparable(allocator.history.as_ref().unwrap()) == comparable(&expected), "{name}: other segments");
    assert_eq!((allocator.allocated(), allocator.reserved()), (allocated, reserved), "{name}");
    expected.iter().filter(|event| event.0 == Action::Alloc).count()
}

#[test]
fn four_real_traces_replay_with_every_address_right() {
    for name in ["cnn", "language_model_finetuning", "transformer_training", "transformer_with_cache_flush"] {
        let placed = replay(name);
        println!("{name}: {placed} blocks");
        assert!(placed > 1000);
    }
}

const MIB: u64 = 1 << 20;

fn configured(settings: &str, limit: u64) -> Allocator {
    let mut allocator = Allocator::new(limit);
    allocator.config = memgrad::memory::Config::parse(settings).unwrap();
    allocator
}

#[test]
fn a_remainder_of_one_mebibyte_is_not_split_off() {
    assert_eq!(configured("", u64::MAX).allocate(11 * MIB).unwrap().size, 12 * MIB);
}

#[test]
fn a_refusal_names_the_segment_and_leaves_the_cache_flushed() {
    let mut allocator = configured("", 30 * MIB);
    allocator.allocate(12 * MIB).unwrap();
    let small = allocator.allocate(1).unwrap();
    allocator.free(small.address);
    assert_eq!(allocator.allocate(2 * MIB).unwrap_err().0, 20 * MIB);
    assert_eq!((allocator.reserved(), allocator.stats.num_alloc_retries, allocator.stats.num_ooms), (12 * MIB, 1, 1));
}

#[test]
fn max_split_size_keeps_large_blocks_whole() {
    for (settings, reserved) in [("", 100), ("max_split_size_mb:32", 112)] {
        let mut allocator = configured(settings, u64::MAX);
        let large = allocator.allocate(100 * MIB).unwrap();
        allocator.free(large.address);
        allocator.allocate(12 * MIB).unwrap();
        assert_eq!(allocator.reserved(), reserved * MIB, "{settings}");
    }
}

#[test]
fn expandable_segments_grow_in_place_and_give_pages_back() {
    let mut allocator = configured("expandable_segments:True", u64::MAX);
    let first = allocator.allocate(50 * MIB).unwrap();
    allocator.free(first.address);
    assert_eq!(allocator.allocate(70 * MIB).unwrap().address, first.address);
    allocator.allocate(5 * MIB).unwrap();
    assert_eq!((allocator.allocated(), allocator.reserved()), (75 * MIB, 80 * MIB));
    allocator.free(first.address);
    allocator.empty_cache();
    assert_eq!((allocator.reserved(), allocator.stats.segment.all.peak), (20 * MIB, 0));
}
