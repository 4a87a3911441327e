//! Prints instructions of every row and size with random operands, for `conformance/tools/check-aarch64-isa`.
//!
//! A line is the row, the size, the word and the text, with tabs between.

use planish_aarch64_isa::{Inst, Opcode, parse};

fn main() {
    let count = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(8);
    let mut random = planish_testing::Rng::with_seed(planish_testing::seeds(1).next().unwrap());
    for opcode in Opcode::all().filter(|&opcode| opcode != Opcode::WORD) {
        for size in opcode.sizes() {
            // Random bits that are no instruction print as text that the parser refuses.
            let samples = (0..count * 200).filter_map(|_| {
                let text = Inst { opcode, size, operands: random.u32(..) }.display().to_string();
                parse(&text).map(|parsed| parsed.inst).map(|inst| (inst, text))
            });
            let mut found = 0;
            for (inst, text) in samples.take(count) {
                found += 1;
                println!("{opcode:?}\t{size:?}\t{:08x}\t{text}", inst.encode());
                println!("{opcode:?}\t{size:?}\t{:08x}\t{}", inst.encode(), inst.display());
            }
            assert!(found > 0, "no text of {opcode:?} with size {size:?} parses");
        }
    }
}
