//! Makes one kernel of many cases, runs it, and checks each result. Every operand and result has a slot of 16 bytes.

use planish_sim::Buffer;
use planish_testing::Rng;

use super::types::Ty;
use super::{Case, Operand};
use crate::setup::{Setup, launch, unpack};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    /// Other operands in each lane of a wave.
    Lanes,
    /// Operands that depend only on the group.
    Uniform,
    /// As `Lanes`, but the last operand is a constant.
    Constant,
    /// As `Lanes`, on vectors of this length.
    Vector(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub setup: Setup,
    pub shape: Shape,
    pub flushes_floats: bool,
}

const SLOT: usize = 16;
const STARVED_VGPRS: u32 = 24;

struct Kernel {
    setting: Setting,
    text: String,
    slots: Vec<u128>,
    random: Rng,
}

impl Kernel {
    fn threads(&self) -> usize {
        if self.setting.shape == Shape::Uniform { 12 } else { 64 }
    }

    fn lanes(&self) -> usize {
        if let Shape::Vector(lanes) = self.setting.shape { lanes } else { 1 }
    }

    fn spell(&self, ty: Ty) -> String {
        if let Shape::Vector(lanes) = self.setting.shape { format!("<{lanes} x {ty}>") } else { ty.to_string() }
    }

    /// Adds a slot for each thread, and names this thread's address.
    fn column(&mut self, base: &str, values: impl Iterator<Item = u128>) -> String {
        let start = self.slots.len() * SLOT;
        self.slots.extend(values);
        self.text += &format!("%at{start} = getelementptr inbounds i8, ptr addrspace(1) {base}, i32 {start}\n");
        format!("ptr addrspace(1) %at{start}, align 16")
    }

    fn draw(&mut self, ty: Ty) -> u128 {
        let bits = ty.awkward(&mut self.random);
        if self.setting.flushes_floats && ty == Ty::Float && bits & 0x7f80_0000 == 0 { bits & 1 << 31 } else { bits }
    }

    /// Defines `name`, and gives its value in each lane of each thread.
    fn operand(&mut self, name: &str, operand: Operand) -> Vec<u128> {
        let (count, threads) = (self.lanes() * self.threads(), self.threads());
        let (ty, stored, cast) = match operand {
            Operand::Fixed(ty, bits) => {
                let (int, whole) = (Ty::Int(ty.bits()), self.spell(ty));
                let constant = if self.lanes() > 1 { format!("splat ({int} {bits})") } else { bits.to_string() };
                self.text += &format!("{name} = bitcast {} {constant} to {whole}\n", self.spell(int));
                return vec![bits; count];
            }
            Operand::Any(ty) => (ty, ty, "bitcast"),
            Operand::Extended(ty, short, signed) => (ty, short, if signed { "sext" } else { "zext" }),
        };
        let (values, whole): (Vec<u128>, _) = ((0..count).map(|_| self.draw(stored)).collect(), self.spell(stored));
        let mut built = "poison".to_string();
        for (lane, column) in values.chunks(threads).enumerate() {
            let (address, before) = (self.column("%in", column.iter().copied()), built);
            built = format!("{name}.{lane}");
            self.text += &format!("{built} = load {stored}, {address}\n");
            if self.lanes() > 1 {
                self.text += &format!("{built}.v = insertelement {whole} {before}, {stored} {built}, i32 {lane}\n");
                built += ".v";
            }
        }
        self.text += &format!("{name} = {cast} {whole} {built} to {}\n", self.spell(ty));
        let extend = |bits| if cast == "sext" { stored.signed(bits) as u128 & ty.mask() } else { bits };
        values.into_iter().map(extend).collect()
    }

