//! Writes instructions outside the rewriting walk, which then folds and lowers them.

use planish_ir::{Access, Block, Function, Layout, Node, Op, Position, Type, Value};

/// Appends instructions to a block's new list.
pub(crate) struct Writer<'a> {
    pub func: &'a mut Function,
    pub layout: &'a Layout,
    pub insts: &'a mut Vec<Value>,
    pub position: Position,
}

/// Gives a block a new list: `insts`, and then what `visit` writes for each instruction. `insts` is left empty, for reuse.
pub(crate) fn rewrite_block(
    func: &mut Function,
    layout: &Layout,
    block: Block,
    insts: &mut Vec<Value>,
    mut visit: impl FnMut(&mut Writer, Value),
) {
    let old = std::mem::take(&mut func.blocks[block].insts);
    for &inst in &old {
        let position = func[inst].position;
        visit(&mut Writer { func, layout, insts, position }, inst);
    }
    func.blocks[block].insts = std::mem::replace(insts, old);
    insts.clear();
}

pub(crate) fn rewrite_blocks(func: &mut Function, layout: &Layout, mut visit: impl FnMut(&mut Writer, Block, Value)) {
    let mut insts = Vec::new();
    for block in func.blocks.keys() {
        rewrite_block(func, layout, block, &mut insts, |w, inst| visit(w, block, inst));
    }
}

/// Adds what `write` writes before the terminator of a block.
pub(crate) fn append<T>(func: &mut Function, layout: &Layout, block: Block, write: impl FnOnce(&mut Writer) -> T) -> T {
    let (terminator, mut insts) = (func.terminator(block), std::mem::take(&mut func.blocks[block].insts));
    let position = func[terminator].position;
    insts.pop();
    let result = write(&mut Writer { func, layout, insts: &mut insts, position });
    insts.push(terminator);
    func.blocks[block].insts = insts;
    result
}

impl Writer<'_> {
    pub fn emit(&mut self, node: Node, args: &[Value]) -> Value {
        *self.insts.push_mut(self.func.add(node.at(self.position), args))
    }

    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit(Node::new(op, ty), args)
    }

    pub fn with_constant(&mut self, op: Op, x: Value, bits: u64) -> Value {
        let constant = self.func.constant(self.func[x].ty, bits);
        self.add(op, self.func[x].ty, &[x, constant])
    }

    /// Truncates an integer, or extends it by its sign.
    pub fn resize(&mut self, x: Value, to: Type) -> Value {
        match self.func[x].ty.element_bits().cmp(&to.element_bits()) {
            std::cmp::Ordering::Less => self.add(Op::SExt, to, &[x]),
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.add(Op::Trunc, to, &[x]),
        }
    }

    pub fn advance(&mut self, pointer: Value, offset: u64) -> Value {
        let ty = self.func[pointer].ty;
        let distance = self.func.constant(self.layout.index_type(ty), offset);
        if offset == 0 { pointer } else { self.add(Op::PtrAdd, ty, &[pointer, distance]) }
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.emit(Node::new(Op::Load, ty).with_access(access), &[address])
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Value {
        self.emit(Node::new(Op::Store, Type::VOID).with_access(access), &[address, value])
    }

    pub fn extract(&mut self, vector: Value, lane: u64) -> Value {
        let lane = self.func.constant(Type::I32, lane);
        self.add(Op::ExtractElement, self.func[vector].ty.element(), &[vector, lane])
    }

    /// The same bits as another type. Pointers change type only by way of integers.
    pub fn recast(&mut self, value: Value, to: Type) -> Value {
        let from = self.func[value].ty;
        if from.element() == to.element() {
            return if from == to { value } else { self.add(Op::Bitcast, to, &[value]) };
        }
        // Pointers of 64 bits have the same bits in every space. clang passes a kernel's through memory so.
        if from.is_pointer() && to.is_pointer() && from.lanes() == to.lanes() && self.layout.bits(from.element()) == 64
        {
            return self.add(Op::AddrSpaceCast, to, &[value]);
        }
        let as_int = |ty: Type| ty.with_element(Type::int(self.layout.bits(ty.element())));
        let (from_int, to_int) = (as_int(from), as_int(to));
        let bits = if from.is_pointer() { self.add(Op::PtrToInt, from_int, &[value]) } else { value };
        let recast = self.recast_numbers(bits, if to.is_pointer() { to_int } else { to });
        if to.is_pointer() { self.add(Op::IntToPtr, to, &[recast]) } else { recast }
    }

    fn recast_numbers(&mut self, value: Value, to: Type) -> Value {
        if self.func[value].ty == to { value } else { self.add(Op::Bitcast, to, &[value]) }
    }
}

/// Whether a type is made of whole bytes that can be seen as any other such type.
pub(crate) fn can_recast(layout: &Layout, ty: Type) -> bool {
    matches!(layout.bits(ty.element()), 8 | 16 | 32 | 64)
}
