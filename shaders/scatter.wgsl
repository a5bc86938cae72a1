// One invocation for each lane. It goes through a stretch of the lane in order, so nothing needs an atomic.

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let lanes = words[0].x;
    let first = words[0].y;
    let end = words[0].z;
    let buffer_length = words[0].w;

    let outer = group_number(invocation) * THREADS + thread;
    if outer >= lanes {
        return;
    }
    $locate
    for (var inner = first; inner < end; inner++) {
        $evaluate
        let address = $current + u32($distance);
        if $distance >= 0 && address < buffer_length {
            $store
        }
    }
}