    /// Gives the slot of the first result, and the operands.
    fn add(&mut self, case: &Case) -> (usize, Vec<Vec<u128>>) {
        let prefix = format!("%case{}.", self.text.len());
        let names = ["a", "b", "c"].map(|name| format!("{prefix}{name}"));
        let mut operands = case.operands.clone();
        if let (Shape::Constant, [.., last]) = (self.setting.shape, &mut operands[..])
            && let Operand::Any(ty) = *last
        {
            *last = Operand::Fixed(ty, self.draw(ty));
        }
        let operands = operands.iter().zip(&names).map(|(&operand, name)| self.operand(name, operand)).collect();
        let (Operand::Any(first) | Operand::Fixed(first, _) | Operand::Extended(first, ..)) = case.operands[0];
        let types = [("$A", first), ("$R", case.result), ("$C", Ty::Int(1))];
        let text = case.text.replace('%', &prefix) + "\n";
        self.text += &types.iter().fold(text, |text, &(name, ty)| text.replace(name, &self.spell(ty)));
        let start = self.slots.len();
        for lane in 0..self.lanes() {
            let (address, mut value) = (self.column("%out", (0..self.threads()).map(|_| 0)), format!("{prefix}r"));
            if self.lanes() > 1 {
                self.text +=
                    &format!("{value}.{lane} = extractelement {} {value}, i32 {lane}\n", self.spell(case.result));
                value += &format!(".{lane}");
            }
            self.text += &format!("store {} {value}, {address}\n", case.result);
        }
        (start, operands)
    }

    fn run(&self) -> Result<Vec<u128>, String> {
        let (is_uniform, threads) = (self.setting.shape == Shape::Uniform, self.threads() as u32);
        let (id, groups, size) = if is_uniform { ("workgroup", threads, 1) } else { ("workitem", 1, threads) };
        let mode = if self.setting.flushes_floats { "preserve-sign" } else { "ieee" };
        let source = format!(
            r#"define amdgpu_kernel void @test(ptr addrspace(1) noalias readonly %operands, ptr addrspace(1) noalias %results)
                 "denormal-fp-math-f32"="{mode},{mode}" {{
               %thread = call i32 @llvm.amdgcn.{id}.id.x()
               %in = getelementptr inbounds [{SLOT} x i8], ptr addrspace(1) %operands, i32 %thread
               %out = getelementptr inbounds [{SLOT} x i8], ptr addrspace(1) %results, i32 %thread
               {} ret void }}
               !0 = !{{float 2.5}}"#,
            self.text
        );
        let bytes: Vec<u8> = self.slots.iter().flat_map(|slot| slot.to_le_bytes()).collect();
        let mut buffers = [Buffer::new("operands", bytes.clone()), Buffer::new("results", bytes)];
        self.setting.setup.run(&source, &launch(groups, size, 2, &[]), &mut buffers, STARVED_VGPRS)?;
        Ok(unpack(&buffers[1], u128::from_le_bytes))
    }
}

pub fn check(setting: Setting, cases: &[Case], seed: u64) -> Result<(), String> {
    let mut kernel = Kernel { setting, text: String::new(), slots: Vec::new(), random: Rng::with_seed(seed) };
    let placed: Vec<_> = cases.iter().map(|case| kernel.add(case)).collect();
    let results = kernel.run()?;
    for (case, (start, columns)) in cases.iter().zip(placed) {
        for index in 0..columns[0].len() {
            let operands: Vec<u128> = columns.iter().map(|column| column[index]).collect();
            let (ty, got) = (case.result, results[start + index] & case.result.mask());
            let Some(expected) = (case.expected)(&operands).map(|bits| bits & ty.mask()) else { continue };
            let may_flush = setting.flushes_floats && ty == Ty::Float && ty.number(expected).abs() <= 2f64.powi(-126);
            if !(ty.agree(got, expected, case.tolerance) || may_flush && got == expected & 1 << 31) {
                return Err(format!("`{}` of {operands:x?} gives {ty} {got:x}, not {expected:x}", case.text));
            }
        }
    }
    Ok(())
}
