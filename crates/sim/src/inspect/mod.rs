//! Checks a code object without running it: the rules of [`crate::check`] on all paths, and each kernel's descriptor.

mod graph;
mod paths;
mod slack;

use std::collections::BTreeSet;
use std::fmt;

use planish_amdgpu_isa::code_object::{CodeObject, LineTable};
use planish_amdgpu_isa::{Format, Operand, Registers, Role, Special, Standing};

use self::graph::{Graph, Node};
use self::paths::{Paths, Solution};
use self::slack::Trial;
use crate::check::{Found, RegisterSet};
use crate::instruction::Site;
use crate::kernel::Kernel;
use crate::rules::Violation;
use crate::{Error, Location};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Severity {
    Error,
    /// The code has a doubtful form, or breaks one of the three rules that LLVM 22's own code sometimes does.
    Warning,
    /// A wait or a no-op is stronger than needed.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["error", "warning", "note"][*self as usize])
    }
}

/// Something that is wrong in the code, or wasteful.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    pub function: String,
    /// For a mistake in a descriptor, the kernel's first instruction.
    pub instruction: Location,
    pub rule: String,
    pub fix: Option<String>,
    /// The load that is not waited for, or the first instruction of a hazard.
    pub earlier: Option<Location>,
}

impl Finding {
    /// A JSON document that lists these findings.
    pub fn list_to_json(findings: &[Self]) -> String {
        let location = |Location { address, text, source, .. }: &Location| {
            let (file, line) = source.as_ref().map(|source| (&source.file, source.line)).unzip();
            serde_json::json!({ "address": address, "text": text, "file": file, "line": line })
        };
        let finding = |Self { severity, function, instruction, rule, fix, earlier }: &Self| {
            serde_json::json!({
                "severity": severity.to_string(), "function": function, "rule": rule, "fix": fix,
                "instruction": location(instruction), "earlier": earlier.as_ref().map(location),
            })
        };
        let findings: Vec<_> = findings.iter().map(finding).collect();
        format!("{:#}\n", serde_json::json!({ "format_version": 1, "findings": findings }))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.instruction, self.rule)?;
        self.earlier.iter().try_for_each(|earlier| write!(f, "\n  after {earlier}"))?;
        write!(f, "\n  in {:?}", self.function)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}

/// Checks every path through the code object `code`, and returns the findings in the order of the code. With `slack`,
/// they include the waits and no-ops that are stronger than needed.
pub fn check(code: &[u8], slack: bool) -> Result<Vec<Finding>, Error> {
    let (object, kernels) = Kernel::read_all(code)?;
    let graph = Graph::new(&object);
    let mut inspection =
        Inspection { object: &object, graph: &graph, lines: object.line_table(), findings: Vec::new() };
    let solution = solve(&graph, &kernels).map_err(Error::Code)?;
    inspection.check_paths(&solution, slack);
    (0..graph.functions.len()).for_each(|function| inspection.check_errata(function));
    kernels.iter().for_each(|kernel| inspection.check_descriptor(kernel, &solution));
    let mut findings = inspection.findings;
    findings.sort_by(|a, b| (a.instruction.address, &a.rule).cmp(&(b.instruction.address, &b.rule)));
    findings.dedup_by(|a, b| a.instruction.address == b.instruction.address && a.rule == b.rule);
    Ok(findings)
}

/// A function that no kernel reaches starts as the calling convention allows.
fn solve(graph: &Graph, kernels: &[Kernel]) -> Result<Solution, String> {
    let mut solution = Solution(vec![None; graph.blocks.len()]);
    let launched = kernels.iter().filter_map(|kernel| {
        // Trap registers and named ones are not the descriptor's to set.
        let written = RegisterSet::of(0, kernel.initial_sgprs() as u16) | RegisterSet::of(Registers::VCC + 2, 32);
        Some((graph.block_of(graph.node_at(kernel.entry)?), Paths::at_launch(kernel.gpu, written)))
    });
    solution.follow(graph, launched.collect())?;
    let called = graph.functions.iter().enumerate().filter_map(|(index, function)| {
        let entry = graph.entry(index).filter(|&entry| solution.0[entry].is_none())?;
        // Code with no kernel descriptor and no return is a bare kernel.
        let is_callable = graph.nodes_of(index).iter().any(|node| node.returns);
        let (gpu, start) = (function.gpu, function.range.start);
        let paths = if is_callable { Paths::at_call(gpu, start) } else { Paths::at_launch(gpu, RegisterSet::SCALARS) };
        Some((entry, paths))
    });
    let called = called.collect();
    solution.follow(graph, called).map(|()| solution)
}

/// Whether a function's accesses to scratch may be only for private pointers that it is handed, of which a kernel with
/// no stack has none. A kernel must test a flat pointer to get one; a callee with no frame has no other source.
fn may_guard_scratch(function: &[Node], is_kernel: bool) -> bool {
    const STACK_POINTER: Operand = Operand::Sgpr(32);
    let names = |operand| function.iter().filter_map(|node| node.inst).any(|inst| inst.operands.contains(&operand));
    if is_kernel { names(Operand::Special(Special::PrivateBase)) } else { !names(STACK_POINTER) }
}

