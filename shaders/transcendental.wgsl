// Functions good to a few units in the last place. WGSL's own promise much less (sin to 2^-11, atan to 4,096 units),
// overflow (tanh on Metal), or are undefined at the edges (pow, log). The polynomials are Taylor series.

const LN_2 = 0.6931471805599453;
const PI = 3.141592653589793;

// e^r - 1, for |r| up to 0.35.
fn expm1_series(r: f32) -> f32 {
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    return r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail));
}

// e^x = 2^n e^r. ln 2 comes in two parts, so that the first product is exact. That one is taken in integers, or
// compilers would add the parts up again.
fn float_exp(x: f32) -> f32 {
    let bounded = clamp(x, -105.0, 89.0);
    let n = round(bounded * (1.0 / LN_2));
    let r = (bounded - f32(i32(n) * 355) / 512.0) + n * (355.0 / 512.0 - LN_2);
    let beyond = from_bits(select(0u, INFINITY, sign_bit(x) == 0u));
    return keep_nan(x, select(scale(1.0 + expm1_series(r), i32(n)), beyond, !is_finite(x) || x > 88.722836));
}

fn float_expm1(x: f32) -> f32 {
    return keep_nan(x, select(float_exp(x) - 1.0, expm1_series(x), abs(x) < 0.35));
}

// ln(1 + t) = 2 atanh(t / (2 + t)), for 1 + t between the square roots of a half and of two.
fn log1p_series(t: f32) -> f32 {
    let twice = t / (1.0 + 0.5 * t);
    let z = 0.25 * twice * twice;
    return twice * (1.0 + z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0)))));
}

fn float_log(x: f32) -> f32 {
    // A subnormal number is its bits times 2^-149.
    let subnormal = magnitude(x) < 0x00800000u;
    let bits = i32(select(magnitude(x), bitcast<u32>(f32(magnitude(x))), subnormal));
    let n = (bits - 0x3f3504f3) >> 23u;
    let near_one = bitcast<f32>(bits - n * 0x800000);
    var result = f32(n - select(0, 149, subnormal)) * LN_2 + log1p_series(near_one - 1.0);
    result = select(x, result, is_finite(x));
    result = select(result, from_bits(NAN), sign_bit(x) != 0u);
    return select(result, from_bits(SIGN | INFINITY), magnitude(x) == 0u);
}

fn float_log1p(x: f32) -> f32 {
    return keep_nan(x, select(float_log(1.0 + x), log1p_series(x), x > -0.29 && x < 0.41));
}

fn float_tanh(x: f32) -> f32 {
    let t = float_expm1(2.0 * min(abs(x), 10.0));
    return keep_nan(x, with_sign(select(t / (t + 2.0), 1.0, abs(x) > 9.0), sign_bit(x)));
}

// The series below 1; from there, formula 7.1.26 of Abramowitz and Stegun's handbook.
fn float_erf(x: f32) -> f32 {
    let a = min(abs(x), 5.0);
    let z = -a * a;
    var series = 1.0 / 9360.0 + z * (1.0 / 75600.0 + z * (1.0 / 685440.0 + z * (1.0 / 6894720.0 + z / 76204800.0)));
    series = 1.0 + z * (1.0 / 3.0 + z * (0.1 + z * (1.0 / 42.0 + z * (1.0 / 216.0 + z * (1.0 / 1320.0 + z * series)))));
    let t = 1.0 / (1.0 + 0.3275911 * a);
    let tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return keep_nan(x, with_sign(select(1.0 - tail * float_exp(z), 2.0 / sqrt(PI) * a * series, a < 1.0), sign_bit(x)));
}

