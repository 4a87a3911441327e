//! The metadata on a function that reaches its code or its runtime.

use std::borrow::Cow;

use planish_ir::{Error, OpenCl, Position, Prototype, Result, Symbol, SymbolId};

use super::attachment::Item;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Property {
    GroupSize,
    TypeSignature,
    GroupSizeHint,
    VectorTypeHint,
    Associated,
    Names,
    Types,
    BaseTypes,
    Qualifiers,
    Accesses,
}

impl Property {
    pub fn named(name: &[u8]) -> Option<Property> {
        Some(match name {
            b"reqd_work_group_size" => Property::GroupSize,
            b"func_sanitize" => Property::TypeSignature,
            b"work_group_size_hint" => Property::GroupSizeHint,
            b"vec_type_hint" => Property::VectorTypeHint,
            b"associated" => Property::Associated,
            b"kernel_arg_name" => Property::Names,
            b"kernel_arg_type" => Property::Types,
            b"kernel_arg_base_type" => Property::BaseTypes,
            b"kernel_arg_type_qual" => Property::Qualifiers,
            b"kernel_arg_access_qual" => Property::Accesses,
            _ => return None,
        })
    }

    pub fn applies(self, is_kernel: bool) -> bool {
        is_kernel || matches!(self, Property::TypeSignature | Property::Associated)
    }
}

/// Those of one function, as they are read.
#[derive(Default)]
pub struct Properties {
    pub group_size: Option<[u32; 3]>,
    associated: Option<SymbolId>,
    type_signature: Option<[u32; 2]>,
    opencl: Option<Box<OpenCl>>,
}

/// Turns a string as a syntax spells it into its bytes.
pub type Decode = fn(&[u8]) -> Cow<'_, [u8]>;

impl Properties {
    pub fn set(&mut self, property: Property, items: &[Item], decode: Decode, at: Position) -> Result<()> {
        let malformed = |message| Error::new(at, message);
        let sizes = || words(items).ok_or_else(|| malformed("a group's size is three integers"));
        let strings = || {
            let string = |item: &Item| match item {
                Item::Text(text) => Ok(String::from_utf8_lossy(&decode(text)).into()),
                _ => Err(malformed("what describes a kernel's arguments is a list of strings")),
            };
            items.iter().map(string).collect::<Result<_>>()
        };
        match (property, items) {
            (Property::GroupSize, _) => self.group_size = Some(sizes()?),
            (Property::TypeSignature, _) => {
                self.type_signature = Some(words(items).ok_or_else(|| malformed("'!func_sanitize' is two integers"))?);
            }
            (Property::GroupSizeHint, _) => self.opencl().group_size_hint = Some(sizes()?),
            (Property::VectorTypeHint, &[Item::Constant(ty), Item::Number(is_signed)]) => {
                self.opencl().vector_type_hint = Some((ty, is_signed != 0));
            }
            (Property::VectorTypeHint, _) => {
                return Err(malformed("'!vec_type_hint' is a poison value and an integer"));
            }
            (Property::Associated, _) => self.associated = associated(items),
            (Property::Names, _) => self.opencl().names = strings()?,
            (Property::Types, _) => self.opencl().types = strings()?,
            (Property::BaseTypes, _) => self.opencl().base_types = strings()?,
            (Property::Qualifiers, _) => self.opencl().qualifiers = strings()?,
            (Property::Accesses, _) => self.opencl().accesses = strings()?,
        }
        Ok(())
    }

    fn opencl(&mut self) -> &mut OpenCl {
        self.opencl.get_or_insert_default()
    }

    /// Gives a function those that may come late. A body that is read again gives the same ones.
    pub fn give_to(self, symbol: &Symbol, prototype: &Prototype) {
        if let Some(other) = self.associated {
            symbol.associated.get_or_init(|| other);
        }
        if let Some(words) = self.type_signature {
            prototype.type_signature.get_or_init(|| words);
        }
        if let Some(opencl) = self.opencl {
            prototype.opencl.get_or_init(|| opencl);
        }
    }
}

/// The operand of `!associated`. The optimiser leaves a null in place of a symbol that it deletes.
pub fn associated(items: &[Item]) -> Option<SymbolId> {
    if let &[Item::Symbol(other)] = items { Some(other) } else { None }
}

/// The operands of a node of exactly so many integers.
pub fn words<const N: usize>(items: &[Item]) -> Option<[u32; N]> {
    let items: &[Item; N] = items.try_into().ok()?;
    items.iter().all(|item| item.number().is_some()).then(|| items.map(|item| item.number().unwrap_or(0) as u32))
}
