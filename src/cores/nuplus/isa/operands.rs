//! The operands of an assembly line.

use super::{Access, Reg, fits_immediate};

pub(super) type Parsed<T> = Result<T, String>;

pub(super) fn memory_operand(access: Access, data: &str, text: &str) -> Parsed<(Reg, i16)> {
    if register(data)?.vector != access.is_vector() {
        return Err(format!(
            "`{data}` is in the wrong register file for this access"
        ));
    }
    let parts = text.strip_suffix(')').and_then(|text| text.split_once('('));
    let (offset, base) = parts.ok_or_else(|| format!("`{text}` is not `offset(register)`"))?;
    let offset = if offset.is_empty() {
        0
    } else {
        immediate(offset.trim())?
    };
    Ok((scalar(base.trim())?, offset))
}

pub(super) fn is_label(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
        && register(text).is_err()
}

pub(super) fn register(text: &str) -> Parsed<Reg> {
    let index = text
        .get(1..)
        .and_then(|digits| digits.parse().ok())
        .filter(|&index| index < Reg::COUNT);
    match (text, index) {
        ("rm", _) => Ok(Reg::MASK),
        ("fp", _) => Ok(Reg::FP),
        ("sp", _) => Ok(Reg::SP),
        ("ra", _) => Ok(Reg::RA),
        ("pc", _) => Ok(Reg::PC),
        (_, Some(index)) if text.starts_with('s') => Ok(Reg::s(index)),
        (_, Some(index)) if text.starts_with('v') => Ok(Reg::v(index)),
        _ => Err(format!("`{text}` is not a register")),
    }
}

pub(super) fn scalar(text: &str) -> Parsed<Reg> {
    register(text)
        .ok()
        .filter(|reg| !reg.vector)
        .ok_or_else(|| format!("`{text}` is not a scalar register"))
}

pub(super) fn vector(text: &str) -> Parsed<Reg> {
    register(text)
        .ok()
        .filter(|reg| reg.vector)
        .ok_or_else(|| format!("`{text}` is not a vector register"))
}

pub(super) fn lane_addresses(text: &str) -> Parsed<Reg> {
    let inner = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'));
    vector(
        inner
            .ok_or_else(|| format!("`{text}` is not `(register)`"))?
            .trim(),
    )
}

pub(super) fn destination(text: &str) -> Parsed<Reg> {
    let reg = register(text)?;
    reg.is_writable()
        .then_some(reg)
        .ok_or_else(|| format!("a write to {reg} has side effects on the core"))
}

pub(super) fn immediate(text: &str) -> Parsed<i16> {
    let value = number(text)?;
    fits_immediate(value)
        .then_some(value as i16)
        .ok_or_else(|| format!("{value} is outside -256 to 255"))
}

pub(super) fn number(text: &str) -> Parsed<i64> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    magnitude
        .map(|magnitude| sign * i64::from(magnitude))
        .map_err(|_| format!("`{text}` is not a 32-bit number"))
}
