//! The report as one page that needs no other file. Its script builds it from JSON, and sets the user's text only as text.

use planish::unstable::{Place, Position};
use serde_json::{Value, json};

use crate::profile::{counts_in, position_at};
use crate::{Evidence, Function, Report};

impl Report {
    pub fn to_html(&self, evidence: &Evidence) -> String {
        let files = evidence.remarks.files.iter().zip(evidence.sources);
        let data = json!({
            "report": self,
            "ir": evidence.remarks.text,
            "files": files.map(|((_, name), text)| json!({"name": name, "text": text})).collect::<Value>(),
            "code": self.functions.iter().map(|function| code(evidence, function)).collect::<Value>(),
        });
        // Inside a script element only `<` can start anything, and JSON has another way to write it.
        let data = data.to_string().replace('<', "\\u003c");
        let (style, script) = (include_str!("page/page.css"), include_str!("page/page.js"));
        format!(include_str!("page/page.html"), style = style, data = data, script = script)
    }
}

/// The function's instructions, and the pressure along it. Each comes with its line of IR, its file and its line there.
fn code(evidence: &Evidence, Function { origin: (index, range), name, .. }: &Function) -> Value {
    let (remarks, object) = (&evidence.remarks.functions[*index], evidence.code);
    let link = |position: Position| {
        let Place { ir_line, source } = evidence.remarks.place(position);
        json!([ir_line, source.map(|(file, _)| file), source.map(|(_, line)| line)])
    };
    let gpu = object.kernel(name).or(object.kernels.first()).map_or(object.gpu, |kernel| kernel.gpu);
    let counts = evidence.launch.map_or(&[][..], |(_, timing)| counts_in(timing, range));
    let function = planish_amdgpu_isa::code_object::Function { names: Vec::new(), range: range.clone(), gpu };
    let instructions = object.instructions(&function).map(|decoded| {
        let address = decoded.range.start;
        let text = decoded.inst.map(|inst| match inst.branch_target(address) {
            Some(target) => inst.display(gpu).with_symbol(&format_args!("{target:x}")).to_string(),
            None => inst.display(gpu).to_string(),
        });
        let cycles = counts.binary_search_by_key(&address, |counts| counts.address).map_or(0, |at| counts[at].cycles());
        json!([format!("{address:x}"), text, cycles, link(position_at(remarks, address - range.start))])
    });
    let pressure = remarks.pressure.iter().map(|&(position, live)| json!([live, link(position)]));
    json!({"instructions": instructions.collect::<Value>(), "pressure": pressure.collect::<Value>()})
}
