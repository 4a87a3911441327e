//! Writes the final instructions as bytes or as text, with the jumps that cannot reach made long.

use std::fmt::{self, Write};

use arrayvec::ArrayVec;
use planish_amdgpu_asm::relocation_kind;
use planish_amdgpu_isa::{self as isa, Depctr, Erratum, Feature, Inst, Opcode, Operand};
use planish_ir::{Error, Position, Result};
use planish_object::{Object, Quoted, RelocationKind};

use super::Input;
use super::branches::inverse;
use super::code::{Code, Item, Label, Note};
use super::copies::constant;
use super::frame::Frame;
use super::hazards::Mitigation;
use super::hints::Hint;
use super::preload;
use super::waits::Wait;
use crate::compiled::Fixup;

pub struct Encoded {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    pub has_far_jumps: bool,
    /// The source of the code from each offset on, if that was asked for.
    pub positions: Vec<(u32, Position)>,
}

/// The code with what goes between its items. The lists of those are empty until their passes have run.
pub struct Stream<'a> {
    pub input: Input<'a>,
    pub frame: &'a Frame,
    pub code: &'a mut Code,
    pub waits: &'a mut Vec<Wait>,
    pub mitigations: &'a mut Vec<Mitigation>,
    pub hints: &'a mut Vec<Hint>,
}

/// One jump, at its place in the bytes.
struct Jump {
    index: usize,
    offset: u32,
    target: Label,
}

/// Bytes in which every jump is near and goes nowhere yet.
struct Draft {
    bytes: Vec<u8>,
    labels: Vec<u32>,
    jumps: Vec<Jump>,
    fixups: Vec<Fixup>,
    positions: Vec<(u32, Position)>,
}

