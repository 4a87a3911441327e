//! The debug metadata that a line table needs.

use planish_ir::debug::{File, Metadata, Node, NodeId, Point, Unit};
use planish_ir::{Position, SymbolId};
use rustc_hash::FxHashMap;

use super::BitcodeBodies;
use super::metadata::{Table, View};
use super::stream::{Extent, Record};

const LOCATION: u64 = 7;
const FILE: u64 = 16;
const COMPILE_UNIT: u64 = 20;
const SUBPROGRAM: u64 = 21;
const LEXICAL_BLOCK: u64 = 22;
const LEXICAL_BLOCK_FILE: u64 = 23;

/// What a body says of its source. A reference to a node is its number plus one, or 0 for none.
#[derive(Clone)]
pub struct Attached {
    pub metadata: Option<Extent>,
    pub subprogram: u32,
    pub points: Box<[RawPoint]>,
}

#[derive(Clone, Copy)]
pub struct RawPoint {
    pub position: Position,
    /// The line, the column, the scope and the call that it was inlined at.
    pub fields: [u32; 4],
}

/// A function's own nodes have its symbol, plus one, in the high half of their [`NodeId`].
pub struct BitcodeMetadata<'a, 'b> {
    bodies: &'b BitcodeBodies<'a>,
    locals: FxHashMap<u32, Table<'a>>,
    record: Record<'a>,
    /// The function that was asked about last.
    last: (u32, &'b [RawPoint]),
}

impl<'a, 'b> BitcodeMetadata<'a, 'b> {
    pub fn new(bodies: &'b BitcodeBodies<'a>) -> Self {
        BitcodeMetadata { bodies, locals: FxHashMap::default(), record: Record::default(), last: (0, &[]) }
    }

    fn attached(&self, owner: u32) -> Option<&'b Attached> {
        self.bodies.definitions[SymbolId::from_u32(owner.checked_sub(1)?)].attached.get()
    }

    fn reference(&self, owner: u32, field: u64) -> Option<NodeId> {
        let id = u64::from(u32::try_from(field).ok()?.checked_sub(1)?);
        Some(NodeId(if id < self.bodies.tables.metadata.len() { id } else { u64::from(owner) << 32 | id }))
    }

    /// Decodes a node into `record`, and gives its code.
    fn load(&mut self, NodeId(id): NodeId) -> Option<u64> {
        let (owner, tables) = ((id >> 32) as u32, &self.bodies.tables);
        let extent = self.attached(owner).and_then(|attached| attached.metadata);
        let local = self.locals.entry(owner).or_insert_with(|| Table::read(&tables.stream, extent).unwrap_or_default());
        View { tables, local: Some(local) }.node(id & 0xffff_ffff, &mut self.record)
    }

    /// The string that a field of the record names.
    fn text(&self, owner: u32, field: usize) -> Box<str> {
        let view = View { tables: &self.bodies.tables, local: self.locals.get(&owner) };
        let text = self.record.get(field).checked_sub(1).and_then(|id| view.string(id));
        String::from_utf8_lossy(text.unwrap_or_default()).into()
    }
}

impl Metadata for BitcodeMetadata<'_, '_> {
    fn unit(&mut self) -> Option<Unit> {
        const FULL_DEBUG: u64 = 1;
        let &first = self.bodies.tables.metadata.list(b"llvm.dbg.cu").first()?;
        self.load(NodeId(first & 0xffff_ffff)).filter(|&code| code == COMPILE_UNIT)?;
        let (language, producer, emission) = (self.record.get(1) as u16, self.text(0, 3), self.record.get(8));
        let Node::File(file) = self.node(self.reference(0, self.record.get(2))?)? else { return None };
        (emission != 0).then_some(Unit { file, producer, language, has_variables: emission == FULL_DEBUG })
    }

    fn point(&mut self, position: Position) -> Option<Point> {
        let find = |points: &[RawPoint]| points.binary_search_by_key(&position.0, |point| point.position.0).ok();
        let index = find(self.last.1).or_else(|| {
            let owner = self.bodies.function_at(position)?.as_u32() + 1;
            self.last = (owner, &self.attached(owner)?.points);
            find(self.last.1)
        })?;
        let (owner, [line, column, scope, call]) = (self.last.0, self.last.1[index].fields);
        let (scope, inlined_at) = (self.reference(owner, scope.into())?, self.reference(owner, call.into()));
        Some(Point { line, column, scope, inlined_at })
    }

    fn subprogram(&mut self, function: SymbolId) -> Option<NodeId> {
        let owner = function.as_u32() + 1;
        self.reference(owner, self.attached(owner)?.subprogram.into())
    }

    fn node(&mut self, id: NodeId) -> Option<Node> {
        let (code, owner) = (self.load(id)?, (id.0 >> 32) as u32);
        let (number, text) = (|field| self.record.get(field) as u32, |field| self.text(owner, field));
        let node = |field| self.reference(owner, self.record.get(field));
        Some(match code {
            LOCATION => {
                // This reference alone cannot be missing, and so is not one more than the number.
                let scope = self.reference(owner, self.record.get(3).wrapping_add(1))?;
                Node::Point(Point { line: number(1), column: number(2), scope, inlined_at: node(4) })
            }
            FILE => Node::File(File { name: text(1), directory: text(2) }),
            SUBPROGRAM => Node::Subprogram { name: text(2), linkage_name: text(3), file: node(4), line: number(5) },
            LEXICAL_BLOCK | LEXICAL_BLOCK_FILE => Node::Block { parent: node(1)?, file: node(2) },
            _ => return None,
        })
    }
}
