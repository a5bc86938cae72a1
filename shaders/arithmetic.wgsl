// A formula's exact operations. WGSL lets a compiler assume that no float is infinite or NaN, so those are made and
// recognised as bits.

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;

// A call to a function is never a constant expression, in which an infinity would be an error.
fn from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn magnitude(x: f32) -> u32 {
    return bitcast<u32>(x) & ~SIGN;
}

fn sign_bit(x: f32) -> u32 {
    return bitcast<u32>(x) & SIGN;
}

fn with_sign(x: f32, bit: u32) -> f32 {
    return from_bits(magnitude(x) | bit);
}

fn is_nan(x: f32) -> bool {
    return magnitude(x) > INFINITY;
}

fn is_finite(x: f32) -> bool {
    return magnitude(x) < INFINITY;
}

fn ordered(a: f32, b: f32) -> bool {
    return max(magnitude(a), magnitude(b)) <= INFINITY;
}

fn keep_nan(x: f32, result: f32) -> f32 {
    return select(result, x, is_nan(x));
}

// x 2^n, for n from -252 to 254.
fn scale(x: f32, n: i32) -> f32 {
    let low = n >> 1u;
    return x * from_bits(u32(low + 127) << 23u) * from_bits(u32(n - low + 127) << 23u);
}

fn float_max(a: f32, b: f32) -> f32 {
    return keep_nan(a, keep_nan(b, select(b, a, a > b)));
}

fn float_min(a: f32, b: f32) -> f32 {
    return keep_nan(a, keep_nan(b, select(b, a, a < b)));
}

fn float_div(a: f32, b: f32) -> f32 {
    let by_zero = select(INFINITY | (sign_bit(a) ^ sign_bit(b)), NAN, magnitude(a) == 0u || is_nan(a));
    return select(a / b, from_bits(by_zero), magnitude(b) == 0u);
}

fn float_sqrt(x: f32) -> f32 {
    return select(select(x, sqrt(x), is_finite(x)), from_bits(NAN), bitcast<u32>(x) > SIGN);
}

// From 2^23 up, every float is whole.
fn float_floor(x: f32) -> f32 {
    return select(x, with_sign(floor(x), sign_bit(x)), magnitude(x) < 0x4b000000u);
}

fn float_round(x: f32) -> f32 {
    return select(x, with_sign(round(x), sign_bit(x)), magnitude(x) < 0x4b000000u);
}

fn to_int(x: f32) -> i32 {
    return select(i32(x), 0, is_nan(x));
}

// Clears the lowest bits, rounding to even.
fn round_off(x: f32, dropped: u32) -> f32 {
    let bits = bitcast<u32>(x);
    let bias = (1u << (dropped - 1u)) - 1u + ((bits >> dropped) & 1u);
    return from_bits(((bits + bias) >> dropped) << dropped);
}

fn round_bfloat(x: f32) -> f32 {
    return keep_nan(x, round_off(x, 16u));
}

// `quantizeToF16` leaves the rounding mode and overflow open. Below 2^-14, halves are multiples of 2^-24.
fn round_half(x: f32) -> f32 {
    let finite = select(round_off(x, 13u), float_round(x * 0x1p24f) * 0x1p-24f, magnitude(x) < 0x38800000u);
    return keep_nan(x, select(finite, from_bits(INFINITY | sign_bit(x)), magnitude(x) >= 0x477ff000u));
}

// C's fmod, which is exact: long division of the significands, eight bits at a time.
fn fmod(a: f32, b: f32) -> f32 {
    if !is_finite(a) || is_nan(b) || magnitude(b) == 0u {
        return from_bits(NAN);
    }
    if magnitude(a) < magnitude(b) {
        return a;
    }
    let bits = vec2(magnitude(a), magnitude(b));
    let exponent = max(bits >> vec2(23u), vec2(1u));
    let significand = bits - ((exponent - 1u) << vec2(23u));
    var rest = significand.x % significand.y;
    for (var left = exponent.x - exponent.y; left > 0u; left -= min(left, 8u)) {
        rest = (rest << min(left, 8u)) % significand.y;
    }
    return with_sign(scale(f32(rest), i32(exponent.y) - 150), sign_bit(a));
}

// Python's divmod.
fn float_divmod(a: f32, b: f32) -> vec2<f32> {
    let rest = fmod(a, b);
    if is_nan(rest) {
        return vec2(select(rest, float_div(a, b), magnitude(b) == 0u), rest);
    }
    let crosses = magnitude(rest) != 0u && sign_bit(rest) != sign_bit(b);
    let quotient = float_round((a - rest) / b - f32(crosses));
    return vec2(with_sign(quotient, sign_bit(a) ^ sign_bit(b)), select(rest, rest + b, crosses));
}

// Unsigned division, because drivers disagree on the remainder of negative numbers.
fn int_divmod(a: i32, b: i32) -> vec2<i32> {
    let size = i32(u32(abs(a)) / max(u32(abs(b)), 1u));
    let quotient = select(size, -size - i32(size * abs(b) != abs(a)), (a < 0) != (b < 0));
    return select(vec2(quotient, a - quotient * b), vec2(0), b == 0);
}

fn int_pow(a: i32, b: i32) -> i32 {
    var power = 1;
    var base = a;
    for (var bits = u32(abs(b)); bits != 0u; bits >>= 1u) {
        power *= select(1, base, (bits & 1u) == 1u);
        base *= base;
    }
    return select(power, 0, b < 0 && abs(a) != 1);
}
