//! Holds each argument to the type of its parameter, where the code object names that.

use crate::launch::{Declared, Scalar};

/// The bytes of an integer that has no type of its own.
pub fn integer(number: i128, declared: Declared, size: usize) -> Result<Vec<u8>, String> {
    let ty = match declared {
        Declared::Number(ty) => ty,
        Declared::Vector(lane) if lane.is_float() => return Err(not_a_vector(lane)),
        _ => {
            let sign = if number < 0 { 0xff } else { 0 };
            let fits = size >= 16 || (size != 0 && (-1..=1).contains(&(number >> (8 * size - 1))));
            let bytes = number.to_le_bytes().into_iter().chain(std::iter::repeat(sign)).take(size);
            return fits.then(|| bytes.collect()).ok_or_else(|| too_large(number, size));
        }
    };
    let bits = ty.encode_integer(number).ok_or_else(|| format!("{}, of type {ty}", too_large(number, size)))?;
    Ok(bytes(bits, size))
}

/// The same for a float.
pub fn float(number: f64, declared: Declared, size: usize) -> Result<Vec<u8>, String> {
    let ty = match (declared, size) {
        (Declared::Number(ty), _) if ty.is_float() => ty,
        (Declared::Unknown, 2) => Scalar::Half,
        (Declared::Unknown, 4) => Scalar::Float,
        (Declared::Unknown, 8) => Scalar::Double,
        (Declared::Unknown, _) => return Err(too_large(number, size)),
        (Declared::Number(ty), _) => {
            return Err(format!(
                "is the float {number:?}, and the kernel takes an integer, {ty}; give an integer, such as the float's bits"
            ));
        }
        (Declared::Vector(lane), _) => return Err(not_a_vector(lane)),
        (Declared::Pointer(_), _) => return Err(format!("is the float {number:?}, and the kernel takes a pointer")),
    };
    ty.encode_float(number).map(|bits| bytes(bits, size)).ok_or_else(|| too_large(number, size))
}

/// The same for a number of type `given`. An unsigned integer is the bits of whatever has its size.
pub fn typed(given: Scalar, bits: u64, declared: Declared, size: usize) -> Result<Vec<u8>, String> {
    match (given, declared) {
        _ if given.size() != size || declared == Declared::Number(given) => Ok(bytes(bits, given.size())),
        (Scalar::Unsigned(_), Declared::Number(ty)) if ty.is_float() && ty.is_subnormal(bits) => Err(format!(
            "is the {given} {bits}, and the kernel takes {ty}, as whose bits it would be {:.0e}; give the {ty} that is meant",
            ty.decode(bits)
        )),
        (Scalar::Signed(_), Declared::Number(ty)) if ty.is_float() => float(given.decode(bits), declared, size),
        (_, Declared::Number(_) | Declared::Pointer(_)) if given.is_float() => {
            float(given.decode(bits), declared, size)
        }
        (_, Declared::Number(ty)) if ty.bits() < given.bits() => integer(given.decode(bits) as i128, declared, size),
        _ => Ok(bytes(bits, size)),
    }
}

/// Refuses an array whose elements the kernel would misread, or gives a warning if that may be meant.
///
/// Unsigned integers and records are how programs hold raw bits, so they suit any pointer.
pub fn check_array(element: Option<Scalar>, declared: Declared) -> Result<Option<String>, String> {
    let (given, pointee) = match (element, declared) {
        // An unsigned or a signless integer may be meant to hold an address.
        (_, Declared::Number(ty)) if ty.is_float() || matches!(ty, Scalar::Signed(_)) => {
            return Err(format!("is a pointer, and the kernel takes {ty}"));
        }
        (Some(given), Declared::Pointer(pointee)) => (given, pointee),
        _ => return Ok(None),
    };
    let message = || {
        format!(
            "is an array of {given}, and the kernel takes a pointer to {pointee}; convert it, or view it as u8 to pass its bytes"
        )
    };
    match given {
        _ if given == pointee => Ok(None),
        _ if given.is_float() && pointee.is_float() => Err(message()),
        Scalar::Signed(16..) if pointee.is_float() && pointee.bits() > 16 => Ok(Some(message())),
        Scalar::Signed(16..) if pointee.bits() >= 16 && pointee.bits() != given.bits() => Ok(Some(message())),
        _ if given.is_float() && pointee.bits() >= 32 => Ok(Some(message())),
        _ => Ok(None),
    }
}

