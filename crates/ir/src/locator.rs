//! Resolves positions, and numbers files, subprograms and frames in the order in which they are first met.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::debug::{File, FileId, Frame, FrameId, Inlined, Location, Metadata, Node, NodeId, Point};
use crate::debug::{Subprogram, SubprogramId, Unit};
use crate::{Bodies, Module, Position, SymbolId};

/// Scopes and frames nested more deeply than this, as a cycle is, have no location.
const DEEPEST: u32 = 256;

/// Index it with the ids that it gives.
pub struct Locator<'a> {
    pub unit: Unit,
    module: &'a Module,
    metadata: Box<dyn Metadata + 'a>,
    pub(super) files: PrimaryMap<FileId, File>,
    pub(super) subprograms: PrimaryMap<SubprogramId, Subprogram>,
    pub(super) frames: PrimaryMap<FrameId, Frame>,
    file_nodes: FxHashMap<NodeId, FileId>,
    file_ids: FxHashMap<File, FileId>,
    scopes: FxHashMap<NodeId, Option<(FileId, SubprogramId)>>,
    /// By subprogram, the call that the front end inlined, and the one that planish did.
    frame_ids: FxHashMap<(SubprogramId, Option<NodeId>, u32), Option<FrameId>>,
    /// Neighbouring machine instructions mostly share a position.
    last: (Position, Option<Location>),
}

impl<'a> Locator<'a> {
    /// `None` if the module has no debug information. The unit's file is the first.
    pub fn new(module: &'a Module, bodies: &'a dyn Bodies) -> Option<Self> {
        let mut metadata = module.has_debug_info.then(|| bodies.metadata())??;
        let unit = metadata.unit()?;
        let mut files = PrimaryMap::new();
        let file_ids = [(unit.file.clone(), files.push(unit.file.clone()))].into_iter().collect();
        Some(Locator {
            unit,
            module,
            metadata,
            files,
            subprograms: PrimaryMap::new(),
            frames: PrimaryMap::new(),
            file_nodes: FxHashMap::default(),
            file_ids,
            scopes: FxHashMap::default(),
            frame_ids: FxHashMap::default(),
            last: (Position::NONE, None),
        })
    }

    /// Where an instruction came from. Its function's body must have been read.
    pub fn locate(&mut self, position: Position) -> Option<Location> {
        if self.last.0 != position {
            self.last = (position, self.position(position, 0));
        }
        self.last.1
    }

    /// Where a function starts, in its outermost frame.
    pub fn function(&mut self, symbol: SymbolId) -> Option<Location> {
        let scope = self.metadata.subprogram(symbol)?;
        let start = self.point(Point { line: 0, column: 0, scope, inlined_at: None }, Position::NONE, 0)?;
        Some(Location { line: self[self[start.frame].subprogram].line, ..start })
    }

    /// A location, and then each call that it was inlined through, outwards.
    pub fn stack(&self, location: Location) -> impl Iterator<Item = Location> {
        std::iter::successors(Some(location), |location| self[location.frame].call)
    }

    /// The files met so far.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (FileId, &File)> {
        self.files.iter()
    }

    fn position(&mut self, position: Position, depth: u32) -> Option<Location> {
        if position == Position::NONE || depth > DEEPEST {
            return None;
        }
        let not_inlined = Inlined { original: position, call: Position::NONE };
        let Inlined { original, call } = self.module.inlined.get(position).unwrap_or(not_inlined);
        match self.metadata.point(original) {
            Some(point) => self.point(point, call, depth),
            None => self.position(call, depth + 1),
        }
    }

    /// `outer` is the call at which planish inlined the function that holds the point.
    fn point(&mut self, point: Point, outer: Position, depth: u32) -> Option<Location> {
        let (file, subprogram) = self.scope(point.scope, 0).filter(|_| depth <= DEEPEST)?;
        let key = (subprogram, point.inlined_at, outer.0);
        let frame = self.frame_ids.get(&key).copied().unwrap_or_else(|| {
            let call = self.call(point.inlined_at, outer, depth + 1);
            let frame = call.map(|call| self.frames.push(Frame { subprogram, call }));
            *self.frame_ids.entry(key).or_insert(frame)
        })?;
        Some(Location { file, line: point.line, column: point.column, frame })
    }

    /// The outer `None` says that there is a call, but that its place is unknown.
    fn call(&mut self, inlined_at: Option<NodeId>, outer: Position, depth: u32) -> Option<Option<Location>> {
        match inlined_at.map(|node| self.metadata.node(node)) {
            Some(Some(Node::Point(call))) => self.point(call, outer, depth).map(Some),
            Some(_) => None,
            None if outer == Position::NONE => Some(None),
            None => self.position(outer, depth).map(Some),
        }
    }

    fn scope(&mut self, id: NodeId, depth: u32) -> Option<(FileId, SubprogramId)> {
        if let Some(&known) = self.scopes.get(&id) {
            return known;
        }
        let scope = match self.metadata.node(id) {
            Some(Node::Subprogram { name, linkage_name, file, line }) => {
                let file = self.file(file).unwrap_or(FileId::from_u32(0));
                Some((file, self.subprograms.push(Subprogram { name, linkage_name, file, line })))
            }
            Some(Node::Block { parent, file }) if depth < DEEPEST => {
                self.scope(parent, depth + 1).map(|(outer, subprogram)| (self.file(file).unwrap_or(outer), subprogram))
            }
            _ => None,
        };
        *self.scopes.entry(id).or_insert(scope)
    }

    fn file(&mut self, node: Option<NodeId>) -> Option<FileId> {
        if let Some(&known) = self.file_nodes.get(&node?) {
            return Some(known);
        }
        let Node::File(file) = self.metadata.node(node?)? else { return None };
        let id = *self.file_ids.entry(file).or_insert_with_key(|file| self.files.push(file.clone()));
        Some(*self.file_nodes.entry(node?).or_insert(id))
    }
}

macro_rules! index_locator {
    ($($id:ident $item:ident $table:ident),*) => {$(
        impl Index<$id> for Locator<'_> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }
    )*};
}
index_locator!(FileId File files, SubprogramId Subprogram subprograms, FrameId Frame frames);
