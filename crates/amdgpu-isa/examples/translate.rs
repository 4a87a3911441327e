//! Translates between code and text, a line at a time, for `conformance/tools/check-amdgpu-isa`.
//!
//! Usage: `translate PROCESSOR FEATURES`. A line of input is an instruction's bytes in hexadecimal, a tab, and its text.
//! A line of output is four answers with tabs between them: the text of the bytes; the bytes encoded again; what the
//! verifier says of them; and the bytes of the text. An answer that starts with `!` is an error.

use std::error::Error;
use std::io::{self, BufWriter, Write};

use planish_amdgpu_isa::{Gpu, Inst, parse, verify};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [processor, features] = &arguments[..] else { return Err("usage: translate PROCESSOR FEATURES".into()) };
    let gpu = Gpu::new(processor, features)?;
    let mut out = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let line = line?;
        let (hex, text) = line.split_once('\t').ok_or("a line lacks its tab")?;
        let code: Result<Vec<_>, _> =
            hex.as_bytes().chunks(2).map(|pair| u8::from_str_radix(&String::from_utf8_lossy(pair), 16)).collect();
        match Inst::decode(gpu, &code?) {
            Ok((inst, size)) => {
                assert_eq!(size, inst.size(gpu) as usize, "the size of {hex}");
                let verdict = verify(gpu, &inst).map_or_else(|error| format!("!{error}"), |()| String::new());
                write!(out, "{}\t{}\t{verdict}\t", inst.display(gpu), encode(gpu, &inst))?;
            }
            Err(error) => write!(out, "!{error}\t!\t!\t")?,
        }
        match parse(gpu, text) {
            Ok(line) => writeln!(out, "{}", line.inst.map(|inst| encode(gpu, &inst)).unwrap_or_default())?,
            Err(error) => writeln!(out, "!{error}")?,
        }
    }
    Ok(out.flush()?)
}

fn encode(gpu: Gpu, inst: &Inst) -> String {
    let mut code = Vec::new();
    inst.encode(gpu, &mut code);
    code.iter().map(|byte| format!("{byte:02x}")).collect()
}
