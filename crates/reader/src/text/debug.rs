//! The debug metadata that a line table needs, parsed one node at a time.

use gimli::DwLang;
use planish_ir::debug::{File, Metadata, Node, NodeId, Point, Unit};
use planish_ir::{Position, SymbolId};
use rustc_hash::FxHashMap;

use super::TextBodies;
use super::cursor::Cursor;

/// An instruction, and the number of its `!dbg`. One that is written in place is its position plus the limit.
pub type Attached = (Position, u32);

pub struct TextMetadata<'a, 'b> {
    bodies: &'b TextBodies<'a>,
    /// Those of the function that was asked about last.
    attached: &'b [Attached],
    /// Many instructions share a node.
    points: FxHashMap<u32, Option<Point>>,
}

/// The fields of all the kinds of node that are read.
#[derive(Default)]
struct Fields<'a> {
    kind: &'a [u8],
    line: u32,
    column: u32,
    scope: Option<NodeId>,
    inlined_at: Option<NodeId>,
    file: Option<NodeId>,
    name: Box<str>,
    /// A subprogram's mangled name, a file's directory or a unit's producer.
    detail: Box<str>,
    language: &'a [u8],
    emission: &'a [u8],
}

/// What the reference to a node that stands here is kept as.
#[inline]
pub fn reference(text: &Cursor) -> u32 {
    match text.peek_digits(1) {
        Some((number, _)) => number.min(u64::from(Position::LIMIT - 1)) as u32,
        None => text.position().0 + Position::LIMIT,
    }
}

impl<'a, 'b> TextMetadata<'a, 'b> {
    pub fn new(bodies: &'b TextBodies<'a>) -> Self {
        TextMetadata { bodies, attached: &[], points: FxHashMap::default() }
    }

    fn fields(&self, NodeId(id): NodeId) -> Option<Fields<'a>> {
        let place = (id as u32).checked_sub(Position::LIMIT).map(Position);
        let mut text = self.bodies.text.at(place.or_else(|| self.bodies.index.metadata(id as u32))?);
        text.eat(b'!').then_some(())?;
        let mut fields = Fields { kind: text.word(), ..Fields::default() };
        text.eat(b'(').then_some(())?;
        while !text.eat(b')') {
            let name = text.word();
            text.eat(b':').then_some(())?;
            let node = (text.peek() == b'!').then(|| NodeId(reference(&text).into()));
            match name {
                b"line" => fields.line = text.number().ok()?,
                b"column" => fields.column = text.number().ok()?,
                b"scope" => fields.scope = node,
                b"inlinedAt" => fields.inlined_at = node,
                b"file" => fields.file = node,
                b"name" | b"filename" => fields.name = text.string().ok()?,
                b"linkageName" | b"directory" | b"producer" => fields.detail = text.string().ok()?,
                b"language" => fields.language = text.word(),
                b"emissionKind" => fields.emission = text.word(),
                _ => {}
            }
            while !text.eat(b',') && text.peek() != b')' {
                text.skip().ok()?;
            }
        }
        Some(fields)
    }
}

impl Metadata for TextMetadata<'_, '_> {
    fn unit(&mut self) -> Option<Unit> {
        let mut text = self.bodies.text.at(self.bodies.index.compile_units?);
        (text.eat(b'!') && text.eat(b'{')).then_some(())?;
        let fields = self.fields(NodeId(reference(&text).into()))?;
        let Node::File(file) = self.node(fields.file?)? else { return None };
        let is_it = |&number: &u16| DwLang(number).static_string().map(str::as_bytes) == Some(fields.language);
        let language = (0..=u16::MAX).find(is_it).unwrap_or(0);
        let unit = Unit { file, producer: fields.detail, language, has_variables: fields.emission == b"FullDebug" };
        (!matches!(fields.emission, b"" | b"NoDebug")).then_some(unit)
    }

    fn point(&mut self, position: Position) -> Option<Point> {
        let find = |attached: &[Attached]| attached.binary_search_by_key(&position.0, |entry| entry.0.0).ok();
        let index = find(self.attached).or_else(|| {
            let following = self.bodies.index.symbols.partition_point(|span| span.start.0 <= position.0);
            let function = SymbolId::from_u32(following.checked_sub(1)? as u32);
            self.attached = self.bodies.definitions.bodies[function].attached.get()?;
            find(self.attached)
        })?;
        let node = self.attached[index].1;
        self.points.get(&node).copied().unwrap_or_else(|| {
            let point = if let Some(Node::Point(point)) = self.node(NodeId(node.into())) { Some(point) } else { None };
            *self.points.entry(node).or_insert(point)
        })
    }

    fn subprogram(&mut self, function: SymbolId) -> Option<NodeId> {
        self.bodies.definitions.bodies[function].subprogram.map(|node| NodeId(node.into()))
    }

    fn node(&mut self, id: NodeId) -> Option<Node> {
        let Fields { kind, line, column, scope, inlined_at, file, name, detail, .. } = self.fields(id)?;
        Some(match kind {
            b"DILocation" => Node::Point(Point { line, column, scope: scope?, inlined_at }),
            b"DIFile" => Node::File(File { name, directory: detail }),
            b"DISubprogram" => Node::Subprogram { name, linkage_name: detail, file, line },
            b"DILexicalBlock" | b"DILexicalBlockFile" => Node::Block { parent: scope?, file },
            _ => return None,
        })
    }
}
