//! The scalar intrinsics.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Bitfield, Code16, Extend, ExtendKind, Index, Logical, Modifiers, Size, SystemRegister};
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Op, Result, Type, Value};
use planish_machine::{Operand, OperandFlags};

use super::Selector;
use super::address::Address;
use crate::function_info::ProtectorLayer;
use crate::mir::{self, FRAME_POINTER, GPR, LINK, Name, ORDERS_ALL_MEMORY, Reference, SP};
use crate::types::{bank_of, size_of};

/// The codes of `brk` that debuggers and the kernel know.
const TRAP: u16 = 1;
const BREAKPOINT: u16 = 0xf000;
const SANITIZER_TRAP: u16 = 0x5500;

/// Where FPCR holds the rounding mode. C numbers the modes one higher, modulo 4.
const ROUNDING_SHIFT: u32 = 22;

impl Selector<'_> {
    pub(super) fn select_extract_value(&mut self, inst: Value) -> Operand {
        let node = &self.func[inst];
        match self.overflow_of(inst).copied() {
            Some(_) if node.data == 1 => self.select_comparison(inst),
            Some(sum) if sum.op == Op::Intrinsic(SaddWithOverflow) => self.add(node.ty, sum.arg(0), sum.arg(1)),
            Some(difference) => self.subtract(node.ty, difference.arg(0), difference.arg(1)),
            None => {
                self.demand(node.arg(0), bank_of(node.ty));
                Operand::ABSENT
            }
        }
    }

    pub(super) fn select_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Result<Operand> {
        let (node, args) = (&self.func[inst], self.func.args(inst));
        let size = size_of(node.ty);
        Ok(match intrinsic {
            Smin | Smax | Umin | Umax => self.select_min_max(node, intrinsic),
            Abs => self.select_abs(node),
            Fshl | Fshr => self.select_funnel(node),
            Bswap => self.int_of(if node.ty == Type::I16 { REV16 } else { REV }, size, [args[0]]),
            Bitreverse => self.int_of(RBIT, size, [args[0]]),
            Ctlz | Cttz => {
                let source = if intrinsic == Ctlz { self.reg(args[0]) } else { self.int_of(RBIT, size, [args[0]]) };
                let count = self.int(CLZ, size, &[source]);
                self.bounded(count, 7)
            }
            Ptrmask if self.ty(args[1]) == Type::I64 => {
                let uses = [self.reg(args[0]), self.reg(args[1])];
                match self.func[args[1]].bits().and_then(|mask| Logical::new(size, mask)) {
                    Some(mask) => self.int(AND_IMM, size.with(mask), &uses[..1]),
                    None => self.int(AND, size, &uses),
                }
            }
            LoadRelative => self.load_relative(args[0], args[1]),
            EhTypeidFor => {
                let index = self.type_index(args[0])?;
                self.constant(GPR, u64::from(index) + 1)
            }
            VaStart => self.va_start(args[0]).map(|()| Operand::ABSENT)?,
            VaCopy => {
                self.va_copy(args[0], args[1]);
                Operand::ABSENT
            }
            VaEnd => Operand::ABSENT,
            ThreadPointer => self.thread_pointer(),
            ThreadlocalAddress => self.thread_local_address(args[0]),
            _ if let Some(result) = self.select_float(inst) => result,
            _ => self.select_stack_intrinsic(args, intrinsic)?,
        })
    }

    fn load_relative(&mut self, table: Value, offset: Value) -> Operand {
        let (base, index) = (self.reg(table), Some(Index::PLAIN));
        let offset = self.extended_to_64(offset, true);
        let distance = self.load(Type::I32, Address { base, offset, index });
        self.int(ADD_EXT, Size::X.with(Extend::from(ExtendKind::Sxtw)), &[base, distance])
    }

    /// The frame record of this function, or of the one so many calls further out.
    fn frame_record(&mut self, depth: u64) -> Result<Operand> {
        const DEEPEST: u64 = 1 << 12;
        if depth > DEEPEST {
            return Err(self.unsupported(format_args!("the address of a frame more than {DEEPEST} calls away")));
        }
        self.info.needs_frame_pointer = true;
        let own = self.int(MOV, Size::X, &[mir::reserved(FRAME_POINTER)]);
        Ok((0..depth).fold(own, |record, _| self.load(Type::I64, Address::at(record, 0))))
    }

    /// Those that give a value from the stack. Any other is left to [`Self::select_system_intrinsic`].
    fn select_stack_intrinsic(&mut self, args: &[Value], intrinsic: Intrinsic) -> Result<Operand> {
        let depth = args.first().and_then(|&arg| self.func[arg].bits()).unwrap_or(0);
        Ok(match intrinsic {
            Stacksave => self.int(MOV_SP, Size::X, &[SP]),
            Stackguard => {
                let place = self.reference(GPR, Reference::Got(Name::Runtime("__stack_chk_guard")));
                let guard = self.load(Type::I64, Address::at(place, 0));
                self.touches(ORDERS_ALL_MEMORY);
                guard
            }
            Frameaddress => self.frame_record(depth)?,
            Addressofreturnaddress => {
                let record = self.frame_record(0)?;
                self.add_immediate(Size::X, record, 8)
            }
            Returnaddress => {
                let record = self.frame_record(depth)?;
                let (signed, plain) = (self.load(Type::I64, Address::at(record, 8)), self.temp(GPR));
                self.emit(XPACLRI, Size::X, &[plain.fixed(LINK.into())], &[signed.fixed(LINK.into())]);
                plain
            }
            Sponentry | EhDwarfCfa => self.reference(GPR, Reference::Incoming(depth as i32 as i64)),
            GetDynamicAreaOffset => self.constant(GPR, self.info.outgoing_bytes),
            _ => self.select_system_intrinsic(args, intrinsic)?,
        })
    }

    fn select_system_intrinsic(&mut self, args: &[Value], intrinsic: Intrinsic) -> Result<Operand> {
        let number = |index: usize| self.func[args[index]].bits().unwrap_or(0) as u32;
        let (plain, control) = (Modifiers::new(Size::X), Size::X.with(SystemRegister::FPCR));
        match intrinsic {
            Stackrestore => {
                self.info.has_dynamic_stack = true;
                let saved = self.reg(args[0]);
                self.emit(MOV_SP, Size::X, &[SP], &[saved]);
            }
            Stackprotector => {
                if let Some(Reference::Object(object, _)) = self.place_in_object(args[1], 0) {
                    self.info.objects[object as usize].layer = ProtectorLayer::Guard;
                }
                let (guard, address) = (self.reg(args[0]), self.address(args[1], 8));
                self.store(Type::I64, guard, address);
            }
            Trap => self.emit(BRK, plain.with(Code16(TRAP)), &[], &[]),
            Debugtrap => self.emit(BRK, plain.with(Code16(BREAKPOINT)), &[], &[]),
            Ubsantrap => self.emit(BRK, plain.with(Code16(SANITIZER_TRAP | number(0) as u16)), &[], &[]),
            ReadRegister | ReadVolatileRegister if let Some(register) = self.system_register(args[0]) => {
                return Ok(self.int(MRS, plain.with(register), &[]));
            }
            WriteRegister if let Some(register) = self.system_register(args[0]) => {
                let value = self.extended_to_64(args[1], false);
                self.emit(MSR, plain.with(register), &[], &[value]);
            }
            Intrinsic::Prefetch => {
                const KINDS: [[u32; 2]; 2] = [[1, 1], [0, 2]];
                let (kind, locality) = (KINDS[number(3) as usize & 1][number(1) as usize & 1], number(2).min(3));
                let hint = planish_aarch64_isa::Prefetch::new(kind, (3 - locality) % 3, locality == 0)
                    .expect("each part is in range");
                let address = self.address(args[0], 8);
                self.emit(PRFM, address.modifiers(Size::X).with(hint), &[], &[address.base, address.offset]);
                return Ok(Operand::ABSENT);
            }
            ClearCache => {
                let callee = self.callee(Name::Runtime("__clear_cache"));
                let uses = [callee, self.reg(args[0]).fixed(0), self.reg(args[1]).fixed(1)];
                self.emit_call(&[], &uses);
            }
            Readcyclecounter | Readsteadycounter => {
                return Ok(self.int(MRS, plain.with(SystemRegister::CNTVCT_EL0), &[]));
            }
            GetRounding => {
                let word = self.int(MRS, control, &[]);
                let raised = self.add_immediate(Size::W, word, 1 << ROUNDING_SHIFT);
                return Ok(self.extract(Size::W, raised, ROUNDING_SHIFT, 2, false));
            }
            SetRounding => {
                let (mode, old, new) = (self.reg(args[0]), self.int(MRS, control, &[]), self.temp(GPR));
                let uses = [self.add_immediate(Size::W, mode, -1), old.with(OperandFlags::TIED)];
                let field = Bitfield::insert(Size::X, ROUNDING_SHIFT, 2).expect("the field lies within the register");
                self.emit(BFI, plain.with(field), &[new.with(OperandFlags::TIED)], &uses);
                self.emit(MSR, control, &[], &[new]);
            }
            ReadRegister | ReadVolatileRegister => {
                let register = self.named_register(args[0])?;
                return Ok(self.int(if register == SP { MOV_SP } else { MOV }, plain, &[register]));
            }
            WriteRegister => {
                let (register, value) = (self.named_register(args[0])?, self.reg(args[1]));
                self.emit(if register == SP { MOV_SP } else { MOV }, plain, &[register], &[value]);
            }
            _ => return Err(self.unsupported(format_args!("`llvm.{}` on AArch64", intrinsic.name()))),
        }
        self.touches(ORDERS_ALL_MEMORY);
        Ok(Operand::ABSENT)
    }

    /// By its name, or by five numbers with colons between.
    fn system_register(&self, name: Value) -> Option<SystemRegister> {
        let name = self.func.strings.get(self.func[name].data as usize)?;
        match name.split(':').collect::<Vec<_>>()[..] {
            [op0, op1, crn, crm, op2] => SystemRegister::named(&format!("s{op0}_{op1}_c{crn}_c{crm}_{op2}")),
            _ => SystemRegister::named(name),
        }
    }

    /// The stack pointer, or a register that `-mattr` reserves.
    fn named_register(&self, name: Value) -> Result<Operand> {
        let name = self.func.strings.get(self.func[name].data as usize).map_or("", |name| name);
        let number = name.strip_prefix(['x', 'w']).and_then(|number| number.parse::<u16>().ok());
        match number {
            _ if name == "sp" => Ok(SP),
            Some(number) if self.features.reserved_registers().contains(number) => Ok(mir::reserved(number as u8)),
            _ => Err(self.unsupported(format_args!("naming the register '{name}', which is not reserved,"))),
        }
    }
}
