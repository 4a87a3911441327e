//! The registers that an instruction reads and writes.

use arrayvec::ArrayVec;

use crate::{Family, Flags, Format, Gpu, Inst, OperandInfo, Registers, Role, image};

/// The registers that an instruction reads or writes. They may repeat.
pub type RegisterList = ArrayVec<Registers, { Inst::MAX_OPERANDS + 5 }>;

impl Inst {
    /// How many registers the operand at this index takes. For a pair, ask its [`Inst::halves`].
    #[inline]
    pub fn dwords(&self, gpu: Gpu, index: usize) -> u32 {
        match (self.opcode.format(), gpu.operands(self.opcode).get(index)) {
            (Format::Image, _) => image::dwords(gpu, self, index),
            (_, Some(info)) => self.dwords_of(gpu, *info),
            (_, None) => 0,
        }
    }

    #[inline]
    pub(crate) fn dwords_of(&self, gpu: Gpu, info: OperandInfo) -> u32 {
        let modifiers = self.modifiers;
        match (self.opcode.format(), info.role) {
            (Format::Global, Role::Vaddr) if !self.operand(Role::Saddr).is_none() => 1,
            (Format::Mubuf | Format::Mtbuf, Role::Vaddr) => u32::from(modifiers.offen()) + u32::from(modifiers.idxen()),
            (Format::Mubuf | Format::Mtbuf, Role::Vdst) => info.dwords(gpu) + u32::from(modifiers.tfe()),
            (Format::Mfma, Role::Src0) if self.has_matrix_formats() => matrix_dwords(modifiers.cbsz()),
            (Format::Mfma, Role::Src1) if self.has_matrix_formats() => matrix_dwords(modifiers.blgp()),
            _ => info.dwords(gpu),
        }
    }

    /// The length of each tuple of an image instruction's address, if that is to be scattered as far as the chip allows.
    pub fn address_tuples(&self, gpu: Gpu) -> ArrayVec<u32, 16> {
        let tuples = image::scattered_address(gpu, self);
        if gpu.family() == Family::Gfx9 { [tuples.iter().sum()].into_iter().collect() } else { tuples }
    }

    /// The registers of the operand at this index, if it names any.
    #[inline]
    pub fn registers(&self, gpu: Gpu, index: usize) -> Option<Registers> {
        let first = self.operands[index].unit()?;
        Some(Registers { first, count: if first == Registers::SCC { 1 } else { self.dwords(gpu, index) as u16 } })
    }

    /// Every register that is read, the implicit ones (EXEC, VCC, SCC, M0) included.
    pub fn reads(&self, gpu: Gpu) -> RegisterList {
        self.collect(|inst, list| {
            let listed = inst.opcode.operands().len();
            let end = if inst.opcode.format() == Format::Image { Self::MAX_OPERANDS } else { listed };
            let kept = inst.reads_destination().then_some(0);
            list.extend(kept.into_iter().chain(inst.opcode.defs()..end).filter_map(|index| inst.registers(gpu, index)));
            let m0 = if inst.modifiers.lds() || inst.modifiers.gds() { Flags::READS_M0 } else { Flags::empty() };
            let reads = Flags::READS_EXEC | Flags::READS_VCC | Flags::READS_SCC | Flags::READS_M0;
            push_implicit(gpu, (inst.opcode.flags() | m0) & reads, list);
        })
    }

    /// Every register that is written, the implicit ones included.
    pub fn writes(&self, gpu: Gpu) -> RegisterList {
        self.collect(|inst, list| {
            let defs = inst.opcode.defs() + usize::from(inst.opcode.is(Flags::SWAPS));
            list.extend((0..defs).filter_map(|index| inst.registers(gpu, index)));
            push_implicit(gpu, inst.opcode.flags() & (Flags::WRITES_EXEC | Flags::WRITES_SCC | Flags::WRITES_M0), list);
        })
    }

    #[inline]
    fn collect(&self, add: impl Fn(&Inst, &mut RegisterList)) -> RegisterList {
        let mut list = RegisterList::new();
        match self.halves() {
            Some(halves) => halves.iter().for_each(|half| add(half, &mut list)),
            None => add(self, &mut list),
        }
        list
    }
}

fn matrix_dwords(format: u8) -> u32 {
    match format {
        2 | 3 => 6,
        4 => 4,
        _ => 8,
    }
}

#[inline]
fn push_implicit(gpu: Gpu, flags: Flags, list: &mut RegisterList) {
    let mask = gpu.wave_size() as u16 / 32;
    for (flag, first, count) in [
        (Flags::READS_EXEC | Flags::WRITES_EXEC, Registers::EXEC, mask),
        (Flags::READS_VCC, Registers::VCC, mask),
        (Flags::READS_SCC | Flags::WRITES_SCC, Registers::SCC, 1),
        (Flags::READS_M0 | Flags::WRITES_M0, Registers::M0, 1),
    ] {
        if flags.intersects(flag) {
            list.push(Registers { first, count });
        }
    }
}
