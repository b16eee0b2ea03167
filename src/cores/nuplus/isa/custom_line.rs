//! Assembles a line that holds a custom instruction, or its staging.

use super::operands::{Parsed, destination, immediate, register};
use super::text::VECTOR_SUFFIX;
use super::{Custom, Instruction, Isa, Operand, Reg, RegisterForm};

/// If the line gives `c` and `d`, they are staged first. Otherwise the last staged values are
/// used.
pub(super) fn instructions(
    isa: &Isa,
    custom: &Custom,
    suffixed: bool,
    operands: &[&str],
) -> Parsed<Vec<Instruction>> {
    let (written, sources) = split_operands(custom, suffixed, operands)?;
    let dst = written.map(destination).transpose()?;
    let a = sources.first().map(|a| register(a)).transpose()?;
    let b = match sources.get(1) {
        Some(b) if custom.immediate => Operand::Imm(immediate(b)?),
        Some(b) => Operand::Reg(register(b)?),
        None => Operand::Reg(Reg::s(0)),
    };
    let a = a.unwrap_or(Reg::new(suffixed, 0));
    let dst = dst.unwrap_or(Reg::new(a.vector || b.is_vector(), 0));
    let flags = RegisterForm::of(dst, a, b);
    let form = custom.built_form(flags).ok_or_else(|| {
        let built = custom.forms.iter().map(|&form| custom.form_name(form));
        let (form, built) = (custom.form_name(flags), itertools::join(built, ", "));
        let name = &custom.name;
        let hint = match operands {
            [] if !suffixed => format!(", which is written `{name}{VECTOR_SUFFIX}`"),
            _ => String::new(),
        };
        format!("the form {form} of `{name}` was not built; it has {built}{hint}")
    })?;
    let staged = sources.get(2..).filter(|staged| !staged.is_empty());
    let stage = staged.map(|staged| stage(isa, staged)).transpose()?;
    let own = custom.in_form(form, dst.index, a.index, b);
    Ok(stage.into_iter().chain([own]).collect())
}

pub(super) fn stage(isa: &Isa, operands: &[&str]) -> Parsed<Instruction> {
    let c = register(operands[0])?;
    let d = register(operands[operands.len() - 1])?;
    isa.stage(c, d)
        .ok_or_else(|| "no instruction of the extension has more than two inputs".into())
}

/// The destination of a custom instruction, if it has one, and its sources.
fn split_operands<'a>(
    custom: &Custom,
    suffixed: bool,
    operands: &'a [&'a str],
) -> Parsed<(Option<&'a str>, &'a [&'a str])> {
    let (name, inputs) = (&custom.name, custom.inputs());
    let destinations = usize::from(custom.writes_register());
    if suffixed && destinations + inputs > 0 {
        return Err(format!(
            "`{name}` takes no `{VECTOR_SUFFIX}`, because its registers show the form"
        ));
    }
    match operands.split_at_checked(destinations) {
        Some((written, sources)) if [inputs, inputs.min(2)].contains(&sources.len()) => {
            Ok((written.first().copied(), sources))
        }
        _ => Err(format!(
            "`{name}` takes {} destination and {}",
            ["no", "a"][destinations],
            match inputs {
                0 => "no source".to_owned(),
                1 => "1 source".to_owned(),
                _ => format!("{inputs} sources"),
            }
        )),
    }
}
