// Each invocation reads its own rows and columns. This suits matrices too small to fill a tile, and software
// adapters, whose workgroup memory is no faster than any other.

// Loads are most of a software adapter's time, and a taller tile has fewer for each product.
const SIDES = select(vec2(4u, 4u), vec2(16u, 8u), WIDE);
// A software adapter gives each workgroup to one core, so it needs many.
const GROUP = select(THREADS, 16u, WIDE);

@compute @workgroup_size(GROUP)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let job = product(invocation, group_number(invocation) * GROUP + thread, SIDES);
    if !job.exists {
        return;
    }
    let first = job.starts.x + quad(job.rows, job.corner.x).first;
    let second = job.starts.x + quad(job.rows, job.corner.x + 4u).first;
    let third = job.starts.x + quad(job.rows, job.corner.x + 8u).first;
    let fourth = job.starts.x + quad(job.rows, job.corner.x + 12u).first;
    let left = job.starts.y + quad(job.columns, job.corner.y).first;
    let right = job.starts.y + quad(job.columns, job.corner.y + 4u).first;

    // SwiftShader is slower with a struct or an array of these.
    var first_left = mat4x4<f32>();
    var first_right = mat4x4<f32>();
    var second_left = mat4x4<f32>();
    var second_right = mat4x4<f32>();
    var third_left = mat4x4<f32>();
    var third_right = mat4x4<f32>();
    var fourth_left = mat4x4<f32>();
    var fourth_right = mat4x4<f32>();
    for (var k = job.first_k; k < job.end_k; k++) {
        let at = place(job.depth, k);
        let y = load_b(left + at.y);
        var x = load_a(first + at.x);
        first_left = add_outer(first_left, x, y);
        if WIDE {
            let further = load_b(right + at.y);
            first_right = add_outer(first_right, x, further);
            x = load_a(second + at.x);
            second_left = add_outer(second_left, x, y);
            second_right = add_outer(second_right, x, further);
            x = load_a(third + at.x);
            third_left = add_outer(third_left, x, y);
            third_right = add_outer(third_right, x, further);
            x = load_a(fourth + at.x);
            fourth_left = add_outer(fourth_left, x, y);
            fourth_right = add_outer(fourth_right, x, further);
        }
    }
    var square = Square(first_left, first_right, second_left, second_right);
    for (var down = 0u; down < SIDES.x; down += 8u) {
        store_square(job, job.corner + vec2(down, 0u), 4u, square);
        square = Square(third_left, third_right, fourth_left, fourth_right);
    }
}
