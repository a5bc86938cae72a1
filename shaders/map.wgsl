// One invocation for each element.

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let outer = group_number(invocation) * THREADS + thread;
    if outer >= words[0].x {
        return;
    }
    $locate
    $evaluate
    $store
}
