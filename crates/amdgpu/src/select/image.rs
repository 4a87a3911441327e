//! Loads, stores, atomics, samples and gathers of images.

use planish_amdgpu_isa::{self as isa, Family, Opcode};
use planish_ir::{Image, Intrinsic, Node, Result, Value};
use planish_machine::{Memory, Operand, OperandFlags};

use super::Selector;
use super::packing::Byte;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, Qualifier, SGPR, VGPR, space};

/// The dimensions that gfx9 must be told have layers.
const LAYERED: [u8; 4] = [3, 4, 5, 7];

/// The places of the arguments that must be uniform: the descriptor, and the sampler.
pub fn scalar_args(image: Image) -> std::ops::Range<usize> {
    let counts = image.arguments();
    let descriptor = counts.data + counts.channels + counts.extras + counts.derivatives + counts.coordinates;
    descriptor..descriptor + 1 + usize::from(image.has_sampler())
}

fn opcode_of(image: Image, has_narrow_derivatives: bool) -> Option<Opcode> {
    let operation = image.operation().replace('.', "_").replace("get", "get_");
    let words: Vec<_> =
        ["image", &operation].into_iter().chain(image.variations().map(|word| -> &str { word })).collect();
    Opcode::from_name(&(words.join("_") + if has_narrow_derivatives { "_g16" } else { "" }))
}

