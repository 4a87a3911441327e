//! The remarks of `-pass-remarks-analysis=kernel-resource-usage`. Tools parse llc's, so the labels are the same.

use planish_ir::{Module, Result};

use super::{kernel, totals};
use crate::compiled::Compiled;

pub fn resource_usage(module: &Module, functions: &[Compiled]) -> Result<Vec<String>> {
    let mut remarks = Vec::new();
    for (function, totals) in functions.iter().zip(totals::over_call_graph(module, functions)) {
        let Some(kernel) = &function.kernel else { continue };
        let (gpu, (descriptor, entry)) = (function.gpu, kernel::describe(module, function, kernel, totals)?);
        let by_registers = gpu.waves_by_vgprs(descriptor.vgprs).min(gpu.waves_by_sgprs(descriptor.sgprs));
        let waves = by_registers.min(gpu.waves_by_lds(kernel.lds_bytes, entry.max_flat_workgroup_size));
        let number = |value: u32| Some(value.to_string());
        let figures = [
            ("TotalSGPRs", number(entry.sgpr_count)),
            ("VGPRs", number(totals.vgprs)),
            ("AGPRs", entry.agpr_count.and_then(number)),
            ("ScratchSize [bytes/lane]", number(totals.stack_bytes)),
            ("Dynamic Stack", Some(if totals.stack_is_unbounded { "True" } else { "False" }.into())),
            ("Occupancy [waves/SIMD]", number(waves)),
            ("SGPRs Spill", number(entry.sgpr_spill_count)),
            ("VGPRs Spill", number(entry.vgpr_spill_count)),
            ("LDS Size [bytes/block]", number(kernel.lds_bytes)),
        ];
        remarks.push(format!("Function Name: {}", entry.name.escape_debug()));
        remarks.extend(figures.into_iter().filter_map(|(label, value)| Some(format!("    {label}: {}", value?))));
    }
    Ok(remarks)
}
