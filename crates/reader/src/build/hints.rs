//! The metadata that only the optimiser reads: loop hints, TBAA and alias scopes. What is malformed says nothing.

use planish_ir::{AliasTag, Block, Digest, Function, Op, Unroll, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Builder;
use super::attachment::{Item, Items};

/// More operands than any of these nodes has, and more levels than a type.
const MOST: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Loop,
    Type,
    Scopes,
    ExcludedScopes,
}

/// Gives the first operands of a node.
pub type Nodes<'n, 'a> = &'n mut dyn FnMut(u32, usize) -> Option<Items<'a>>;

/// What one hint says.
#[derive(Clone)]
pub enum Reading {
    Unroll(Unroll),
    /// The name of the root, and [`AliasTag::types`].
    Type(SmallVec<[u8; 24]>, [u8; 2]),
    Scopes(Hint, SmallVec<[u32; 4]>),
}

/// The hints of the function at hand.
#[derive(Default)]
pub struct Hints {
    /// The access tags that are the same for every function, by node.
    types: FxHashMap<u32, Option<Reading>>,
    loops: Vec<(Block, Unroll)>,
    scopes: SmallVec<[u32; 8]>,
    /// Some scopes start anew on each pass through a block, so they say nothing across iterations.
    pub has_local_scopes: bool,
}

impl Hint {
    pub fn named(name: &[u8]) -> Option<Hint> {
        Some(match name {
            b"llvm.loop" => Hint::Loop,
            b"tbaa" => Hint::Type,
            b"alias.scope" => Hint::Scopes,
            b"noalias" => Hint::ExcludedScopes,
            _ => return None,
        })
    }

    #[inline]
    fn applies(self, op: Op, keeps_alias_tags: bool) -> bool {
        if self == Hint::Loop { op.is_terminator() } else { keeps_alias_tags && matches!(op, Op::Load | Op::Store) }
    }

    pub fn read(self, node: u32, nodes: Nodes) -> Option<Reading> {
        let items = nodes(node, MOST).filter(|items| items.len() < MOST)?;
        let mut children = items.iter().map(Item::node);
        match self {
            Hint::Loop => children.skip(1).filter_map(|it| unroll(&nodes(it?, 2)?)).last().map(Reading::Unroll),
            Hint::Type => access_type(children.nth(1)??, nodes),
            _ => Some(Reading::Scopes(self, children.collect::<Option<_>>()?)),
        }
    }
}

fn unroll(property: &[Item]) -> Option<Unroll> {
    Some(match *property {
        [Item::Text(b"llvm.loop.unroll.disable")] => Unroll::Disable,
        [Item::Text(b"llvm.loop.unroll.enable")] => Unroll::Enable,
        [Item::Text(b"llvm.loop.unroll.full")] => Unroll::Full,
        [Item::Text(b"llvm.loop.unroll.count"), Item::Number(count)] => {
            Unroll::Count(count.min(u16::MAX.into()) as u16)
        }
        _ => return None,
    })
}

/// A scalar type is a name, its parent and an offset, and a root is only a name.
fn access_type(mut node: u32, nodes: Nodes) -> Option<Reading> {
    let mut below = [0; 2];
    for _ in 0..MOST {
        match nodes(node, 4)?[..] {
            [Item::Text(root)] => return Some(Reading::Type(root.into(), below)),
            [Item::Text(name), Item::Node(parent)] | [Item::Text(name), Item::Node(parent), Item::Number(_)] => {
                (node, below) = (parent, [Digest::of(name).byte().max(1), below[0]]);
            }
            _ => break,
        }
    }
    None
}

impl Hints {
    pub fn clear(&mut self) {
        self.loops.clear();
        self.scopes.clear();
        self.has_local_scopes = false;
    }

    fn apply(&mut self, func: &mut Function, block: Block, inst: Value, reading: &Reading) {
        let mut tag = match reading {
            &Reading::Unroll(unroll) => return self.loops.push((block, unroll)),
            _ => func[inst].alias_tag(),
        };
        match reading {
            Reading::Type(root, types) if func.type_root.get_or_insert_with(|| root.clone()) == root => {
                tag.types = *types
            }
            Reading::Scopes(Hint::Scopes, scopes) => {
                tag.scopes = scopes.iter().try_fold(0, |all, &it| Some(all | self.bit(it)?)).unwrap_or(0)
            }
            Reading::Scopes(_, scopes) => {
                tag.excluded = scopes.iter().fold(0, |all, &it| all | self.bit(it).unwrap_or(0))
            }
            _ => {}
        }
        func[inst] = func[inst].with_alias_tag(tag);
    }

    fn bit(&mut self, scope: u32) -> Option<u8> {
        if !self.scopes.contains(&scope) && self.scopes.len() < u8::BITS as usize {
            self.scopes.push(scope);
        }
        self.scopes.iter().position(|&known| known == scope).map(|index| 1 << index)
    }

    /// Once the blocks have their edges. A loop's hint stands on its latch, whose edge back leads to an earlier block.
    pub fn finish(&self, func: &mut Function) {
        for &(latch, unroll) in &self.loops {
            if let Some(header) = func.blocks[latch].succs.iter().map(|edge| edge.block).filter(|&it| it <= latch).max()
            {
                func.blocks[header].unroll = unroll;
            }
        }
        if self.has_local_scopes && !self.scopes.is_empty() {
            for inst in func.insts().filter(|&inst| matches!(func[inst].op, Op::Load | Op::Store)).collect::<Vec<_>>() {
                func[inst] = func[inst].with_alias_tag(AliasTag { scopes: 0, ..func[inst].alias_tag() });
            }
        }
    }
}

impl Builder<'_> {
    #[inline]
    pub fn wants_hint(&self, inst: Value, hint: Hint) -> bool {
        hint.applies(self.func[inst].op, self.module.keeps_alias_tags)
    }

    /// Applies what an access tag was found to say, if it was read before.
    pub fn recall_type(&mut self, inst: Value, node: u32) -> bool {
        let Some(known) = self.buffers.hints.types.get(&node).cloned() else { return false };
        known.inspect(|reading| self.buffers.hints.apply(self.func, self.block, inst, reading));
        true
    }

    /// `shared` is the node of an access tag that other functions may name too.
    pub fn apply_hint(&mut self, block: Block, inst: Value, reading: Option<Reading>, shared: Option<u32>) {
        reading.as_ref().inspect(|reading| self.buffers.hints.apply(self.func, block, inst, reading));
        self.buffers.hints.types.extend(shared.map(|node| (node, reading)));
    }
}