impl Stream<'_> {
    /// Visits the instructions of one item in order. Only its own has a note.
    #[inline]
    fn expand(&self, index: usize, mut visit: impl FnMut(&Inst, Note)) {
        let item = &self.code.items[index];
        if let Some(wait) = self.waits.get(index).filter(|&&wait| wait != Wait::NONE) {
            wait.instructions(self.code.gpu).iter().for_each(|inst| visit(inst, Note::None));
        }
        if let Some(mitigation) = self.mitigations.get(index).filter(|&&mitigation| mitigation != Mitigation::NONE) {
            mitigation.instructions(&item.inst).iter().for_each(|inst| visit(inst, Note::None));
        }
        if let Some(hint) = self.hints.get(index).and_then(|hint| hint.instruction()) {
            visit(&hint, Note::None);
        }
        if item.is_emitted() {
            visit(&item.inst, item.note);
        }
    }

    pub fn verify(&self) -> Result<()> {
        let (gpu, mut result) = (self.code.gpu, Ok(()));
        for (index, item) in self.code.items.iter().enumerate() {
            self.expand(index, |inst, note| {
                let erratum = || gpu.errata_in(inst, self.frame.vgprs).find(|_| note != Note::Verbatim);
                let fault = isa::verify_compiled(gpu, inst).err().map(|error| error.to_string());
                if let Some(error) = fault.or_else(|| Some(erratum()?.to_string())) {
                    result = Err(Error::internal(item.position, format_args!("'{}': {error}", inst.display(gpu))));
                }
            });
            result.clone()?;
        }
        Ok(())
    }

    /// `far` lists the items, ascending, that get the room of a far jump.
    fn draft(&self, far: &[usize]) -> Draft {
        let (code, gpu) = (&*self.code, self.code.gpu);
        let mut bytes = Vec::with_capacity(8 * code.items.len() + 16);
        let (mut labels, mut jumps, mut fixups) = (Vec::with_capacity(code.starts.len()), Vec::new(), Vec::new());
        let (mut program_counter, mut positions) = (0, Vec::<(u32, Position)>::new());
        let wants_positions = self.input.options.remarks || self.input.subtarget.module.has_debug_info;
        positions.reserve(if wants_positions { code.items.len() } else { 0 });
        preload::encode(self.input, &mut bytes);
        for block in 0..code.starts.len() {
            labels.push(bytes.len() as u32);
            for index in code.block(block) {
                let (start, position) = (bytes.len(), code.items[index].position);
                self.expand(index, |inst, note| {
                    let offset = bytes.len() as u32;
                    inst.encode(gpu, &mut bytes);
                    match note {
                        Note::Jump(target) => {
                            jumps.push(Jump { index, offset, target });
                            if far.binary_search(&index).is_ok() {
                                bytes.resize((offset + self.far_size(&code.items[index])) as usize, 0);
                            }
                        }
                        Note::Distance(kind, reference) => {
                            let (offset, reference) =
                                (offset + 4, self.input.func.properties.references[reference as usize]);
                            let is_direct = matches!(kind, RelocationKind::RelativeLow | RelocationKind::RelativeHigh);
                            let addend = reference.addend * i64::from(is_direct);
                            let addend = addend.wrapping_add((offset - program_counter).into());
                            fixups.push(Fixup { offset, kind, symbol: reference.symbol, addend });
                        }
                        _ if inst.opcode == Opcode::S_GETPC_B64 => program_counter = offset + 4,
                        _ => {}
                    }
                });
                // A wait or a no-op belongs to the instruction that needs it.
                if wants_positions && bytes.len() > start && positions.last().is_none_or(|last| last.1 != position) {
                    positions.push((start as u32, position));
                }
            }
        }
        Draft { bytes, labels, jumps, fixups, positions }
    }

    /// A draft in which every jump can reach, and the items whose jumps are far.
    fn relax(&self) -> (Draft, Vec<usize>) {
        let draft = self.draft(&[]);
        if draft.jumps.iter().all(|jump| near_distance(draft.distance(jump)).is_some()) {
            return (draft, Vec::new());
        }
        // A jump stays near if it would reach even with all others far, so that no second round is needed.
        let all: Vec<_> = draft.jumps.iter().map(|jump| jump.index).collect();
        let worst = self.draft(&all);
        let far = worst.jumps.iter().filter(|jump| near_distance(worst.distance(jump)).is_none());
        let far: Vec<_> = far.map(|jump| jump.index).collect();
        (self.draft(&far), far)
    }

    fn far_size(&self, item: &Item) -> u32 {
        self.far_jump(item, 1 << 20).iter().map(|inst| inst.size(self.code.gpu)).sum()
    }

    /// The instructions that go so many bytes from their own start. They overwrite SCC, which no block receives.
    fn far_jump(&self, item: &Item, distance: i32) -> ArrayVec<Inst, 9> {
        use Opcode::*;
        let gpu = self.code.gpu;
        let [low, high] = [self.frame.temporary, self.frame.temporary + 1].map(Operand::Sgpr);
        let skip = inverse(item.inst.opcode);
        let distance = distance - 4 - 4 * i32::from(skip.is_some());
        let depctr =
            gpu.has(Feature::SgprReadHazard).then(|| Inst::with_simm16(S_WAITCNT_DEPCTR, Depctr::SaSdst.wait()));
        let steps = [
            Some(Inst::new(S_GETPC_B64, &[low])),
            depctr,
            gpu.has_erratum(Erratum::GetPcZeroExtends).then(|| Inst::new(S_SEXT_I32_I16, &[high, high])),
            Some(Inst::new(S_ADD_U32, &[low, low, Operand::Literal]).with_literal(distance as u32)),
            depctr,
            Some(Inst::new(S_ADDC_U32, &[high, high, constant((distance >> 31) as u32)])),
            depctr,
            Some(Inst::new(S_SETPC_B64, &[low])),
        ];
        let dwords = steps.iter().flatten().map(|inst| inst.size(gpu) as u16 / 4).sum();
        skip.map(|opcode| Inst::with_simm16(opcode, dwords)).into_iter().chain(steps.into_iter().flatten()).collect()
    }

    pub fn encode(&self) -> Encoded {
        let (mut draft, far) = self.relax();
        let mut patch = Vec::new();
        for jump in &draft.jumps {
            let (item, distance) = (&self.code.items[jump.index], draft.distance(jump));
            patch.clear();
            match near_distance(distance).filter(|_| far.binary_search(&jump.index).is_err()) {
                Some(dwords) => Inst::with_simm16(item.inst.opcode, dwords as u16).encode(self.code.gpu, &mut patch),
                None => self.far_jump(item, distance).iter().for_each(|inst| inst.encode(self.code.gpu, &mut patch)),
            }
            draft.bytes[jump.offset as usize..][..patch.len()].copy_from_slice(&patch);
        }
        Encoded { bytes: draft.bytes, fixups: draft.fixups, has_far_jumps: !far.is_empty(), positions: draft.positions }
    }

    pub fn listing(&self) -> String {
        let (code, gpu) = (&*self.code, self.code.gpu);
        let (draft, far) = self.relax();
        let mut is_target = vec![false; code.starts.len()];
        draft.jumps.iter().for_each(|jump| is_target[jump.target as usize] = true);
        let label = |block| fmt::from_fn(move |f| write!(f, ".LBB{}_{block}", self.input.subtarget.symbol.as_u32()));
        let (mut jumps, mut fixups) = (draft.jumps.iter(), draft.fixups.iter());
        let mut text = String::with_capacity(40 * code.items.len());
        let mut line =
            |indent, line: &dyn fmt::Display| writeln!(text, "{indent}{line}").expect("a string takes any text");
        if draft.labels[0] > 0 {
            preload::fallback(self.input).iter().for_each(|inst| line("\t", &inst.display(gpu)));
            line("\t", &format_args!(".p2align {}", preload::LENGTH.ilog2()));
        }
        for (block, &is_target) in is_target.iter().enumerate() {
            if is_target {
                line("", &format_args!("{}:", label(block as Label)));
            }
            for index in code.block(block) {
                self.expand(index, |inst, note| match note {
                    Note::Jump(target) => match jumps.next().filter(|_| far.binary_search(&index).is_ok()) {
                        Some(jump) => {
                            let steps = self.far_jump(&code.items[index], draft.distance(jump));
                            steps.iter().for_each(|inst| line("\t", &inst.display(gpu)));
                        }
                        None => line("\t", &inst.display(gpu).with_symbol(&label(target))),
                    },
                    Note::Distance(..) => {
                        let Fixup { kind, symbol, addend, .. } = *fixups.next().expect("each distance has a fixup");
                        let (name, suffix) =
                            (Object::name_of(self.input.subtarget.module, symbol), relocation_kind(kind).suffix());
                        let reference = format_args!("{}{suffix}{addend:+}", Quoted(&name));
                        line("\t", &inst.display(gpu).with_symbol(&reference));
                    }
                    _ if inst.needs_true16_syntax(gpu) => {
                        line("\t", &format_args!(".long {} ; {}", words(gpu, inst), inst.display(gpu)))
                    }
                    _ => line("\t", &inst.display(gpu)),
                });
            }
        }
        text
    }
}

impl Draft {
    /// From the start of the jump.
    fn distance(&self, jump: &Jump) -> i32 {
        self.labels[jump.target as usize].wrapping_sub(jump.offset) as i32
    }
}

/// For an instruction that LLVM's assembler cannot read.
fn words(gpu: isa::Gpu, inst: &Inst) -> String {
    let mut bytes = Vec::new();
    inst.encode(gpu, &mut bytes);
    bytes.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect::<Vec<_>>().join(", ")
}

/// A branch counts dwords from its own end.
fn near_distance(bytes: i32) -> Option<i16> {
    (bytes / 4 - 1).try_into().ok()
}
