//! The layout of a kernel's LDS.
//!
//! A variable that a called function uses has one address in all the kernels that can reach it, and these come first.
//! Then come the kernel's own, and last those whose size the launch gives, which all start at one address.
//!
//! Cost: if a called function uses LDS, a walk over the functions that each kernel can reach.

use std::sync::Arc;

use cranelift_entity::{EntitySet, SecondaryMap};
use planish_ir::{Error, Initializer, Module, Result, SymbolId, SymbolKind};

use crate::subtarget::Subtarget;
use crate::usage::Usage;

/// The layout that each of the functions sees, where some call others.
pub fn lay_out(module: &Module, functions: &[Subtarget], usages: &SecondaryMap<SymbolId, Usage>) -> Result<Vec<Lds>> {
    let callable = || functions.iter().filter(|subtarget| !subtarget.is_kernel()).map(|subtarget| subtarget.symbol);
    let kernels = || functions.iter().enumerate().filter(|(_, subtarget)| subtarget.is_kernel());
    let mut shared: Vec<_> = callable().flat_map(|symbol| &usages[symbol].lds).copied().collect();
    shared.sort_unstable();
    shared.dedup();
    let mut users = SecondaryMap::<SymbolId, Vec<usize>>::new();
    for (index, kernel) in kernels().filter(|_| !shared.is_empty()) {
        let (mut work, mut seen, mut calls_any) = (vec![kernel.symbol], EntitySet::new(), false);
        while let Some(symbol) = work.pop() {
            let usage = &usages[symbol];
            for &variable in &usage.lds {
                if users[variable].last() != Some(&index) {
                    users[variable].push(index);
                }
            }
            work.extend(usage.callees.iter().filter(|&&callee| seen.insert(callee)));
            if usage.calls_unknown && !std::mem::replace(&mut calls_any, true) {
                work.extend(callable().filter(|&callee| seen.insert(callee)));
            }
        }
    }

    let mut ends =
        functions.iter().map(|subtarget| Ok(Lds::reserved_by(subtarget)?.end)).collect::<Result<Vec<_>>>()?;
    let (mut common, mut dynamic_users) = (Lds::default(), Vec::<usize>::new());
    for (symbol, size, align) in shapes(module, shared.into_iter())? {
        common.end = users[symbol].iter().map(|&kernel| ends[kernel]).max().unwrap_or(0);
        common.place(symbol, size, align);
        users[symbol].iter().for_each(|&kernel| ends[kernel] = common.end);
        dynamic_users.extend(users[symbol].iter().filter(|_| size.is_none()));
    }
    common.addresses.sort_unstable();
    let shared = Arc::<[_]>::from(common.addresses);
    let own = |&end| Lds { shared: shared.clone(), end, ..Lds::default() };
    let mut layouts: Vec<_> = ends.iter().map(own).collect();
    kernels().try_for_each(|(index, kernel)| layouts[index].add(module, &usages[kernel.symbol].lds))?;

    // Dynamic LDS moves up to where it lies beyond the variables of all that share it.
    let end = dynamic_users.iter().map(|&kernel| layouts[kernel].end).max().unwrap_or(0);
    let align = dynamic_users.iter().map(|&kernel| layouts[kernel].dynamic_align).fold(common.dynamic_align, u64::max);
    dynamic_users.extend((0..functions.len()).filter(|&index| !functions[index].is_kernel()));
    dynamic_users.sort_unstable();
    dynamic_users.dedup();
    for index in dynamic_users {
        (layouts[index].end, layouts[index].dynamic_align) = (end, align);
        layouts[index].dynamic.extend(&common.dynamic);
    }
    Ok(layouts)
}

/// The size of each variable, unless the launch gives it, and its alignment. The most strictly aligned are first.
fn shapes(module: &Module, symbols: impl Iterator<Item = SymbolId>) -> Result<Vec<(SymbolId, Option<u64>, u64)>> {
    let shape = |symbol| {
        let data = &module.symbols[symbol];
        let SymbolKind::Variable(variable) = &data.kind else {
            return Err(Error::unsupported(data.position, "an alias or a function in LDS"));
        };
        let (size, align) = (module.size_of(variable.ty), data.align.unwrap_or_else(|| module.align_of(variable.ty)));
        match variable.initializer {
            Initializer::Data { .. } => Err(Error::unsupported(data.position, "an initial value in LDS")),
            Initializer::External if size == 0 => Ok((symbol, None, align)),
            _ => Ok((symbol, Some(size), align)),
        }
    };
    let mut shapes = symbols.map(shape).collect::<Result<Vec<_>>>()?;
    shapes.sort_by_key(|&(_, _, align)| std::cmp::Reverse(align));
    Ok(shapes)
}

#[derive(Clone, Default)]
pub struct Lds {
    /// The variables of called functions, and the kernel's own. Both are sorted by symbol.
    shared: Arc<[(SymbolId, u64)]>,
    addresses: Vec<(SymbolId, u64)>,
    dynamic: Vec<SymbolId>,
    dynamic_align: u64,
    end: u64,
}

impl Lds {
    /// What a kernel keeps at the start for addresses that it knows by number.
    pub fn reserved_by(subtarget: &Subtarget) -> Result<Self> {
        let bytes =
            subtarget.numbers("amdgpu-lds-size")?.filter(|_| subtarget.is_kernel()).map_or(0, |(least, _)| least);
        Ok(Lds { end: bytes.into(), ..Lds::default() })
    }

    /// Places the variables that have no place yet.
    pub fn add(&mut self, module: &Module, symbols: &[SymbolId]) -> Result<()> {
        let new = shapes(module, symbols.iter().copied().filter(|&symbol| self.fixed_address(symbol).is_none()))?;
        new.into_iter().for_each(|(symbol, size, align)| self.place(symbol, size, align));
        self.addresses.sort_unstable();
        Ok(())
    }

    fn place(&mut self, symbol: SymbolId, size: Option<u64>, align: u64) {
        let Some(size) = size else {
            self.dynamic_align = self.dynamic_align.max(align);
            return self.dynamic.push(symbol);
        };
        let start = self.end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        self.addresses.push((symbol, start));
        self.end = start.saturating_add(size);
    }

    fn fixed_address(&self, symbol: SymbolId) -> Option<u64> {
        let find =
            |list: &[(SymbolId, u64)]| list.binary_search_by_key(&symbol, |entry| entry.0).ok().map(|at| list[at].1);
        find(&self.addresses).or_else(|| find(&self.shared))
    }

    pub fn address(&self, symbol: SymbolId) -> Option<u32> {
        self.fixed_address(symbol)
            .map(|address| address as u32)
            .or_else(|| self.dynamic.contains(&symbol).then(|| self.bytes()))
    }

    pub fn has_dynamic(&self) -> bool {
        !self.dynamic.is_empty()
    }

    /// Up to where dynamic LDS starts.
    pub fn bytes(&self) -> u32 {
        let end = self.end.checked_next_multiple_of(self.dynamic_align.max(1));
        end.and_then(|end| end.try_into().ok()).unwrap_or(u32::MAX)
    }
}
