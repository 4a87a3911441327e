//! The control flow of a whole code object, across calls.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use planish_amdgpu_isa::code_object::{CodeObject, Decoded, Function};
use planish_amdgpu_isa::{Flags, Inst, Opcode, Operand, Role, verify};

use crate::check::{Facts, Traffic};
use crate::instruction::{Layout, Site};
use crate::rules::Violation;

/// The trap that aborts, and the register pair of the return address, as AMDGPUUsage gives them.
const ABORT_TRAP: u16 = 2;
const RETURN_ADDRESS: Operand = Operand::Sgpr(30);

/// One instruction.
pub struct Node {
    pub range: Range<u64>,
    pub function: usize,
    /// `None` if the bytes are no instruction.
    pub inst: Option<Inst>,
    /// `None` unless it is legal.
    pub rules: Option<(Arc<Facts>, Traffic)>,
    pub problem: Option<Violation>,
    /// It calls what may lie outside the object, and is trusted to keep the calling convention.
    pub calls_out: bool,
    pub returns: bool,
}

#[derive(Default)]
pub struct Block {
    pub nodes: Range<usize>,
    pub successors: Vec<usize>,
}

pub struct Graph<'a> {
    pub functions: Vec<Function<'a>>,
    pub nodes: Vec<Node>,
    /// Those with instructions, in order. Then come empty ones: the exit of each function, and the entry and the exit
    /// of a call through a pointer.
    pub blocks: Vec<Block>,
    real_blocks: usize,
    /// Each block's place in a postorder.
    ranks: Vec<usize>,
    /// For each function, those whose address it forms.
    pub mentions: Vec<BTreeSet<usize>>,
}

/// An address that code has put in a pair of SGPRs.
#[derive(Clone, Copy)]
enum Target {
    Node(usize),
    Outside,
}

impl Node {
    fn new(Decoded { range, inst }: Decoded, function: &Function, index: usize) -> Self {
        let legal = match inst {
            Some(inst) => verify(function.gpu, &inst).map(|()| inst).map_err(|error| error.to_string()),
            None => Err(format!("{} has no instruction with these bits", function.gpu.name())),
        };
        let rules = legal.as_ref().ok().map(|inst| {
            let layout = Layout { sgprs: 106, vgprs: 256, agprs: 256 };
            let site = Site::new(inst, function.gpu, layout, range.start, range.end);
            let facts = Facts::of(&site);
            let traffic = Traffic::of(&facts, site.chip);
            (Arc::new(facts), traffic)
        });
        let problem = legal.err().map(|rule| format!("illegal instruction: {rule}").into());
        Self { range, function: index, inst, rules, problem, calls_out: false, returns: false }
    }

    pub fn is(&self, opcodes: &[Opcode]) -> bool {
        self.inst.is_some_and(|inst| opcodes.contains(&inst.opcode))
    }

    pub fn is_call(&self) -> bool {
        self.is(&[Opcode::S_SWAPPC_B64, Opcode::S_CALL_B64])
    }

    pub fn falls_through(&self) -> bool {
        let traps = |inst: Inst| inst.opcode == Opcode::S_TRAP && inst.modifiers.simm16() == ABORT_TRAP;
        !self.is_call() && self.inst.is_some_and(|inst| !inst.opcode.is(Flags::ENDS_FLOW) && !traps(inst))
    }

    fn operand(&self, role: Role) -> Operand {
        self.inst.map_or(Operand::None, |inst| inst.operand(role))
    }
}

impl<'a> Graph<'a> {
    pub fn new(object: &'a CodeObject) -> Self {
        let functions = object.functions();
        let nodes = functions.iter().enumerate().flat_map(|(index, function)| {
            object.instructions(function).map(move |decoded| Node::new(decoded, function, index))
        });
        let (mut nodes, mentions): (Vec<_>, _) = (nodes.collect(), vec![BTreeSet::new(); functions.len()]);
        nodes.sort_by_key(|node| node.range.start);
        let mut graph = Self { functions, nodes, blocks: Vec::new(), real_blocks: 0, ranks: Vec::new(), mentions };
        let targets = graph.find_targets(object);
        graph.split(&targets);
        graph.link(object, &targets);
        graph.rank();
        graph
    }

