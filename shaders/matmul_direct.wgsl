// Each invocation reads its own rows and columns. This suits matrices too small to fill a tile, and software
// adapters, whose workgroup memory is no faster than any other.

const SIDE = 4u * QUADS;
// A software adapter gives each workgroup to one core, so it needs many.
const GROUP = select(THREADS, 16u, WIDE);

@compute @workgroup_size(GROUP)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let job = product(invocation, group_number(invocation) * GROUP + thread, SIDE);
    if !job.exists {
        return;
    }
    let row = job.corner.x;
    let column = job.corner.y;
    let top = quad(job.rows, row);
    let bottom = quad(job.rows, row + 4u);
    let left = quad(job.columns, column);
    let right = quad(job.columns, column + 4u);

    var top_left = mat4x4<f32>();
    var top_right = mat4x4<f32>();
    var bottom_left = mat4x4<f32>();
    var bottom_right = mat4x4<f32>();
    for (var k = 0u; k < job.depth; k++) {
        let x = load_a(top + k * job.rows.k_stride);
        let y = load_b(left + k * job.columns.k_stride);
        top_left = add_outer(top_left, x, y);
        if WIDE {
            let lower = load_a(bottom + k * job.rows.k_stride);
            let further = load_b(right + k * job.columns.k_stride);
            top_right = add_outer(top_right, x, further);
            bottom_left = add_outer(bottom_left, lower, y);
            bottom_right = add_outer(bottom_right, lower, further);
        }
    }
    store(job, row, column, top_left);
    if WIDE {
        store(job, row, column + 4u, top_right);
        store(job, row + 4u, column, bottom_left);
        store(job, row + 4u, column + 4u, bottom_right);
    }
}
