//! Positions resolve to the files, lines and frames that the metadata names.

use planish_ir::Locator;
use planish_ir::debug::{Inlined, Location};
use planish_ir::{Block, Bodies, Function, SymbolId};

const TEXT: &str = include_str!("bitcode/locations.ll");

fn describe(locator: &Locator, location: Option<Location>) -> String {
    let step = |at: Location| {
        format!("{} {}:{}:{}", locator[locator[at.frame].subprogram].name, locator[at.file].name, at.line, at.column)
    };
    location.into_iter().flat_map(|location| locator.stack(location)).map(step).collect::<Vec<_>>().join(" < ")
}

/// The function's start, each instruction, and the second instruction as if inlined at the first.
fn locations(source: &[u8]) -> Vec<String> {
    let (module, bodies) = planish_reader::read(source).unwrap();
    let (symbol, mut func) = (SymbolId::from_u32(0), Function::default());
    bodies.read(&module, symbol, &mut func).unwrap();
    let mut positions: Vec<_> = func.blocks[Block::ENTRY].insts.iter().map(|&inst| func[inst].position).collect();
    positions.push(module.inlined.push(Inlined { original: positions[1], call: positions[0] }));
    let Some(mut locator) = Locator::new(&module, &bodies) else { return Vec::new() };
    assert_eq!((&*locator.unit.producer, locator.unit.language), ("a, (compiler)", 0x1d));
    let mut found = vec![locator.function(symbol)];
    found.extend(positions.into_iter().map(|position| locator.locate(position)));
    found.into_iter().map(|location| describe(&locator, location)).collect()
}

const EXPECTED: [&str; 7] = [
    "outer main.c:9:0",
    "outer main.c:10:5",
    "inner square.h:3:14 < outer main.c:11:7",
    "",
    "inner square.h:3:14 < outer main.c:11:7",
    "outer main.c:12:3",
    "inner square.h:3:14 < outer main.c:11:7 < outer main.c:10:5",
];

#[test]
fn text_gives_lines_and_inlined_frames() {
    assert_eq!(locations(TEXT.as_bytes()), EXPECTED);
}

#[test]
fn bitcode_gives_the_same() {
    assert_eq!(locations(include_bytes!("bitcode/locations.bc")), EXPECTED);
}

#[test]
fn a_unit_that_asks_for_nothing_gives_nothing() {
    assert!(locations(TEXT.replace("LineTablesOnly", "NoDebug").as_bytes()).is_empty());
}

#[test]
fn cycles_have_no_location() {
    for (old, new) in [("Block(scope: !5", "Block(scope: !6"), ("inlinedAt: !9", "inlinedAt: !8")] {
        assert_eq!(locations(TEXT.replace(old, new).as_bytes())[1..3], [EXPECTED[1], ""]);
    }
}
