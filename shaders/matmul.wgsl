// What the two matrix products share. An invocation keeps 4x4 blocks of C = A B in registers: one, or with WIDE four.
// A long k is cut into parts, whose products go to consecutive matrices of C.

const WIDE = $wide;
const QUADS = 1u + u32(WIDE);

@group(0) @binding(1) var<storage, read_write> c: array<f32>;
@group(0) @binding(2) var<storage, read> a: array<f32>;
@group(0) @binding(3) var<storage, read> b: array<f32>;

// The rows of A or the columns of B.
struct Lines {
    start: u32,
    count: u32,
    stride: u32,
    k_stride: u32,
}

// One tile of one part of one product of the batch.
struct Product {
    exists: bool,
    rows: Lines,
    columns: Lines,
    corner: vec2<u32>,
    depth: u32,
    start: u32,
    strides: vec2<u32>,
    accumulate: bool,
}

// Rows of workgroups have no depth, so this is zero, but no compiler knows it. If Mesa's software adapter saw which
// uniforms steer the loops, it would inline them and compile the shader again for every dispatch.
fn word(invocation: Invocation, index: u32) -> vec4<u32> {
    return words[index + invocation.group.z];
}

// Tiles of C are numbered by batch, part, row and column.
fn product(invocation: Invocation, tile: u32, side: u32) -> Product {
    let size = word(invocation, 0u); // batch, m, n, k
    let cut = word(invocation, 1u); // parts, a part's length, whether to accumulate
    // The offset and the three strides of each matrix.
    let in_a = word(invocation, 2u);
    let in_b = word(invocation, 3u);
    let in_c = word(invocation, 4u);

    let down = divide_up(size.y, side);
    let across = divide_up(size.z, side);
    let number = tile / (down * across);
    let batch = number / cut.x;
    let k = min(number % cut.x * cut.y, size.w);
    return Product(
        batch < size.x,
        Lines(in_a.x + batch * in_a.y + k * in_a.w, size.y, in_a.z, in_a.w),
        Lines(in_b.x + batch * in_b.y + k * in_b.z, size.z, in_b.w, in_b.z),
        vec2(tile / across % down, tile % across) * side,
        min(cut.y, size.w - k),
        in_c.x + number * in_c.y,
        in_c.zw,
        cut.z != 0u,
    );
}

// Where four lines start. Past the edge the last one repeats, and its results are never stored.
fn quad(lines: Lines, first: u32) -> vec4<u32> {
    return lines.start + min(first + vec4(0u, 1u, 2u, 3u), vec4(lines.count - 1u)) * lines.stride;
}

fn load_a(at: vec4<u32>) -> vec4<f32> {
    return vec4(a[at.x], a[at.y], a[at.z], a[at.w]);
}

fn load_b(at: vec4<u32>) -> vec4<f32> {
    return vec4(b[at.x], b[at.y], b[at.z], b[at.w]);
}

fn load_c(at: vec4<u32>) -> vec4<f32> {
    return vec4(c[at.x], c[at.y], c[at.z], c[at.w]);
}

// A block is indexed by row, then by column.
fn add_outer(block: mat4x4<f32>, x: vec4<f32>, y: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(x.x * y + block[0], x.y * y + block[1], x.z * y + block[2], x.w * y + block[3]);
}

fn store_row(at: vec4<u32>, values: vec4<f32>) {
    c[at.x] = values.x;
    c[at.y] = values.y;
    c[at.z] = values.z;
    c[at.w] = values.w;
}

fn store(product: Product, row: u32, column: u32, block: mat4x4<f32>) {
    if row + 4u <= product.rows.count && column + 4u <= product.columns.count {
        let down = product.strides.x;
        let at = product.start + row * down + (column + vec4(0u, 1u, 2u, 3u)) * product.strides.y;
        var sum = block;
        if product.accumulate {
            sum += mat4x4(load_c(at), load_c(at + down), load_c(at + 2u * down), load_c(at + 3u * down));
        }
        store_row(at, sum[0]);
        store_row(at + down, sum[1]);
        store_row(at + 2u * down, sum[2]);
        store_row(at + 3u * down, sum[3]);
        return;
    }
    var rows = block;
    for (var i = row; i < min(row + 4u, product.rows.count); i++) {
        var values = rows[0];
        for (var j = column; j < min(column + 4u, product.columns.count); j++) {
            let at = product.start + i * product.strides.x + j * product.strides.y;
            if product.accumulate {
                values.x += c[at];
            }
            c[at] = values.x;
            values = values.yzww;
        }
        rows = mat4x4(rows[1], rows[2], rows[3], rows[3]);
    }
}
