//! The `.cfi_` directives of a procedure that assembly defines, as an entry of `.eh_frame`.

use gimli::constants::*;
use planish_asm::{ANY, Assembler, Definition, Lexer, Operator, Place, Result, Scope, Target, fault, fitting};
use planish_asm::{Algebra, narrow};
use planish_object::SectionKind;

use crate::call_frames::{self, FIRST_VECTOR, FUNCTION_AT};
use crate::mir::{FRAME_POINTER, LINK, STACK_POINTER};

/// As in LLVM's assembler, on which an `.cfi_escape` may count.
const DATA_FACTOR: i64 = -4;

type Program = call_frames::Program<1, DATA_FACTOR>;

/// What lies between `.cfi_startproc` and `.cfi_endproc`.
#[derive(Default)]
struct Procedure {
    start: Place,
    program: Program,
    /// From the frame's base register up to the caller's stack pointer, and the values that were remembered.
    distance: i64,
    remembered: Vec<i64>,
    return_column: u8,
    augmentation: String,
}

impl Procedure {
    fn set_distance(&mut self, register: Option<u64>, distance: i64) -> Result<()> {
        let bytes = u64::try_from(distance).map_err(|_| fault("a frame's offset below zero is not supported"))?;
        self.distance = distance;
        self.program.define_cfa(register, bytes);
        Ok(())
    }

    fn save(&mut self, register: u64, offset: i64) -> Result<()> {
        if offset % DATA_FACTOR != 0 {
            return Err(fault("a register must be saved at a multiple of four bytes"));
        }
        self.program.save(register, offset);
        Ok(())
    }

    fn describe(&mut self, asm: &mut Assembler<impl Target>, name: &str, text: &mut Lexer) -> Result<()> {
        match name {
            "def_cfa" => self.set_distance(Some(register_and_comma(asm, text)?), asm.number(text, ANY)?)?,
            "def_cfa_offset" => self.set_distance(None, asm.number(text, ANY)?)?,
            "adjust_cfa_offset" => self.set_distance(None, self.distance.wrapping_add(asm.number(text, ANY)?))?,
            "def_cfa_register" => self.program.push(DW_CFA_def_cfa_register, &[register(asm, text)?]),
            "offset" => self.save(register_and_comma(asm, text)?, asm.number(text, ANY)?)?,
            "rel_offset" => {
                self.save(register_and_comma(asm, text)?, asm.number(text, ANY)?.wrapping_sub(self.distance))?
            }
            "register" => self.program.push(DW_CFA_register, &[register_and_comma(asm, text)?, register(asm, text)?]),
            "restore" => self.program.restore(register(asm, text)?),
            "undefined" => self.program.push(DW_CFA_undefined, &[register(asm, text)?]),
            "same_value" => self.program.push(DW_CFA_same_value, &[register(asm, text)?]),
            "remember_state" => {
                self.remembered.push(self.distance);
                self.program.push(DW_CFA_remember_state, &[]);
            }
            "restore_state" => {
                self.distance = self.remembered.pop().ok_or_else(|| fault("no state was remembered"))?;
                self.program.push(DW_CFA_restore_state, &[]);
            }
            "negate_ra_state" | "window_save" => self.program.push(DW_CFA_AARCH64_negate_ra_state, &[]),
            "escape" => {
                text.each(|text| asm.number(text, fitting(1)).map(|byte| self.program.bytes.push(byte as u8)))?
            }
            "return_column" => self.return_column = narrow(register(asm, text)? as i64, 1)?[0],
            "signal_frame" => self.augmentation.push('S'),
            "b_key_frame" => self.augmentation.push('B'),
            _ => return Err(fault(format!("the directive '.cfi_{name}' is not supported"))),
        }
        Ok(())
    }

