// A row of the innermost dimension is dealt out to a few invocations, like cards, so that neighbours read neighbouring
// memory. Each works out its addresses once, and steps from there.

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let hands = words[0].y;
    let row_length = words[0].z;
    let outer = group_number(invocation) * THREADS + thread;
    if outer >= words[0].x {
        return;
    }
    $locate
    for (var inner = 0u; outer0 + inner * hands < row_length; inner++) {
        $evaluate
        $store
    }
}
