//! Where instructions came from in the user's own source: what `!dbg` says, and what inlining adds to it.
//!
//! An instruction carries only its [`Position`], so passes pay nothing for debug information. A [`Locator`](crate::Locator) turns
//! positions into files, lines and inlined frames, and parses only the metadata that those need.

use cranelift_entity::entity_impl;

use crate::{Position, SymbolId};

/// A place in the user's source. A line or a column of 0 is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub frame: FrameId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SubprogramId(u32);
entity_impl!(SubprogramId, "subprogram");

/// A caller's frame has a smaller id than those inlined into it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId(u32);
entity_impl!(FrameId, "frame");

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct File {
    /// Absolute, or relative to `directory`.
    pub name: Box<str>,
    pub directory: Box<str>,
}

/// A function of the user's source.
#[derive(Clone, Debug)]
pub struct Subprogram {
    pub name: Box<str>,
    /// The mangled name, or nothing.
    pub linkage_name: Box<str>,
    pub file: FileId,
    pub line: u32,
}

/// A function as it was compiled, or one inlined copy of it.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub subprogram: SubprogramId,
    /// The call that an inlined copy replaced.
    pub call: Option<Location>,
}

/// The module's first compile unit.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub file: File,
    pub producer: Box<str>,
    /// DWARF's number for it.
    pub language: u16,
    /// It also describes variables and types, which planish leaves out.
    pub has_variables: bool,
}

/// A metadata node, as its reader numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u64);

/// A `DILocation`.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
}

/// What a line table needs of a metadata node.
pub enum Node {
    Point(Point),
    File(File),
    Subprogram { name: Box<str>, linkage_name: Box<str>, file: Option<NodeId>, line: u32 },
    Block { parent: NodeId, file: Option<NodeId> },
}

/// A reader's debug metadata. What is malformed reads as missing, as it does in LLVM.
pub trait Metadata {
    /// `None` if the module asks for no debug information.
    fn unit(&mut self) -> Option<Unit>;

    /// The `!dbg` of the instruction at a position, in a body that has been read.
    fn point(&mut self, position: Position) -> Option<Point>;

    /// The `!dbg` of a function.
    fn subprogram(&mut self, function: SymbolId) -> Option<NodeId>;

    fn node(&mut self, id: NodeId) -> Option<Node>;
}

/// An instruction that planish inlined.
#[derive(Clone, Copy)]
pub struct Inlined {
    /// In the callee's own body.
    pub original: Position,
    pub call: Position,
}

/// What the positions past [`Position::LIMIT`] stand for. Any thread may add to it, so they never reach the output.
#[derive(Default)]
pub struct InlinedPositions(boxcar::Vec<Inlined>);

impl InlinedPositions {
    pub fn push(&self, inlined: Inlined) -> Position {
        let number = u32::try_from(self.0.push(inlined)).ok().and_then(|index| index.checked_add(Position::LIMIT));
        number.map_or(inlined.call, Position)
    }

    pub fn get(&self, position: Position) -> Option<Inlined> {
        self.0.get(position.0.checked_sub(Position::LIMIT)? as usize).copied()
    }

    /// The place in the input that a diagnostic should show.
    pub fn original(&self, position: Position) -> Position {
        std::iter::successors(Some(position), |&at| Some(self.get(at)?.original)).last().unwrap_or(position)
    }
}