    /// Each procedure has a common entry of its own, which the linker merges with its like.
    fn add_entry(&self, asm: &mut Assembler<impl Target>) -> Result<()> {
        let size = asm.sections.here().offset - self.start.offset;
        let (mut cie, mut fde) = (Vec::new(), Vec::new());
        Program::default().write_cie(&mut cie, self.return_column, &self.augmentation, false);
        self.program.write_fde(&mut fde, cie.len() as u32, size, false);
        asm.sections.push();
        asm.sections.enter(".eh_frame", SectionKind::ReadOnly);
        asm.sections.align(4)?;
        asm.sections.append(&cie)?;
        asm.sections.append(&fde[..FUNCTION_AT])?;
        let [start, here] = [self.start, asm.sections.here()].map(|it| asm.symbols.anonymous(Definition::Label(it)));
        let distance = asm.apply(Operator::Subtract, start, here).expect("nothing is divided");
        asm.integer(distance, 4)?;
        asm.sections.append(&fde[FUNCTION_AT + 4..])?;
        asm.sections.pop()
    }
}

#[derive(Default)]
pub struct Frames {
    open: Option<Procedure>,
    has_warned: bool,
}

impl Frames {
    /// `name` is without its `.cfi_`.
    pub fn directive(&mut self, asm: &mut Assembler<impl Target>, name: &str, text: &mut Lexer) -> Result<()> {
        let here = asm.sections.here();
        match (name, &mut self.open) {
            ("sections", _) => return Ok(()),
            ("startproc", Some(_)) => return Err(fault("the last procedure has no `.cfi_endproc`")),
            ("startproc", None) => {
                let new = Procedure { start: here, return_column: LINK, ..Procedure::default() };
                let procedure = self.open.insert(new);
                if !text.eat("simple") {
                    procedure.set_distance(Some(STACK_POINTER.into()), 0)?;
                }
            }
            // It speaks of the function that the statement is in.
            (_, None) if asm.scope == Scope::Statement => {
                if !std::mem::replace(&mut self.has_warned, true) {
                    asm.warn(fault(
                        "this assembly's .cfi_ directives are left out, so an unwinder or a debugger may not get past its function",
                    ));
                }
                return Ok(());
            }
            (_, None) => return Err(fault("no `.cfi_startproc` comes before")),
            (_, Some(procedure)) if procedure.start.fragment != here.fragment => {
                return Err(fault("a procedure lies in one section, and in a subsection holds no alignment"));
            }
            ("endproc", Some(procedure)) => procedure.add_entry(asm).map(|()| self.open = None)?,
            (_, Some(procedure)) => {
                procedure.program.advance_to(here.offset - procedure.start.offset);
                procedure.describe(asm, name, text)?;
            }
        }
        text.expect_end()
    }

    pub fn end(&self) -> Result<()> {
        self.open.as_ref().map_or(Ok(()), |_| Err(fault("a `.cfi_startproc` of assembly has no `.cfi_endproc`")))
    }
}

/// DWARF's number for a register, whose name is in lower case.
pub fn register_number(name: &str) -> Option<u64> {
    let numbered = name.split_at_checked(1).and_then(|(bank, number)| Some((bank, number.parse::<u64>().ok()?)));
    Some(match (name, numbered) {
        ("sp" | "wsp", _) => STACK_POINTER.into(),
        ("fp", _) => FRAME_POINTER.into(),
        ("lr", _) => LINK.into(),
        (_, Some(("x" | "w", number @ ..31))) => number,
        (_, Some(("b" | "h" | "s" | "d" | "q" | "v", number @ ..32))) => u64::from(FIRST_VECTOR) + number,
        _ => return None,
    })
}

fn register(asm: &mut Assembler<impl Target>, text: &mut Lexer) -> Result<u64> {
    let named = text.keyword(|word| register_number(&word.to_ascii_lowercase()));
    named.map_or_else(|| asm.number(text, 0..=i64::MAX).map(|number| number as u64), Ok)
}

fn register_and_comma(asm: &mut Assembler<impl Target>, text: &mut Lexer) -> Result<u64> {
    register(asm, text).and_then(|number| text.expect(",").map(|()| number))
}