impl Selector<'_> {
    pub fn image(&mut self, value: Value, node: &Node) -> Result<Units> {
        let (image, args) = self.func.image(value).expect("the verifier has seen to that");
        self.try_image(value, node, image, args)
            .ok_or_else(|| self.unsupported(format_args!("this use of llvm.{image}")))
    }

    fn try_image(&mut self, value: Value, node: &Node, image: Image, args: &[Value]) -> Option<Units> {
        let (counts, mut rest) = (image.arguments(), args);
        let mut take = |count| rest.split_off(..count).expect("the call fits its signature");
        let (data, channels, extras) = (take(counts.data), take(counts.channels), take(counts.extras));
        let (derivatives, coordinates) = (take(counts.derivatives), take(counts.coordinates));
        let descriptors = take(scalar_args(image).len());
        let is_narrow =
            |s: &Self, group: &[Value]| group.first().is_some_and(|&first| s.byte_size(s.func[first].ty) == 2);
        let opcode = opcode_of(image, is_narrow(self, derivatives)).filter(|&opcode| self.gpu.supports(opcode))?;
        let is_atomic = image.intrinsic() == Intrinsic::AmdgcnImageUpdate;

        let members = self.members(data.first().map_or(node.ty, |&data| self.func[data].ty));
        let (ty, status) = (*members.first()?, self.immediate(rest[rest.len() - 2]));
        let has_status = status & 3 != 0;
        let fits =
            members[1..] == [planish_ir::Type::I32][..usize::from(has_status)] && (data.is_empty() || !has_status);
        let element = self.module.layout.bits(ty.element());
        let is_word =
            |&arg: &Value| matches!(self.byte_size(self.func[arg].ty), 2 | 4) && !self.func[arg].ty.is_vector();
        let has_words = [extras, derivatives, coordinates].concat().iter().all(is_word);
        (fits && has_words && (matches!(element, 16 | 32) || is_atomic && element == 64)).then_some(())?;
        let dmask = match channels {
            // A load must have a channel to have a status.
            [channels] => (self.immediate(*channels) as u8 & 15).max(has_status.into()),
            _ => (1 << (self.unit_count(ty) * data.len()).min(4)) - 1,
        };
        if dmask == 0 {
            return Some(Units::from_elem(Operand::undefined(VGPR), self.unit_count(ty)));
        }
        let is_gfx9 = self.gpu.family() == Family::Gfx9;
        let policy = u64::from(self.immediate(rest[rest.len() - 1])) & !u64::from(is_atomic);
        let is_in_texels =
            if image.has_sampler() { self.immediate(rest[0]) != 0 } else { self.gpu.modifiers(opcode).unorm() };
        let modifiers = self
            .cache_bits(policy, opcode)
            .with_dmask(dmask)
            .with_dim(image.dimension)
            .with_unorm(is_in_texels)
            .with_a16(is_narrow(self, coordinates))
            .with_d16(element == 16 && !is_atomic)
            // The assembler counts the word of status only with TFE.
            .with_tfe(has_status)
            .with_lwe(status & 2 != 0);
        let tuples = isa::Inst::new(opcode, &[]).with_modifiers(modifiers).address_tuples(self.gpu);
        let modifiers =
            if is_gfx9 { modifiers.with_dim(0).with_da(LAYERED.contains(&image.dimension)) } else { modifiers };
        let is_encodable = modifiers.with_dmask(0).to_bits() & !self.gpu.modifiers(opcode).to_bits() == 0;
        (is_encodable && (image.operation() != "gather4" || dmask.is_power_of_two())).then_some(())?;
        let words = isa::Inst::new(opcode, &[]).with_modifiers(modifiers).dwords(self.gpu, 0) as usize;

        let mut uses = Vec::new();
        if !data.is_empty() {
            let mut units: Units = data.iter().flat_map(|&data| self.units(data)).collect();
            units.resize(words, Operand::undefined(VGPR));
            uses.push(self.tuple_in(VGPR, &units));
        }
        for (&descriptor, size) in descriptors.iter().zip([8, 4]) {
            let units = Some(self.units(descriptor)).filter(|units| units.len() == size)?;
            uses.push(self.tuple_in(SGPR, &units));
        }
        let groups = extras.chunks(1).chain(derivatives.chunks((derivatives.len() / 2).max(1))).chain([coordinates]);
        let address: Units = groups.flat_map(|group| self.address_words(group)).collect();
        (address.len() as u32 == tuples.iter().sum::<u32>()).then_some(())?;
        let mut address = &address[..];
        for length in tuples {
            uses.push(self.tuple_in(VGPR, address.split_off(..length as usize)?));
        }

        let returns = opcode.defs() == 1 && (!is_atomic || self.uses(value) > 0);
        let mut result = self.fresh_units(VGPR, if returns { words } else { 0 });
        let mut def = result.clone();
        if has_status {
            // A load that fails writes only its status, and one that works may not write that.
            uses.push((0..words).map(|_| self.copy_unit(VGPR, Src::ZERO.low)).collect());
        }
        if returns && (is_atomic || has_status) {
            let old = if is_atomic { 0 } else { uses.len() - 1 };
            (def[0], uses[old][0]) = (def[0].with(OperandFlags::TIED), uses[old][0].with(OperandFlags::TIED));
        }
        let inst = self.emit_tuples(mir::Op::Machine(opcode), &[def][..opcode.defs()], &uses);
        inst.modifiers = modifiers;
        inst.memory =
            Memory { reads: space::GLOBAL, writes: if data.is_empty() { 0 } else { space::GLOBAL }, object: 0 };
        if image.intrinsic() == Intrinsic::AmdgcnImageReadInQuads && self.subtarget.is_pixel_shader() {
            self.qualify_last(opcode, Qualifier::InQuads);
            self.out.properties.has_whole_quad_mode = true;
        }
        let status = if has_status { result.pop() } else { None };
        result.resize(self.unit_count(ty), Operand::undefined(VGPR));
        result.extend(status);
        Some(result)
    }

    /// Values of 16 bits go two to a word.
    fn address_words(&mut self, group: &[Value]) -> Units {
        if self.byte_size(self.func[group[0]].ty) == 4 {
            return group.iter().map(|&arg| self.src(arg).low).collect();
        }
        let pair = |pair: &[Value]| {
            let bytes = std::array::from_fn(|index| match pair.get(index / 2) {
                Some(&half) => {
                    let (unit, byte) = self.byte_of(half, index as u32 % 2);
                    Byte::new(unit, byte)
                }
                None => Byte::Any,
            });
            self.pack(bytes)
        };
        group.chunks(2).map(pair).collect()
    }
}
