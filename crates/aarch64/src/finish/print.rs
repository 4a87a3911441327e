//! A function as text, for testing and debugging the passes that follow allocation.

use std::fmt::{self, Display, Formatter};

use super::code::{Branch, Code, Exit, Note, Target};

impl Display for Code {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for &block in &self.order {
            let data = &self.blocks[block];
            writeln!(f, "{block}:{}", if data.has_prologue { " opens the frame" } else { "" })?;
            for line in &self.lines[data.lines.clone()] {
                match self.note_of(line) {
                    Some(Note::Reloc(_, Target::Block(to))) => writeln!(f, "    {}", line.inst.display_with(&to))?,
                    Some(Note::Reloc(_, to)) => writeln!(f, "    {}", line.inst.display_with(&format!("{to:?}")))?,
                    _ => writeln!(f, "    {}", line.inst.display())?,
                }
            }
            match data.exit {
                Exit::Goto(next) => writeln!(f, "    -> {next}")?,
                Exit::Branch(Branch { inst, to, .. }) => {
                    writeln!(f, "    {}\n    -> {}", inst.display_with(&to[0]), to[1])?
                }
                Exit::Return | Exit::Stop | Exit::Dispatch => {}
            }
        }
        Ok(())
    }
}
