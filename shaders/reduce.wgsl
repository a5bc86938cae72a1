// A fold is cut into parts, and each part of each output has a team of invocations. Each member folds its share,
// then the team's totals are merged as a tree.

alias Value = $type;
const FINDS_POSITION = $finds_position;
// Teams of one need no barrier, whose mere presence slows a software adapter.
const TEAMWORK = $teamwork;

struct Total {
    value: Value,
    position: u32,
}

var<workgroup> totals: array<Total, THREADS>;

fn fold(a: Value, b: Value) -> Value {
    return $fold;
}

fn same(a: Value, b: Value) -> bool {
    return $same;
}

fn merge(a: Total, b: Total) -> Total {
    let value = fold(a.value, b.value);
    if !FINDS_POSITION {
        return Total(value, 0u);
    }
    let second = same(value, b.value) && (!same(value, a.value) || b.position < a.position);
    return Total(value, select(a.position, b.position, second));
}

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(local_invocation_index) thread: u32) {
    let outputs = words[0].x;
    let fold_length = words[0].y;
    let parts = words[0].z;
    let part_length = words[0].w;
    let team = words[1].x;
    // Neighbouring invocations must read neighbouring elements: either along the fold, or across the outputs.
    let along = words[1].y != 0u;
    let identity = bitcast<Value>(words[1].z);

    let teams = THREADS / team;
    let job = group_number(invocation) * teams + select(thread % teams, thread / team, along);
    let part = job / outputs;
    let outer = job - part * outputs;
    let member = select(thread / teams, thread % team, along);
    let working = part < parts;
    $locate

    var total = Total(identity, 0xffffffffu);
    let end = select(0u, min(fold_length, (part + 1u) * part_length), working);
    for (var inner = part * part_length + member; inner < end; inner += team) {
        $evaluate
        total = merge(total, Total($value, inner));
    }
    if TEAMWORK {
        for (var reach = team / 2u; reach > 0u; reach /= 2u) {
            if member >= reach && member < 2u * reach {
                totals[thread] = total;
            }
            workgroupBarrier();
            if member < reach {
                total = merge(total, totals[thread + reach * select(teams, 1u, along)]);
            }
        }
    }
    if working && member == 0u {
        let address = $current + part * outputs;
        $store
    }
}
