//! Structs, arrays and function types, interned and laid out once for a module.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Digest, IdTable, Kind, Layout, Type};

/// A type that does not fit in its id. Structs are compared by structure: their names are dropped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Struct { fields: Box<[Type]>, packed: bool },
    Array { element: Type, length: u64 },
    Function { result: Type, params: Box<[Type]>, variadic: bool },
}

/// The sizes of the largest arrays that a type is, or has in its fields at any depth.
#[derive(Clone, Copy, Default)]
pub struct LargestArrays {
    pub of_any: Option<u64>,
    pub of_bytes: Option<u64>,
}

struct Entry {
    compound: Compound,
    size: u64,
    align: u64,
    depth: u32,
    /// The types that its spelling names, itself included.
    spelled: u32,
    offsets: Box<[u64]>,
    arrays: LargestArrays,
}

/// The compound types of a module. Bodies read on other threads may add to it, so ids never reach the output.
#[derive(Default)]
pub struct Types {
    entries: boxcar::Vec<Entry>,
    ids: Mutex<IdTable<Type>>,
    deepest: AtomicU32,
}

impl Types {
    /// Lays the type out once, from members that are laid out already. Sizes saturate.
    pub fn intern(&self, compound: Compound, layout: &Layout) -> Type {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = Digest::of(&compound);
        ids.find(digest, |ty| self.compound(ty) == Some(&compound)).unwrap_or_else(|| {
            let ty = Type::new(Kind::Compound, self.entries.push(self.lay_out(compound, layout)) as u32);
            ids.add(digest, ty);
            ty
        })
    }

    fn lay_out(&self, compound: Compound, layout: &Layout) -> Entry {
        let pad = |size: u64, align: u64| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut size, mut align, mut offsets) = (0, 1, Vec::new());
        let mut arrays = LargestArrays::default();
        match &compound {
            Compound::Struct { fields, packed } => {
                for &field in fields {
                    let field_align = if *packed { 1 } else { self.align(field, layout) };
                    size = pad(size, field_align);
                    offsets.push(size);
                    size = size.saturating_add(self.size(field, layout));
                    align = align.max(field_align);
                    let LargestArrays { of_any, of_bytes } = self.largest_arrays(field);
                    (arrays.of_any, arrays.of_bytes) = (arrays.of_any.max(of_any), arrays.of_bytes.max(of_bytes));
                }
                size = pad(size, align);
            }
            Compound::Array { element, length } => {
                (size, align) = (self.size(*element, layout).saturating_mul(*length), self.align(*element, layout));
                arrays = LargestArrays { of_any: Some(size), of_bytes: (*element == Type::I8).then_some(size) };
            }
            Compound::Function { .. } => {}
        }
        let members = match &compound {
            Compound::Struct { fields, .. } => fields,
            Compound::Array { element, .. } => std::slice::from_ref(element),
            Compound::Function { .. } => &[],
        };
        let depth = 1 + members.iter().map(|&member| self.depth(member)).max().unwrap_or(0);
        self.deepest.fetch_max(depth, Ordering::Relaxed);
        let spelled = members.iter().fold(1u32, |sum, &member| sum.saturating_add(self.spelled(member)));
        Entry { compound, size, align, depth, spelled, offsets: offsets.into(), arrays }
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        ty.is_compound().then(|| &self.entries[ty.compound_index()])
    }

    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    /// How many structs and arrays deep the type is. The reader limits that for the types of values.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    /// The greatest depth of any type so far.
    pub fn deepest(&self) -> u32 {
        self.deepest.load(Ordering::Relaxed)
    }

    pub fn largest_arrays(&self, ty: Type) -> LargestArrays {
        self.entry(ty).map(|entry| entry.arrays).unwrap_or_default()
    }

    pub(crate) fn spelled(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(1, |entry| entry.spelled)
    }

    /// Whether memory can hold a value of the type.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        match ty.kind() {
            Kind::Void | Kind::Token | Kind::Metadata | Kind::Label => false,
            Kind::Compound => !matches!(self.compound(ty), Some(Compound::Function { .. })),
            _ => true,
        }
    }

    /// The distance in bytes between neighbours in an array.
    pub fn size(&self, ty: Type, layout: &Layout) -> u64 {
        self.entry(ty).map_or_else(|| layout.store_size(ty).next_multiple_of(layout.align(ty)), |entry| entry.size)
    }

    pub fn align(&self, ty: Type, layout: &Layout) -> u64 {
        self.entry(ty).map_or_else(|| layout.align(ty), |entry| entry.align)
    }

    /// The type and byte offset of a struct's or an array's member, if there is one at `index`.
    pub fn member(&self, ty: Type, index: u64, layout: &Layout) -> Option<(Type, u64)> {
        let entry = self.entry(ty)?;
        match &entry.compound {
            Compound::Struct { fields, .. } => Some((*fields.get(index as usize)?, entry.offsets[index as usize])),
            Compound::Array { element, length } if index < *length => {
                Some((*element, self.size(*element, layout).saturating_mul(index)))
            }
            _ => None,
        }
    }
}
