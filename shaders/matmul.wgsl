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

// One part of one product of the batch.
struct Product {
    exists: bool,
    rows: Lines,
    columns: Lines,
    depth: u32,
    start: u32,
}

fn product(number: u32) -> Product {
    let size = words[0]; // batch, m, n, k
    let parts = words[1].x;
    let batch = number / parts;
    let k = min(number % parts * words[1].y, size.w);
    // words[2], words[3] and words[4] are the offsets and strides of A, B and C.
    let rows = Lines(words[2].x + batch * words[2].y + k * words[2].w, size.y, words[2].z, words[2].w);
    let columns = Lines(words[3].x + batch * words[3].y + k * words[3].z, size.z, words[3].w, words[3].z);
    return Product(batch < size.x, rows, columns, min(words[1].y, size.w - k), words[4].x + number * words[4].y);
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

// A block is indexed by row, then by column.
fn add_outer(block: mat4x4<f32>, x: vec4<f32>, y: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(x.x * y + block[0], x.y * y + block[1], x.z * y + block[2], x.w * y + block[3]);
}

// Loops, where unrolling would cost a software adapter far more time to compile than it saves.
fn store(product: Product, row: u32, column: u32, block: mat4x4<f32>) {
    var rows = block;
    for (var i = row; i < min(row + 4u, product.rows.count); i++) {
        var values = rows[0];
        for (var j = column; j < min(column + 4u, product.columns.count); j++) {
            let at = product.start + i * words[4].z + j * words[4].w;
            if words[1].z != 0u {
                values.x += c[at];
            }
            c[at] = values.x;
            values = values.yzww;
        }
        rows = mat4x4(rows[1], rows[2], rows[3], rows[3]);
    }
}