    pub fn node_at(&self, address: u64) -> Option<usize> {
        self.nodes.binary_search_by_key(&address, |node| node.range.start).ok()
    }

    pub fn block_of(&self, node: usize) -> usize {
        self.blocks[..self.real_blocks].partition_point(|block| block.nodes.end <= node)
    }

    /// The first block of a function.
    pub fn entry(&self, function: usize) -> Option<usize> {
        self.node_at(self.functions[function].range.start).map(|node| self.block_of(node))
    }

    fn exit(&self, function: usize) -> usize {
        self.real_blocks + function
    }

    /// Whether no instruction here names it as its target, so that its callers know only the calling convention.
    pub fn has_unknown_callers(&self, function: usize) -> bool {
        self.blocks[self.exit(function)].successors.len() == 1
    }

    pub fn nodes_of(&self, function: usize) -> &[Node] {
        let [start, end] = [self.functions[function].range.start, self.functions[function].range.end]
            .map(|address| self.nodes.partition_point(|node| node.range.start < address));
        &self.nodes[start..end]
    }

    pub fn closes_loop(&self, from: usize, to: usize) -> bool {
        self.ranks[to] >= self.ranks[from]
    }

    fn rank(&mut self) {
        let (mut visited, mut stack, mut count) = (vec![false; self.blocks.len()], Vec::new(), 0);
        self.ranks.resize(self.blocks.len(), 0);
        for root in 0..self.blocks.len() {
            let mut next = Some(root);
            loop {
                if let Some(block) = next.filter(|&block| !std::mem::replace(&mut visited[block], true)) {
                    stack.push((block, self.blocks[block].successors.iter().copied()));
                }
                let Some((block, successors)) = stack.last_mut() else { break };
                next = successors.next();
                if next.is_none() {
                    (self.ranks[*block], count) = (count, count + 1);
                    stack.pop();
                }
            }
        }
    }

    /// Where each branch leads, and each jump or call whose address was formed since the last one.
    fn find_targets(&mut self, object: &CodeObject) -> Vec<Option<Target>> {
        let (mut targets, mut formed) = (vec![None; self.nodes.len()], None);
        for (index, target) in targets.iter_mut().enumerate() {
            let node = &self.nodes[index];
            if let Some(address) = node.inst.and_then(|inst| inst.branch_target(node.range.start)) {
                let address = relocated(object, node.range.start).map_or(Some(address), |(address, _)| address);
                *target = address.map_or(Some(Target::Outside), |address| self.node_at(address).map(Target::Node));
                // A branch to code that is never reached may lead just past the function's end.
                if target.is_none() && address != Some(self.functions[node.function].range.end) {
                    self.nodes[index].problem = Some("it does not lead to the start of an instruction".into());
                }
            } else if node.is(&[Opcode::S_SETPC_B64, Opcode::S_SWAPPC_B64]) {
                *target = formed.take().filter(|&(pair, _)| pair == node.operand(Role::Src0)).map(|(_, target)| target);
            } else if node.is(&[Opcode::S_GETPC_B64]) {
                formed = self.formed_address(object, index).map(|target| (node.operand(Role::Sdst), target));
                if let Some((_, Target::Node(callee))) = formed {
                    self.mentions[node.function].insert(self.nodes[callee].function);
                }
            }
        }
        targets
    }