struct Inspection<'a> {
    object: &'a CodeObject,
    graph: &'a Graph<'a>,
    lines: LineTable,
    findings: Vec<Finding>,
}

impl Inspection<'_> {
    fn report(&mut self, node: usize, Violation { rule, earlier, fix, .. }: Violation, severity: Severity) {
        let function = &self.graph.functions[self.graph.nodes[node].function];
        let locate = |at: u64| Location::new(function.gpu, at, &self.object.contents()[at as usize..], &self.lines);
        let (instruction, earlier) = (locate(self.graph.nodes[node].range.start), earlier.map(locate));
        let function = function.names.first().copied().unwrap_or_default().into();
        self.findings.push(Finding { severity, function, instruction, rule, fix, earlier });
    }

    fn check_paths(&mut self, solution: &Solution, slack: bool) {
        let (graph, mut found) = (self.graph, Found::default());
        for (block, paths) in graph.blocks.iter().zip(&solution.0) {
            let Some(mut paths) = paths.clone() else { continue };
            for (index, node) in block.nodes.clone().map(|index| (index, &graph.nodes[index])) {
                let trial = Trial { graph, solution, block, node: index, before: &paths };
                if let Some(excess) = slack.then(|| trial.slack()).flatten() {
                    self.report(index, excess, Severity::Note);
                }
                paths.pass(node, &mut found);
                if node.returns && graph.has_unknown_callers(node.function) {
                    found.errors.extend(paths.counters.check_return().err());
                }
                found.errors.extend(node.problem.clone());
                found.errors.drain(..).for_each(|violation| self.report(index, violation, Severity::Error));
                found.warnings.drain(..).for_each(|violation| self.report(index, violation, Severity::Warning));
            }
        }
    }

    fn check_errata(&mut self, function: usize) {
        let (graph, nodes) = (self.graph, self.graph.nodes_of(function));
        let named = nodes.iter().filter_map(|node| (node.rules.as_ref()?.0.touched & RegisterSet::VGPRS).last());
        let vgprs = named.max().map_or(0, |last| last + 1 - u32::from(Registers::FIRST_VGPR));
        for node in nodes.iter().filter(|node| node.rules.is_some()) {
            let Some((inst, index)) = node.inst.as_ref().zip(graph.node_at(node.range.start)) else { continue };
            for erratum in graph.functions[function].gpu.errata_in(inst, vgprs) {
                let severity = if erratum.standing() == Standing::Wrong { Severity::Error } else { Severity::Warning };
                self.report(index, Violation::new(erratum.to_string(), erratum.workaround()), severity);
            }
        }
    }

    /// Holds the kernel, and the functions that it names, to its descriptor. Each mistake is reported once.
    fn check_descriptor(&mut self, kernel: &Kernel, solution: &Solution) {
        let (graph, layout) = (self.graph, kernel.layout());
        let Some(entry) = graph.node_at(kernel.entry) else { return };
        let own = graph.nodes[entry].function;
        if let Err(rule) = kernel.check() {
            self.report(entry, rule.into(), Severity::Error);
        }
        let nodes = graph.nodes_of(own);
        if !nodes.iter().any(|node| !node.falls_through()) {
            let violation = Violation::new("the kernel runs past its end", "add s_endpgm");
            self.report(entry + nodes.len() - 1, violation, Severity::Error);
        }
        let (mut functions, mut seen) = (vec![own], BTreeSet::from([own]));
        let (mut highest, mut scratch) = (None::<(_, _, Violation)>, None);
        while let Some(function) = functions.pop() {
            functions.extend(graph.mentions[function].iter().filter(|&&callee| seen.insert(callee)));
            let may_be_guarded = may_guard_scratch(graph.nodes_of(function), function == own);
            for node in graph.nodes_of(function) {
                let (Some(inst), Some((facts, _))) = (&node.inst, &node.rules) else { continue };
                let Some(index) = graph.node_at(node.range.start) else { continue };
                if solution.0[graph.block_of(index)].is_none() {
                    continue;
                }
                let site = Site::new(inst, kernel.gpu, layout, node.range.start, node.range.end);
                if let Err(violation) = site.check_registers() {
                    let last = facts.touched.last();
                    highest = highest.filter(|&(known, ..)| known >= last).or(Some((last, index, violation)));
                }
                let lacks_scratch =
                    inst.opcode.format() == Format::Scratch && !kernel.descriptor.enable_private_segment;
                let follows_pointer = !(facts.operand(Role::Vaddr) | facts.operand(Role::Saddr)).is_empty();
                scratch = scratch.or((lacks_scratch && !(may_be_guarded && follows_pointer)).then_some(index));
            }
        }
        if let Some((_, index, violation)) = highest {
            self.report(index, violation, Severity::Error);
        }
        if let Some(index) = scratch {
            let rule = format!("it uses scratch, but the descriptor of {:?} does not enable any", kernel.metadata.name);
            self.report(index, Violation::new(rule, "enable the private segment, and give its size"), Severity::Error);
        }
    }
}