// atan a = pi/4 + atan((a - 1) / (a + 1)) = pi/2 - atan(1 / a) brings the argument under tan(pi/8).
fn float_atan(x: f32) -> f32 {
    let a = min(abs(x), 1e20);
    let middle = select(vec3(0.0, a, 1.0), vec3(PI / 4.0, a - 1.0, a + 1.0), a > 0.41421356);
    let reduced = select(middle, vec3(PI / 2.0, -1.0, a), a > 2.41421356);
    let t = reduced.y / reduced.z;
    let z = -t * t;
    let tail = 1.0 / 9.0 + z * (1.0 / 11.0 + z * (1.0 / 13.0 + z * (1.0 / 15.0 + z / 17.0)));
    let series = t + t * z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * tail)));
    return keep_nan(x, with_sign(reduced.x + series, sign_bit(x)));
}

// 32 bits of the binary expansion of 1 / 2pi, starting so many places after the 32nd before the point.
fn turns_per_radian(place: u32) -> u32 {
    var digits = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
    let shift = place % 32u;
    return (digits[place / 32u] << shift) | ((digits[place / 32u + 1u] >> 1u) >> (31u - shift));
}

// sin(|x| + quarters pi/2). The fraction of a turn is found in 64-bit fixed point, which is right for any size of x.
fn shifted_sine(x: f32, quarters: u32) -> f32 {
    var r = abs(x);
    var quadrant = quarters;
    if magnitude(x) > bitcast<u32>(f32(PI / 4.0)) {
        let significand = (magnitude(x) & 0x7fffffu) | 0x800000u;
        let place = (magnitude(x) >> 23u) - 118u;
        let low = turns_per_radian(place + 32u);
        // The top half of significand * low, a byte of the latter at a time.
        var carry = (significand * (low & 0xffu)) >> 8u;
        carry = (carry + significand * ((low >> 8u) & 0xffu)) >> 8u;
        carry = (carry + significand * ((low >> 16u) & 0xffu)) >> 8u;
        carry = (carry + significand * (low >> 24u)) >> 8u;
        let turn = significand * turns_per_radian(place) + carry;
        let nearest = (turn + 0x20000000u) >> 30u;
        quadrant += nearest;
        r = (f32(bitcast<i32>(turn - (nearest << 30u))) + f32(significand * low) * 0x1p-32f) * (PI * 0x1p-31);
    }
    let z = -r * r;
    let sine = r + r * z * (1.0 / 6.0 + z * (1.0 / 120.0 + z * (1.0 / 5040.0 + z / 362880.0)));
    let cosine = 1.0 + z * (0.5 + z * (1.0 / 24.0 + z * (1.0 / 720.0 + z * (1.0 / 40320.0 + z / 3628800.0))));
    let value = select(sine, cosine, (quadrant & 1u) == 1u);
    return select(from_bits(NAN), select(value, -value, (quadrant & 2u) == 2u), is_finite(x));
}

fn float_sin(x: f32) -> f32 {
    return from_bits(bitcast<u32>(shifted_sine(x, 0u)) ^ sign_bit(x));
}

fn float_cos(x: f32) -> f32 {
    return shifted_sine(x, 1u);
}

// C's pow. Small whole powers are multiplied out, so that those of whole numbers are exact.
fn float_pow(a: f32, b: f32) -> f32 {
    if magnitude(b) == 0u || bitcast<u32>(a) == 0x3f800000u {
        return 1.0;
    }
    let whole = magnitude(float_floor(b)) == magnitude(b);
    if !ordered(a, b) || (!whole && is_finite(a) && bitcast<u32>(a) > SIGN) {
        return from_bits(NAN);
    }
    var base = with_sign(a, 0u);
    var power = 1.0;
    if whole && abs(b) <= 64.0 {
        for (var bits = u32(abs(b)); bits != 0u; bits >>= 1u) {
            power *= select(1.0, base, (bits & 1u) == 1u);
            base *= base;
        }
        power = select(power, float_div(1.0, power), b < 0.0);
    } else if bitcast<u32>(base) != 0x3f800000u {
        power = float_exp(b * float_log(base));
    }
    let odd = whole && magnitude(b) < 0x4b800000u && (u32(abs(b)) & 1u) == 1u;
    return with_sign(power, select(0u, sign_bit(a), odd));
}
