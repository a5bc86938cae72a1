// What every shader starts with. A name that begins with a dollar sign, here and in the other templates, is replaced
// by generated code.

// The first two vectors are the template's own. Constants, sizes and strides follow.
@group(0) @binding(0) var<uniform> words: array<vec4<u32>, $vectors>;

struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

// A dimension holds only 65,535 workgroups, so they come in rows. The last row may have some to spare.
//
// No buffer is empty, so the last term is zero. It has every length worked out once, before any loop: SwiftShader
// would else divide for it in the bounds check of each access, which takes half of a map's time.
fn group_number(invocation: Invocation) -> u32 {
    return invocation.group.y * invocation.groups.x + invocation.group.x + u32(($lengths) == 0u);
}

fn divide_up(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}
