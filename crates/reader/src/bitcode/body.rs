//! A function's block: its constants, its instructions, and what is attached to them.

use cranelift_entity::EntityRef;
use planish_ir::{Convention, Error, Op, Prototype, Result, Symbol, SymbolId, Type, Value};

use super::debug::{Attached, RawPoint};
use super::metadata::{DEBUG_KIND, Meaning, verbatim};
use super::outline::block;
use super::stream::{BITS_PER_POSITION, Entry, Extent, Record, damaged, string};
use super::{Decoder, Definition, Fields};
use crate::build::Label;
use crate::build::attributes::check_bundle;
use crate::build::hints::Hint;
use crate::build::module::check_attachment;
use crate::build::properties::Properties;

const DECLARE_BLOCKS: u64 = 1;
const LOCATION_AGAIN: u64 = 33;
const LOCATION: u64 = 35;
const OPERAND_BUNDLE: u64 = 55;
/// The users of block addresses, and debug records.
const IGNORED: std::ops::RangeInclusive<u64> = 60..=66;

impl<'a> Decoder<'a, '_> {
    pub fn body(&mut self, symbol: SymbolId, definition: &Definition) -> Result<()> {
        let (module, tables) = (self.build.module, self.tables);
        let (Some(extent), Some(prototype)) = (definition.body, module.prototype(symbol)) else {
            return Err(Error::internal(module.symbols[symbol].position, "this symbol has no body to read"));
        };
        let room = (extent.end - extent.start) / BITS_PER_POSITION;
        self.reset_values(room + prototype.params.len());
        self.scratch.constants.clear();
        self.scratch.insts.clear();
        self.scratch.points.clear();
        self.build.position = module.symbols[symbol].position;
        self.build.start_function(prototype);
        let list = self.list(definition.attributes)?;
        for (index, param) in prototype.params.iter().enumerate() {
            let value = self.build.param(param.ty);
            self.build.bound(value, list.param(index).bound);
            self.define(value)?;
        }
        self.first_constant = self.scratch.values.next as usize;

        let (mut entries, mut record) = (tables.stream.open(extent), std::mem::take(&mut self.scratch.record));
        let (mut is_in_block, mut subprogram) = (false, 0);
        loop {
            match entries.next(&mut record)? {
                Entry::Record => match record.code {
                    DECLARE_BLOCKS => self.declare_blocks(record.get(0).min(room as u64), definition)?,
                    LOCATION | LOCATION_AGAIN => self.location(&record),
                    OPERAND_BUNDLE => {
                        let tag = tables.bundle_tags.get(record.get(0) as usize);
                        check_bundle(tag.map_or(&[], Vec::as_slice), record.position())?;
                    }
                    code if IGNORED.contains(&code) => {}
                    _ => is_in_block = self.statement(&record, is_in_block)?,
                },
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => self.constants(inner, &mut record)?,
                    block::METADATA => self.metadata = (Some(inner), None),
                    block::NAMES if prototype.convention == Convention::KERNEL => self.names(inner, prototype)?,
                    block::ATTACHMENTS => {
                        subprogram = self.attachments(inner, &module.symbols[symbol], prototype, &mut record)?
                    }
                    _ => {}
                },
                Entry::End if is_in_block => return damaged("a block has no terminator"),
                Entry::End => break,
            }
        }
        self.scratch.record = record;
        let points = &self.scratch.points[..];
        definition.attached.get_or_init(|| Attached { metadata: self.metadata.0, subprogram, points: points.into() });
        self.build.finish(symbol)?;
        self.check_assembly()
    }

    /// Bitcode numbers inline assembly among the values, but it can only be called.
    fn check_assembly(&self) -> Result<()> {
        let func = &*self.build.func;
        let takes_assembly = |inst: Value| {
            let has_callee = matches!(func[inst].op, Op::Call | Op::Invoke | Op::CallBranch);
            func.args(inst).iter().skip(has_callee.into()).any(|&arg| func[arg].op == Op::InlineAsm)
        };
        let is_misused = !func.asms.is_empty() && (0..func.value_count()).map(Value::new).any(takes_assembly);
        if is_misused { damaged("inline assembly is used as a value") } else { Ok(()) }
    }

    fn declare_blocks(&mut self, count: u64, definition: &Definition) -> Result<()> {
        if std::mem::replace(&mut self.blocks, count) != 0 {
            return damaged("a function counts its blocks twice");
        }
        (0..count).for_each(|_| _ = self.build.label(self.build.position));
        let mut taken: Vec<_> = definition.taken.iter().map(|(&block, &index)| (index, block)).collect();
        taken.sort_unstable();
        taken.into_iter().try_for_each(|(_, block)| self.label(block).map(|label| _ = self.build.take_address(label)))
    }

    #[inline]
    pub fn label(&self, number: u64) -> Result<Label> {
        if number < self.blocks { Ok(Label::new(number as usize)) } else { damaged("a block is never defined") }
    }

    fn constants(&mut self, extent: Extent, record: &mut Record<'a>) -> Result<()> {
        let (tables, scratch) = (self.tables, &mut *self.scratch);
        if !scratch.insts.is_empty() {
            return damaged("a function has constants after its instructions");
        }
        scratch.constants.read(&tables.stream, extent, &tables.types, record)?;
        scratch.values.next = (self.first_constant + scratch.constants.len()) as u32;
        Ok(())
    }

    /// Reads an instruction, and says whether its block goes on.
    #[inline]
    fn statement(&mut self, record: &Record, is_in_block: bool) -> Result<bool> {
        self.build.position = record.position();
        if !is_in_block {
            self.build.start_block(self.label(self.build.func.blocks.len() as u64)?)?;
        }
        let value = self.instruction(record.code, &mut Fields(&record.fields))?;
        let node = &self.build.func[value];
        let (ty, ends_block) = (node.ty, node.op.is_terminator());
        let own = self.build.is_current(value).then_some(value);
        self.scratch.insts.push((self.build.block, own));
        if ty != Type::VOID {
            self.define(value)?;
        }
        let goes_on = !ends_block || own.is_none();
        if !goes_on {
            self.build.end_block();
        }
        Ok(goes_on)
    }

    /// The source location of the instruction before it.
    #[inline]
    fn location(&mut self, record: &Record) {
        let fields = match record.fields.first_chunk() {
            Some(fields) => Some(fields.map(|field: u64| field as u32)),
            None => self.scratch.points.last().map(|last| last.fields),
        };
        self.scratch.points.extend(fields.map(|fields| RawPoint { position: self.build.position, fields }));
    }

    /// Gives the parameters their names.
    fn names(&self, extent: Extent, prototype: &Prototype) -> Result<()> {
        const VALUE_NAME: u64 = 1;
        let first = self.first_constant - prototype.params.len();
        self.tables.stream.each(extent, |record| {
            if let (VALUE_NAME, [id, name @ ..]) = (record.code, &record.fields[..])
                && let Some(param) = prototype.params.get((*id as usize).wrapping_sub(first))
            {
                param.name.get_or_init(|| string(name).into());
            }
            Ok(())
        })
    }

    /// Gives the function's own `!dbg`, as a reference.
    fn attachments(
        &mut self,
        extent: Extent,
        symbol: &Symbol,
        prototype: &Prototype,
        record: &mut Record<'a>,
    ) -> Result<u32> {
        let (tables, mut properties, mut subprogram) = (self.tables, Properties::default(), 0);
        let (mut block, is_kernel) = (tables.stream.open(extent), prototype.convention == Convention::KERNEL);
        while block.next_record(record)? {
            // An instruction's record starts with its number, and the function's has none.
            let (number, pairs) = record.fields.as_rchunks();
            let inst = number.first().and_then(|&number| self.scratch.insts.get(number as usize).copied());
            for &[kind, node] in pairs {
                match (tables.kinds.meaning(kind), inst) {
                    _ if kind == DEBUG_KIND && number.is_empty() => subprogram = node.wrapping_add(1) as u32,
                    (Some(&Meaning::OfInstruction(attachment)), Some((block, Some(inst))))
                        if let Some(limit) = self.build.operands_needed(inst, attachment) =>
                    {
                        let (view, record) = self.view(if limit == 0 { 0 } else { node })?;
                        let items = view.items(node, limit, record);
                        self.build.attach(block, inst, attachment, &items);
                    }
                    (Some(&Meaning::Hint(hint)), Some((block, Some(inst)))) if self.build.wants_hint(inst, hint) => {
                        let shared = (hint == Hint::Type && node < tables.metadata.len()).then_some(node as u32);
                        if !shared.is_some_and(|node| self.build.recall_type(inst, node)) {
                            let (view, record) = self.view(node)?;
                            let reading =
                                hint.read(node as u32, &mut |it, limit| Some(view.items(it.into(), limit, record)));
                            self.build.apply_hint(block, inst, reading, shared);
                        }
                    }
                    (Some(&Meaning::OfSymbol(property)), _) if number.is_empty() && property.applies(is_kernel) => {
                        let (view, inner) = self.view(node)?;
                        properties.set(property, &view.items(node, usize::MAX, inner), verbatim, record.position())?;
                    }
                    (Some(Meaning::Warnings(name)), _) => check_attachment(self.build.module, name, record.position())?,
                    _ => {}
                }
            }
        }
        properties.give_to(symbol, prototype);
        Ok(subprogram)
    }
}
