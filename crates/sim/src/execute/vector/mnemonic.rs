//! From a mnemonic to the computation that it names.
//!
//! A mnemonic is a stem and one or two types: `mul_hi_i32_i24` is `mul_hi`, from `i24` to `i32`. A third source has the
//! type of the result. One stem covers every width, so each operation is defined once.

use super::operation::Operation;
use super::{float, integer};
use crate::number::Type;

/// The operation with this mnemonic, less its `v_`.
pub fn operation(name: &str, fnuz: bool) -> Option<Operation> {
    let (stem, result, source) = split_types(name, fnuz)?;
    let plain = Operation::conversion(result, source);
    if stem == "cvt" || result.is_float() || source.is_float() {
        float::operation(stem, plain)
    } else {
        integer::operation(stem, plain)
    }
}

/// A mnemonic's stem, the type of its result and the type of its sources.
pub fn split_types(name: &str, fnuz: bool) -> Option<(&str, Type, Type)> {
    fn last_type(name: &str, fnuz: bool) -> Option<(&str, Type)> {
        let (rest, word) = name.rsplit_once('_')?;
        Some((rest, Type::named(word, fnuz)?))
    }
    let (rest, source) = last_type(name, fnuz)?;
    let (stem, result) = last_type(rest, fnuz).unwrap_or((rest, source));
    Some((stem, result, source))
}
