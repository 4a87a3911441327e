//! Turns the rows in `tables/` into `Opcode` and its table. `tables/scalar.txt` describes the format.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

const TABLES: [&str; 2] = ["tables/scalar.txt", "tables/vector.txt"];

struct Row<'a> {
    name: &'a str,
    bits: &'a str,
    sizes: &'a str,
    syntax: &'a str,
    flags: &'a str,
}

impl<'a> Row<'a> {
    fn read(line: &'a str) -> Self {
        let (mut rest, flags) = line.split_once(';').unwrap_or((line, ""));
        let [name, bits, sizes] = [(); 3].map(|()| {
            let column;
            (column, rest) = rest.trim_start().split_once(' ').unwrap_or_else(|| panic!("a short row: {line}"));
            column
        });
        Row { name, bits, sizes, syntax: rest.trim(), flags }
    }

    /// The name of each piece, and whether it is marked as written.
    fn pieces(&self) -> impl Iterator<Item = (&'a str, bool)> {
        let pieces = self.syntax.split('<').skip(1).map(|rest| rest.split_once('>').expect("a piece is closed").0);
        pieces.map(|piece| (piece.trim_start_matches(['=', '+']), piece.starts_with(['=', '+'])))
    }

    fn to_rust(&self) -> String {
        let registers = self.pieces().filter(|(name, _)| name.starts_with(char::is_uppercase));
        let field =
            |(name, is_written)| format!("RegisterField {{ is_written: {is_written}, ..register_field::{name} }}, ");
        let registers: String = registers.map(field).collect();
        let flags: String = self.flags.split_whitespace().map(|flag| format!(".union(Flags::{flag})")).collect();
        let (Row { bits, sizes, .. }, syntax) = (self, self.syntax.replace("<=", "<").replace("<+", "<"));
        format!("Row::new(0x{bits}, &sets::{sizes}, {syntax:?}, &[{registers}], Flags::empty(){flags}),\n")
    }
}

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let text = TABLES.map(|path| fs::read_to_string(path).expect("the tables are in the crate")).concat();
    let rows: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Row::read).collect();
    let each = |text: fn(&Row) -> String| rows.iter().map(text).collect::<String>();
    let pieces: BTreeSet<_> = rows.iter().flat_map(Row::pieces).map(|(name, _)| name).collect();
    let source = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        pub enum Opcode {{ {variants} }}
        static OPCODES: [Opcode; {count}] = [{opcodes}];
        static ROWS: [Row; {count}] = [{table}];",
        count = rows.len(),
        variants = each(|row| format!("/// `{}`\n{},\n", row.syntax, row.name)),
        opcodes = each(|row| format!("Opcode::{},", row.name)),
        table = each(|row| row.to_rust()),
    );
    let arms: String = pieces.iter().map(|name| format!("{name:?} => &{name},\n")).collect();
    let directory = env::var("OUT_DIR").expect("cargo names the directory");
    for (name, source) in
        [("opcodes.rs", source), ("pieces.rs", format!("|name: &str| match name {{ {arms} _ => unreachable!() }}"))]
    {
        fs::write(Path::new(&directory).join(name), source).expect("the directory is writable");
    }
}