fn bytes(bits: u64, size: usize) -> Vec<u8> {
    bits.to_le_bytes()[..size].into()
}

fn too_large(number: impl std::fmt::Debug, size: usize) -> String {
    format!("is {number:?}, which does not fit a parameter of {size} bytes")
}

fn not_a_vector(lane: Scalar) -> String {
    format!("is one number, and the kernel takes a vector of {lane}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(result: Result<Vec<u8>, String>) -> Result<u64, String> {
        result.map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    #[test]
    fn a_plain_number_takes_its_parameters_type() {
        let from_integer = |number, name, size| word(integer(number, Declared::parse(name), size));
        assert_eq!(from_integer(2, "float", 4), Ok(0x4000_0000));
        assert_eq!(from_integer(-3, "bfloat", 2), Ok(0xc040));
        assert_eq!(from_integer(1, "double", 8), Ok(1f64.to_bits()));
        assert_eq!(from_integer(-1, "i32", 4), from_integer(0xffff_ffff, "i32", 4));
        assert_eq!(from_integer(-2, "", 3), Ok(0xff_fffe));
        for (number, name, size) in [
            (1 << 31, "int", 4),
            (-1, "uint", 4),
            (2, "i1", 1),
            (70000, "half", 2),
            (256, "", 1),
            (-129, "", 1),
            (1, "float2", 8),
        ] {
            assert!(from_integer(number, name, size).is_err(), "{number} for {name}");
        }
        assert_eq!(word(float(1.5, Declared::parse("bfloat"), 2)), Ok(0x3fc0));
        for (number, name, size) in [(2.0, "i32", 4), (1.0, "float*", 8), (1e39, "float", 4), (1.0, "<2 x float>", 8)] {
            assert!(float(number, Declared::parse(name), size).is_err(), "{number} for {name}");
        }
    }

    #[test]
    fn only_an_unsigned_integer_stands_for_bits() {
        let given = |ty: Scalar, bits, name| word(typed(ty, bits, Declared::parse(name), ty.size()));
        assert_eq!(given(Scalar::Signed(32), 0xffff_fffe, "float"), Ok((-2f32).to_bits().into()));
        assert_eq!(given(Scalar::Unsigned(32), 0x7fc0_0001, "float"), Ok(0x7fc0_0001));
        assert_eq!(given(Scalar::Unsigned(32), 0, "float"), Ok(0));
        assert!(given(Scalar::Unsigned(32), 2, "float").unwrap_err().contains("3e-45"));
        assert_eq!(given(Scalar::Half, 0x3e00, "bfloat"), Ok(0x3fc0));
        assert_eq!(given(Scalar::BFloat, 0x7f00, ""), Ok(0x7f00));
        assert_eq!(given(Scalar::Float, 0x7f80_0001, "float"), Ok(0x7f80_0001));
        assert_eq!(given(Scalar::Signed(32), 0xffff_ffff, "uint"), Ok(0xffff_ffff));
        assert!(given(Scalar::Float, 0x4000_0000, "int").is_err() && given(Scalar::Unsigned(8), 2, "i1").is_err());
    }

    #[test]
    fn an_array_of_other_numbers_does_not_pass_in_silence() {
        let verdict =
            |element, name| check_array(Scalar::named(element), Declared::parse(name)).map(|warning| warning.is_some());
        assert!(
            verdict("f64", "float*").is_err()
                && verdict("f16", "bfloat*").is_err()
                && verdict("u8", "double").is_err()
                && verdict("u8", "long").is_err()
        );
        for (element, name) in
            [("i32", "float*"), ("i64", "float*"), ("i64", "int*"), ("f64", "i32*"), ("i32", "long*")]
        {
            assert_eq!(verdict(element, name), Ok(true), "{element} for {name}");
        }
        for (element, name) in [
            ("f32", "float4*"),
            ("u8", "float*"),
            ("u16", "bfloat*"),
            ("i16", "half*"),
            ("f64", "uchar*"),
            ("f16", "ushort*"),
            ("i32", "uint*"),
            ("f64", ""),
        ] {
            assert_eq!(verdict(element, name), Ok(false), "{element} for {name}");
        }
    }
}