    /// What the `s_getpc_b64` at this node and the addition after it give.
    fn formed_address(&self, object: &CodeObject, getpc: usize) -> Option<Target> {
        let (low, pc) = (self.nodes[getpc].operand(Role::Sdst), self.nodes[getpc].range.end);
        let is_addition = |node: &&Node| node.is(&[Opcode::S_ADD_U32]) && node.operand(Role::Src0) == low;
        let addition = self.nodes[getpc..].iter().take(6).find(is_addition)?;
        let (inst, place) = (addition.inst.filter(Inst::has_literal)?, addition.range.end - 4);
        let address = match relocated(object, place) {
            Some((None, _)) => return Some(Target::Outside),
            Some((Some(symbol), true)) => symbol,
            Some((Some(symbol), false)) => symbol.wrapping_sub(place).wrapping_add(pc),
            None => pc.wrapping_add_signed((inst.literal as i32).into()),
        };
        self.node_at(address).map(Target::Node)
    }

    fn split(&mut self, targets: &[Option<Target>]) {
        let mut starts = vec![false; self.nodes.len() + 1];
        for (index, (node, target)) in self.nodes.iter().zip(targets).enumerate() {
            let is_last = self.nodes.get(index + 1).is_none_or(|next| next.function != node.function);
            starts[index + 1] |= is_last || target.is_some() || !node.falls_through();
            if let Some(Target::Node(target)) = *target {
                starts[target] = true;
            }
        }
        let mut start = 0;
        for end in (1..starts.len()).filter(|&end| starts[end]) {
            self.blocks.push(Block { nodes: std::mem::replace(&mut start, end)..end, successors: Vec::new() });
        }
        self.real_blocks = self.blocks.len();
        self.blocks.resize_with(self.real_blocks + self.functions.len() + 2, Block::default);
    }

    fn link(&mut self, object: &CodeObject, targets: &[Option<Target>]) {
        let (any_entry, any_exit, mut edges) = (self.blocks.len() - 2, self.blocks.len() - 1, Vec::new());
        let kernels: BTreeSet<_> = object.kernels.iter().map(|kernel| kernel.entry).collect();
        let callable = (0..self.functions.len()).filter(|&index| !kernels.contains(&self.functions[index].range.start));
        for (function, entry) in callable.filter_map(|function| Some((function, self.entry(function)?))) {
            edges.extend([(any_entry, entry), (self.exit(function), any_exit)]);
        }
        let can_call_any = !edges.is_empty();
        for block in 0..self.real_blocks {
            let last = self.blocks[block].nodes.end - 1;
            let (node, target) = (&self.nodes[last], targets[last]);
            let next = self.nodes.get(last + 1).filter(|next| next.function == node.function).map(|_| block + 1);
            let (is_call, exit) = (node.is_call(), self.exit(node.function));
            let after = if is_call { next } else { Some(exit) };
            edges.extend(next.filter(|_| node.falls_through()).map(|next| (block, next)));
            match target {
                Some(Target::Node(callee)) => {
                    let function = self.nodes[callee].function;
                    edges.push((block, self.block_of(callee)));
                    if is_call || function != node.function {
                        edges.extend(after.map(|after| (self.exit(function), after)));
                        self.mentions[node.function].insert(function);
                    }
                }
                None if is_call && can_call_any => {
                    edges.extend([(block, any_entry)].into_iter().chain(next.map(|next| (any_exit, next))));
                }
                None if node.is(&[Opcode::S_SETPC_B64]) => {
                    edges.push((block, exit));
                    self.nodes[last].returns = node.operand(Role::Src0) == RETURN_ADDRESS;
                }
                None if !is_call => {}
                _ => {
                    edges.extend(after.map(|after| (block, after)));
                    self.nodes[last].calls_out = true;
                }
            }
        }
        edges.into_iter().for_each(|(from, to)| self.blocks[from].successors.push(to));
    }
}

/// If a relocation fills in this place: its symbol's address if that is in the object, and whether the code goes
/// through the table of addresses. If it does not, the addend is included.
fn relocated(object: &CodeObject, place: u64) -> Option<(Option<u64>, bool)> {
    let relocation = object.relocation_at(place)?;
    let (symbol, is_indirect) = (object.symbols[relocation.symbol?].offset, relocation.kind.uses_got());
    let addend = if is_indirect { 0 } else { relocation.addend };
    Some((symbol.map(|symbol| symbol.wrapping_add_signed(addend)), is_indirect))
}
