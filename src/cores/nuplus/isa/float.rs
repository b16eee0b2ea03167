//! What the stock floating-point unit computes, defects included.
//!
//! Its adder, multiplier and divider work in a format of their own, in which all 256 exponents are
//! ordinary ones. The conversions to and from that format explain what happens near the limits.

use std::cmp::Ordering;

const SIGN: u32 = 1 << 31;
const FRACTION: u32 = (1 << 23) - 1;
const INFINITY: u32 = 0xff << 23;
const NAN: u32 = INFINITY | 1;
/// The bits of an `f64` fraction that an `f32` lacks.
const EXTRA_BITS: u32 = 29;
/// An `f64` exponent field less an `f32` one.
const EXTRA_BIAS: i64 = 1023 - 127;

/// `operation` on two floats, rounded to even. An `f64` is wide enough for rounding twice to do no
/// harm.
pub(super) fn arithmetic(a: u32, b: u32, operation: impl Fn(f64, f64) -> f64) -> u32 {
    narrow(operation(widen(a), widen(b)))
}

/// Denormals below half the smallest normal number count as zero.
fn widen(bits: u32) -> f64 {
    let is_tiny = bits & !SIGN < 1 << 22;
    f32::from_bits(if is_tiny { bits & SIGN } else { bits }).into()
}

fn narrow(value: f64) -> u32 {
    if value.is_nan() {
        return NAN;
    }
    let sign = if value.is_sign_negative() { SIGN } else { 0 };
    let bits = value.abs().to_bits();
    let rounded = (bits + (1 << (EXTRA_BITS - 1)) - 1 + (bits >> EXTRA_BITS & 1)) >> EXTRA_BITS;
    let fraction = rounded as u32 & FRACTION;
    sign | match (rounded >> 23) as i64 - EXTRA_BIAS {
        ..0 => 0,
        0 => 1 << 22 | fraction >> 1,
        // 255 is passed on too, so a result from 2^128 to 2^129 looks like a NaN.
        exponent @ 1..=255 => (exponent as u32) << 23 | fraction,
        _ => INFINITY,
    }
}

/// By sign, then by magnitude. So two negative numbers are in the wrong order, -0 is less than +0,
/// and a NaN is a large number.
pub(super) fn compare(a: u32, b: u32) -> Ordering {
    (a ^ SIGN).cmp(&(b ^ SIGN))
}

/// Rounds to even, but raises the exponent one step too early: a value that rounds up to a power of
/// two comes out halved, and one that rounds up to the float before that doubled.
pub(super) fn from_int(value: i32) -> u32 {
    let right = (value as f32).to_bits();
    let rounded_up = f64::from(f32::from_bits(right)).abs() > f64::from(value).abs();
    match right & FRACTION {
        0 if rounded_up => right - (1 << 23),
        FRACTION if rounded_up => right + (1 << 23),
        _ => right,
    }
}

/// Truncates. Magnitudes from 128 to 256 give 0, those from 2^31 wrap, and those from 2^32 give
/// `i32::MAX` for either sign.
pub(super) fn to_int(bits: u32) -> u32 {
    match (bits >> 23) as u8 {
        134 => 0,
        159.. => i32::MAX as u32,
        _ => f32::from_bits(bits) as i64 as u32,
    }
}
