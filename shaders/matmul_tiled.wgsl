// A workgroup of 16x16 computes a tile of C, 64 or 128 on a side. It stages slices of A and B in workgroup memory,
// each invocation bringing four numbers of each, and fetches the next slices while it multiplies these.

const SIDE = 64u * QUADS;
const SLICE = 16u / QUADS;
const VECTORS = SIDE / 4u;
// One more, so that a column of a slice is spread over the memory's banks.
const PITCH = VECTORS + 1u;

var<workgroup> a_slice: array<vec4<f32>, SLICE * PITCH>;
var<workgroup> b_slice: array<vec4<f32>, SLICE * PITCH>;

// The vector (x) and the k (y) that an invocation stages, such that neighbours read neighbouring memory.
fn share(lines: Lines, thread: u32) -> vec2<u32> {
    let along_k = vec2(thread / SLICE, thread % SLICE);
    return select(vec2(thread % VECTORS, thread / VECTORS), along_k, lines.k_stride < lines.stride);
}

@compute @workgroup_size(256)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let job = product(invocation, group_number(invocation), SIDE);
    if !job.exists {
        return;
    }
    let row = job.corner.x;
    let column = job.corner.y;
    let a_share = share(job.rows, thread);
    let b_share = share(job.columns, thread);
    let a_lines = quad(job.rows, row + 4u * a_share.x);
    let b_lines = quad(job.columns, column + 4u * b_share.x);
    let i = thread / 16u;
    let j = thread % 16u;

    var top_left = mat4x4<f32>();
    var top_right = mat4x4<f32>();
    var bottom_left = mat4x4<f32>();
    var bottom_right = mat4x4<f32>();
    for (var next = 0u; next < job.depth + SLICE; next += SLICE) {
        var a_next = vec4<f32>();
        var b_next = vec4<f32>();
        if next + a_share.y < job.depth {
            a_next = load_a(a_lines + (next + a_share.y) * job.rows.k_stride);
        }
        if next + b_share.y < job.depth {
            b_next = load_b(b_lines + (next + b_share.y) * job.columns.k_stride);
        }
        if next > 0u {
            for (var k = 0u; k < SLICE; k++) {
                let x = a_slice[k * PITCH + i];
                let y = b_slice[k * PITCH + j];
                top_left = add_outer(top_left, x, y);
                if WIDE {
                    let lower = a_slice[k * PITCH + i + 16u];
                    let further = b_slice[k * PITCH + j + 16u];
                    top_right = add_outer(top_right, x, further);
                    bottom_left = add_outer(bottom_left, lower, y);
                    bottom_right = add_outer(bottom_right, lower, further);
                }
            }
        }
        workgroupBarrier();
        a_slice[a_share.y * PITCH + a_share.x] = a_next;
        b_slice[b_share.y * PITCH + b_share.x] = b_next;
        workgroupBarrier();
    }
    store(job, row + 4u * i, column + 4u * j, top_left);
    if WIDE {
        store(job, row + 4u * i, column + 4u * j + 64u, top_right);
        store(job, row + 4u * i + 64u, column + 4u * j, bottom_left);
        store(job, row + 4u * i + 64u, column + 4u * j + 64u, bottom_right);
    }
}
