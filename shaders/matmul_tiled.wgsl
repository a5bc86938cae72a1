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
fn share(stride: u32, k_stride: u32, thread: u32) -> vec2<u32> {
    let along_k = vec2(thread / SLICE, thread % SLICE);
    return select(vec2(thread % VECTORS, thread / VECTORS), along_k, k_stride < stride);
}

@compute @workgroup_size(256)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let job = product(invocation, group_number(invocation), vec2(SIDE));
    if !job.exists {
        return;
    }
    let a_share = share(job.rows.first.x, job.depth.first.x, thread);
    let b_share = share(job.columns.first.x, job.depth.second.x, thread);
    let a_lines = job.starts.x + quad(job.rows, job.corner.x + 4u * a_share.x).first;
    let b_lines = job.starts.y + quad(job.columns, job.corner.y + 4u * b_share.x).first;
    let i = thread / 16u;
    let j = thread % 16u;

    var top_left = mat4x4<f32>();
    var top_right = mat4x4<f32>();
    var bottom_left = mat4x4<f32>();
    var bottom_right = mat4x4<f32>();
    for (var next = job.first_k; next < job.end_k + SLICE; next += SLICE) {
        var a_next = vec4<f32>();
        var b_next = vec4<f32>();
        if next + a_share.y < job.end_k {
            a_next = load_a(a_lines + place(job.depth, next + a_share.y).x);
        }
        if next + b_share.y < job.end_k {
            b_next = load_b(b_lines + place(job.depth, next + b_share.y).y);
        }
        if next > job.first_k {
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
    store_square(job, job.corner + 4u * vec2(i, j), 64u, Square(top_left, top_right, bottom_left, bottom_right));
}
