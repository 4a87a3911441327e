//! The contents of the module's variables, and the kind of section that each needs.

use std::borrow::Cow;

use planish_ir::{self as ir, DataAddress, Error, Initializer, Linkage, Result, SymbolId, Variable};

use crate::section::SectionKey;
use crate::symbol::Binding;
use crate::{Contents, Object, Relocation, RelocationKind, SectionKind, SymbolRef};

/// The priority of a constructor that asks for none.
const LAST_PRIORITY: u32 = 65535;

impl Object<'_> {
    pub(crate) fn define_variable(&mut self, id: SymbolId, variable: &Variable) -> Result<()> {
        let (source, symbol) = (&self.module.symbols[id], self.symbol(id));
        let (bytes, addresses) = match &variable.initializer {
            _ if source.linkage == Linkage::AvailableExternally => return Ok(()),
            Initializer::External => return Ok(()),
            Initializer::Undefined => (&[][..], &[][..]),
            Initializer::Data { bytes, addresses } => (&bytes[..], &addresses[..]),
        };
        let size = self.module.size_of(variable.ty);
        let align = source.align.unwrap_or_else(|| self.module.align_of(variable.ty));
        if source.linkage == Linkage::Common && self.linking.is_hosted && source.thread_local.is_none() {
            (self.symbols[symbol].binding, self.symbols[symbol].common) = (Binding::Global, Some((size.max(1), align)));
            return Ok(());
        }

        let (mut bytes, mut relocations) = (Cow::Borrowed(bytes), Vec::with_capacity(addresses.len()));
        for address in addresses {
            relocations.extend(self.store_address(id, address, &mut bytes)?);
        }
        relocations.sort_by_key(|relocation| relocation.offset);

        let may_be_cleared = source.section.is_none() && !self.linking.placement.stores_zeros;
        let is_zero = may_be_cleared && addresses.is_empty() && bytes.iter().all(|&byte| byte == 0);
        let is_relative = |relocation: &Relocation| relocation.kind == RelocationKind::Relative32;
        let is_constant_when_linked = relocations.is_empty() || self.linking.is_at_fixed_address;
        let kind = match (source.thread_local.is_some() && self.linking.is_hosted, variable.is_constant) {
            (true, _) if is_zero => SectionKind::ThreadZeros,
            (true, _) => SectionKind::ThreadData,
            (_, true) if is_constant_when_linked && self.pragma_section(id, SectionKind::ReadOnly).is_some() => {
                SectionKind::ReadOnly
            }
            (_, true) if relocations.is_empty() => self.constant_kind(source, &bytes, size, align),
            (_, true) if relocations.iter().all(is_relative) => SectionKind::ReadOnly,
            (_, true) => SectionKind::Relocated,
            _ if is_zero => SectionKind::Zeros,
            _ => SectionKind::Data,
        };
        let (bytes, relocations, zeros) = (&*bytes, &*relocations, size.saturating_sub(bytes.len() as u64));
        self.append(kind, Contents { symbol: Some(symbol), align, bytes, zeros, relocations, ..Default::default() })
    }

    fn constant_kind(&self, source: &ir::Symbol, bytes: &[u8], size: u64, align: u64) -> SectionKind {
        let is_free = source.unnamed_address && source.linkage.is_local();
        let may_merge = self.linking.is_hosted && is_free && source.section.is_none() && source.comdat.is_none();
        let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
        match size {
            _ if may_merge && align == 1 && size == length as u64 + 1 => SectionKind::Strings,
            4 | 8 | 16 | 32 if may_merge && align <= size => SectionKind::Constants(size as u8),
            _ => SectionKind::ReadOnly,
        }
    }

    /// Writes an address into the bytes of `owner` if it is a constant, and otherwise gives its relocation.
    fn store_address(
        &mut self,
        owner: SymbolId,
        to: &DataAddress,
        bytes: &mut Cow<[u8]>,
    ) -> Result<Option<Relocation>> {
        let &DataAddress { offset, size, relative_to, .. } = to;
        let refuse = |what| Error::unsupported(self.module.symbols[owner].position, what);
        let (symbol, within) = self.point(owner, to.symbol, to.block)?;
        let addend = to.addend.wrapping_add(within);
        let (kind, addend) = match (relative_to, size) {
            (Some((base, block)), ..=8) if base == to.symbol => {
                let difference = addend.wrapping_sub(self.point(owner, base, block)?.1).to_le_bytes();
                let (bytes, place) = (bytes.to_mut(), offset as usize..offset as usize + usize::from(size));
                bytes.resize(bytes.len().max(place.end), 0);
                bytes[place].copy_from_slice(&difference[..size.into()]);
                return Ok(None);
            }
            (None, 4) => (RelocationKind::Absolute32, addend),
            (None, 8) => (RelocationKind::Absolute64, addend),
            (Some((base, None)), 4 | 8) if base == owner => {
                let kind = if size == 4 { RelocationKind::Relative32 } else { RelocationKind::Relative64 };
                (kind, addend.wrapping_add_unsigned(offset))
            }
            (None, _) => return Err(refuse(format!("an address of {size} bytes"))),
            (Some(_), _) => return Err(refuse("a difference between the addresses of two other symbols".into())),
        };
        Ok(Some(Relocation { offset, kind, symbol, addend }))
    }

    /// A symbol, or one of its blocks, as a symbol of the object and an offset.
    fn point(&mut self, owner: SymbolId, id: SymbolId, block: Option<u32>) -> Result<(SymbolRef, i64)> {
        let symbol = self.symbol(id);
        let Some(block) = block else { return Ok((symbol, 0)) };
        match self.block_offsets.get(&id).and_then(|offsets| offsets.get(block as usize)) {
            Some(&offset) => Ok((self.local_alias(symbol), offset.into())),
            None => Err(Error::unsupported(self.module.symbols[owner].position, "this block's address in data")),
        }
    }

    /// An entry is a priority, a function, and a symbol without which the function is not to run.
    pub(crate) fn define_constructors(&mut self, kind: SectionKind, bytes: &[u8], list: &[DataAddress]) -> Result<()> {
        const ENTRY_BYTES: u64 = 24;
        let mut list = list.to_vec();
        list.sort_by_key(|address| address.offset);
        let mut entries: Vec<_> = list.chunk_by(|a, b| a.offset / ENTRY_BYTES == b.offset / ENTRY_BYTES).collect();
        // The older lists are run the other way, and so are sorted the other way.
        let uses_ctors = self.linking.placement.uses_ctors;
        if uses_ctors {
            entries.reverse();
        }
        let (stem, kind) = match kind {
            SectionKind::Constructors if uses_ctors => (".ctors", SectionKind::Data),
            SectionKind::Destructors if uses_ctors => (".dtors", SectionKind::Data),
            _ => (kind.default_name(), kind),
        };
        for entry in entries {
            let field = |at| entry.iter().find(|address| address.offset % ENTRY_BYTES == at);
            let Some(function) = field(8) else { continue };
            let byte = |index| bytes.get(function.offset as usize - 8 + index).copied().unwrap_or(0);
            let name = match u32::from_le_bytes([0, 1, 2, 3].map(byte)) {
                LAST_PRIORITY.. => stem.into(),
                priority if uses_ctors => format!("{stem}.{:05}", LAST_PRIORITY - priority),
                priority => format!("{stem}.{priority}"),
            };
            let group = field(16).and_then(|key| self.group_of(key.symbol));
            let position = self.module.symbols[function.symbol].position;
            let section = self.section(SectionKey::new(name.into_bytes(), group), kind, position)?;
            let target = self.symbol(function.symbol);
            self.append_pointer(section, None, target)?;
        }
        Ok(())
    }
}
