// What the two matrix products share. An invocation keeps 4x4 blocks of C = A B in registers: one, or with WIDE several.
// A long k is cut into parts, whose products go to consecutive matrices of C.

const WIDE = $wide;
const QUADS = 1u + u32(WIDE);
// Whether an axis may run over several dimensions, as the windows of a convolution do.
const NESTED = $nested;

@group(0) @binding(1) var<storage, read_write> buffer0: array<f32>; // C
@group(0) @binding(2) var<storage, read> buffer1: array<f32>; // A
@group(0) @binding(3) var<storage, read> buffer2: array<f32>; // B

// The rows (of A and C), the columns (of B and C) or the depth (of A and B).
struct Axis {
    // Of the three inner dimensions, innermost first, and then of the whole axis.
    sizes: vec4<u32>,
    // For each of the two matrices, what a step along a dimension adds to the address, beyond what the inner ones add.
    first: vec4<u32>,
    second: vec4<u32>,
}

// Where four indices of an axis lie in its two matrices.
struct Quad {
    first: vec4<u32>,
    second: vec4<u32>,
}

// One tile of one part of one product of the batch.
struct Product {
    exists: bool,
    rows: Axis,
    columns: Axis,
    depth: Axis,
    corner: vec2<u32>,
    first_k: u32,
    end_k: u32,
    // Of A, B and C.
    starts: vec3<u32>,
    accumulate: bool,
}

// Rows of workgroups have no depth, so this is zero, but no compiler knows it. If Mesa's software adapter saw which
// uniforms steer the loops, it would inline them and compile the shader again for every dispatch.
fn word(invocation: Invocation, index: u32) -> vec4<u32> {
    return words[index + invocation.group.z];
}

fn axis_at(invocation: Invocation, index: u32) -> Axis {
    return Axis(word(invocation, index), words[index + 1u], words[index + 2u]);
}

// Tiles of C are numbered by batch, part, row and column.
fn product(invocation: Invocation, tile: u32, sides: vec2<u32>) -> Product {
    let cut = word(invocation, 0u); // batch, parts, a part's length, whether to accumulate
    let offsets = words[1].xyz;
    let batch_strides = words[2].xyz;
    let rows = axis_at(invocation, 3u);
    let columns = axis_at(invocation, 6u);
    let depth = axis_at(invocation, 9u);

    let down = divide_up(rows.sizes.w, sides.x);
    let across = divide_up(columns.sizes.w, sides.y);
    let band = tile / across;
    let number = band / down;
    let batch = number / cut.y;
    let k = min((number - batch * cut.y) * cut.z, depth.sizes.w);
    return Product(
        batch < cut.x,
        rows,
        columns,
        depth,
        vec2(band - number * down, tile - band * across) * sides,
        k,
        min(k + cut.z, depth.sizes.w),
        offsets + vec3(batch, batch, number) * batch_strides,
        cut.w != 0u,
    );
}

// Where one index lies in the axis's two matrices.
fn place(axis: Axis, index: u32) -> vec2<u32> {
    if !NESTED {
        return index * vec2(axis.first.x, axis.second.x);
    }
    let y = index / axis.sizes.x;
    let z = y / axis.sizes.y;
    let steps = vec4(index, y, z, z / axis.sizes.z);
    return vec2(dot(steps, axis.first), dot(steps, axis.second));
}

// Four rows or columns. Past the edge the last one repeats, and so do its results.
fn quad(axis: Axis, first: u32) -> Quad {
    let lines = min(first + vec4(0u, 1u, 2u, 3u), vec4(axis.sizes.w - 1u));
    let x = place(axis, lines.x);
    let y = place(axis, lines.y);
    let z = place(axis, lines.z);
    let w = place(axis, lines.w);
    return Quad(vec4(x.x, y.x, z.x, w.x), vec4(x.y, y.y, z.y, w.y));
}

fn load_a(at: vec4<u32>) -> vec4<f32> {
    return vec4(buffer1[at.x], buffer1[at.y], buffer1[at.z], buffer1[at.w]);
}

fn load_b(at: vec4<u32>) -> vec4<f32> {
    return vec4(buffer2[at.x], buffer2[at.y], buffer2[at.z], buffer2[at.w]);
}

fn load_c(at: vec4<u32>) -> vec4<f32> {
    return vec4(buffer0[at.x], buffer0[at.y], buffer0[at.z], buffer0[at.w]);
}

// A block is indexed by row, then by column.
fn add_outer(block: mat4x4<f32>, x: vec4<f32>, y: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(x.x * y + block[0], x.y * y + block[1], x.z * y + block[2], x.w * y + block[3]);
}

fn store_row(at: vec4<u32>, values: vec4<f32>) {
    buffer0[at.x] = values.x;
    buffer0[at.y] = values.y;
    buffer0[at.z] = values.z;
    buffer0[at.w] = values.w;
}

// All is loaded before anything is stored, so a repeated line stores the same numbers again.
fn store(job: Product, row: u32, column: u32, block: mat4x4<f32>) {
    if row >= job.rows.sizes.w || column >= job.columns.sizes.w {
        return;
    }
    let down = quad(job.rows, row).second;
    let at = job.starts.z + quad(job.columns, column).second;
    var sum = block;
    if job.accumulate {
        sum += mat4x4(load_c(at + down.x), load_c(at + down.y), load_c(at + down.z), load_c(at + down.w));
    }
    store_row(at + down.x, sum[0]);
    store_row(at + down.y, sum[1]);
    store_row(at + down.z, sum[2]);
    store_row(at + down.w, sum[3]);
}

// Four blocks. Without WIDE only the first is used.
struct Square {
    top_left: mat4x4<f32>,
    top_right: mat4x4<f32>,
    bottom_left: mat4x4<f32>,
    bottom_right: mat4x4<f32>,
}

// The blocks lie `gap` apart. One copy of `store` in a loop compiles in half the time of four.
fn store_square(job: Product, corner: vec2<u32>, gap: u32, square: Square) {
    var left = square;
    for (var block = 0u; block < QUADS * QUADS; block++) {
        store(job, corner.x + (block >> 1u) * gap, corner.y + (block & 1u) * gap, left.top_left);
        left = Square(left.top_right, left.bottom_left, left.bottom_right, left.bottom_right);
    }
}
