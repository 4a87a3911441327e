//! What attributes mean, whichever syntax names them.

use planish_ir::rules::{Request, common};
use planish_ir::{Attributes, Error, Module, ParamAttributes, ParamFlags, Position, Result, Scope};

pub fn check_param_string(module: &Module, name: &str, at: Position) -> Result<()> {
    module.warnings.apply(common::param_string(name), Request::new("parameter attribute", name), at)
}

/// What is left of an argument's attributes without the hints, if that changes how it is passed.
#[inline]
pub fn passing(mut attributes: ParamAttributes) -> Option<ParamAttributes> {
    attributes.flags -= ParamFlags::NO_ALIAS | ParamFlags::NON_NULL | ParamFlags::READ_ONLY | ParamFlags::WRITE_ONLY;
    (!attributes.flags.is_empty() || attributes.stack_align.is_some()).then_some(attributes)
}

/// An alignment as an attribute holds it.
#[inline]
pub fn attribute_align(align: u64) -> Option<u32> {
    Some(align.min(1 << 31) as u32)
}

pub fn add_string(attributes: &mut Attributes, key: Box<str>, value: Box<str>) {
    // After LLVM 22, this one is true by being there.
    let value = if value.is_empty() && &*key == "uniform-work-group-size" { "true".into() } else { value };
    attributes.strings.push((key, value));
}

/// The ways to treat denormals, as `denormal_fpenv` spells and numbers them, and as the older strings spell them.
pub const DENORMAL_MODES: [(&str, &str); 4] =
    [("ieee", "ieee"), ("preservesign", "preserve-sign"), ("positivezero", "positive-zero"), ("dynamic", "dynamic")];

/// `denormal_fpenv`: two bits each for results and for inputs, first of every type and then of `float`.
pub fn add_denormal_modes(attributes: &mut Attributes, modes: u64) {
    let name = |shift: u32| DENORMAL_MODES[(modes >> shift & 3) as usize].1;
    for (key, shift) in [("denormal-fp-math", 0), ("denormal-fp-math-f32", 4)] {
        attributes.strings.push((key.into(), format!("{},{}", name(shift), name(shift + 2)).into()));
    }
}

pub fn merge(into: &mut Attributes, from: &Attributes) {
    into.flags |= from.flags;
    into.stack_align = into.stack_align.max(from.stack_align);
    into.strings.extend_from_slice(&from.strings);
}

/// The largest unsigned number from `low` up to but not including `high`, unless the range wraps round.
pub fn largest_in_range(low: Option<u64>, high: Option<u64>) -> Option<u64> {
    (low? < high?).then_some(high?.wrapping_sub(1))
}

pub fn scope(name: &[u8], at: Position) -> Result<Scope> {
    let plain = name.strip_suffix(b"-one-as").or(name.strip_suffix(b"one-as")).unwrap_or(name);
    planish_ir::Keyword::from_keyword(plain)
        .ok_or_else(|| Error::unsupported(at, format_args!("the scope '{}'", name.escape_ascii())))
}

/// Accepts the operand bundles that are hints, which it is safe to drop.
pub fn check_bundle(name: &[u8], at: Position) -> Result<()> {
    match name {
        b"align" | b"nonnull" | b"dereferenceable" | b"dereferenceable_or_null" | b"noundef" | b"cold" => Ok(()),
        b"separate_storage" | b"ignore" | b"convergencectrl" => Ok(()),
        _ => Err(Error::unsupported(at, format_args!("the operand bundle '{}'", name.escape_ascii()))),
    }
}
