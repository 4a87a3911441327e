//! What the options of [`Debugging`] ask of the passes, and the text that they give.

use std::collections::BTreeMap;

use planish_driver::{Listing, Passes, Selection, Step, Watch};
use planish_ir::{Bodies, Error, Module, Position, Result, SymbolId};

use crate::Debugging;

pub fn watch(debug: &Debugging) -> Result<Watch> {
    let selection = match (debug.bisect_limit, &debug.start_after, &debug.run_pass) {
        (None, None, None) => Selection::All,
        (Some(count), None, None) => Selection::First(count),
        (None, Some(pass), None) => Selection::After(pass.clone()),
        (None, None, Some(pass)) => Selection::Only(pass.clone()),
        _ => return Err(Error::new(Position::NONE, "give only one of -opt-bisect-limit, -start-after and -run-pass")),
    };
    Ok(Watch {
        measure: debug.time_passes,
        allocation_counter: debug.allocation_counter,
        print_after: debug.print_after.clone(),
        print_after_all: debug.print_after_all,
        keep_after: debug.stop_after.clone().or_else(|| debug.run_pass.clone()),
        selection,
    })
}

/// `pass 'fold' on @name`. Until the module has been read, there is no function.
pub fn describe(step: Step, module: Option<&Module>) -> String {
    let name = step.function.zip(module).map(|(function, module)| &module.symbols[function].name);
    let function = name.map_or_else(String::new, |name| format!(" on @{}", name.escape_ascii()));
    format!("pass '{}'{function}", step.pass)
}

/// Starts each line of machine IR, which makes it a comment to the reader of LLVM IR.
const MARK: &str = ";|";

fn heading(module: &Module, function: SymbolId) -> String {
    format!("@{}", module.symbols[function].name.escape_ascii())
}

/// The output of `-stop-after`. Before selection it is a whole module, which llc or planish can go on with. After it,
/// it is the input with what the pass left of each function below.
pub fn stopped(
    passes: &Passes,
    debug: &Debugging,
    source: &[u8],
    module: &Module,
    bodies: &dyn Bodies,
) -> Result<String> {
    if passes.kept.values().all(|text| text.starts_with("define")) {
        return planish_ir::print_module_with(module, bodies, &passes.kept);
    }
    let mut text = match str::from_utf8(source) {
        Ok(source) => source.lines().filter(|line| !line.starts_with(MARK)).flat_map(|line| [line, "\n"]).collect(),
        Err(_) => planish_ir::print_module_with(module, bodies, &Default::default())?,
    };
    let pass = debug.stop_after.as_deref().or(debug.run_pass.as_deref()).unwrap_or_default();
    for (&function, listing) in &passes.kept {
        let heading = format!("{} after {pass}", heading(module, function));
        text.extend([&heading[..]].into_iter().chain(listing.lines()).flat_map(|line| [MARK, " ", line, "\n"]));
    }
    Ok(text)
}

/// The machine IR in an input that `-stop-after` wrote.
pub fn listings(debug: &Debugging, source: &[u8], module: &Module) -> Result<BTreeMap<SymbolId, Listing>> {
    let is_wanted = debug.start_after.is_some() || debug.run_pass.is_some();
    if !is_wanted {
        return Ok(BTreeMap::new());
    }
    let functions: BTreeMap<_, _> =
        module.symbols.keys().map(|function| (heading(module, function), function)).collect();
    let (mut listings, mut offset) = (Vec::<(SymbolId, Listing)>::new(), 0);
    for line in source.split_inclusive(|&byte| byte == b'\n') {
        let position = Position(offset);
        offset += line.len() as u32;
        let line = String::from_utf8_lossy(line);
        let Some(line) = line.strip_prefix(MARK).map(str::trim) else { continue };
        match (line.rsplit_once(" after ").filter(|_| line.starts_with('@')), listings.last_mut()) {
            (Some((name, pass)), _) => {
                let function =
                    functions.get(name).ok_or_else(|| Error::new(position, "the IR has no such function"))?;
                if debug.start_after.as_ref().is_some_and(|wanted| wanted != pass) {
                    return Err(Error::new(position, format!("this can only be started with -start-after={pass}")));
                }
                listings.push((*function, Listing { pass: pass.into(), position, lines: Vec::new() }));
            }
            (None, Some((_, listing))) => listing.lines.push((position, line.into())),
            (None, None) => return Err(Error::new(position, "machine IR starts with '@function after pass'")),
        }
    }
    Ok(listings.into_iter().collect())
}

/// What `-opt-bisect-limit` let run.
pub fn bisection(passes: &Passes, module: &Module, limit: usize) -> String {
    let line = |(index, &step): (usize, &Step)| {
        let verdict = if index < limit { "running" } else { "NOT running" };
        format!("BISECT: {verdict} ({}) {}\n", index + 1, describe(step, Some(module)))
    };
    passes.optional.iter().enumerate().map(line).collect()
}

pub fn times(passes: &Passes) -> String {
    let costs = || passes.costs.iter().map(|cost| (cost.name, cost.time.as_secs_f64()));
    let total: f64 = costs().map(|(_, time)| time).sum();
    let row = |(name, time): (&str, f64)| format!("{:10.3} ms {:5.1}%  {name}\n", 1e3 * time, 100.0 * time / total);
    costs().chain([("total", total)]).map(row).collect()
}
