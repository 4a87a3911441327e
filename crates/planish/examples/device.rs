//! Runs a kernel twice on a simulated GPU, which keeps its memory and the module's variable between the launches.

use planish::device::{Argument, Device, Launch};
use planish::{Compiler, Options};

const SOURCE: &str = "@total = protected addrspace(1) global i32 0

define amdgpu_kernel void @add_up(ptr addrspace(1) %numbers) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %numbers, i32 %lane
  %number = load i32, ptr addrspace(1) %at
  %old = atomicrmw add ptr addrspace(1) @total, i32 %number monotonic
  ret void
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::from_flags(["-mcpu=gfx1100", "-filetype=hsaco"])?;
    let mut device = Device::new();
    let module = device.load(&Compiler::new().compile(SOURCE.as_bytes(), &options)?.bytes)?;
    for kernel in device.kernels(module)? {
        println!("{}: {} VGPRs, {} waves for each SIMD", kernel.name, kernel.vgprs, kernel.occupancy(100, 0));
    }

    let numbers: Vec<_> = (1..=100).flat_map(u32::to_le_bytes).collect();
    let address = device.allocate("numbers", numbers.len())?;
    device.write(address, &numbers)?;

    let launch = Launch::new("add_up", [1, 1, 1], [100, 1, 1], vec![Argument::Integer(address.into())]);
    for expected in [5050, 10100] {
        let statistics = device.launch(module, &launch, &mut [], &mut ())?;
        for warning in &statistics.warnings {
            eprintln!("warning: {warning}");
        }
        let mut total = [0; 4];
        device.read(device.variable(module, "total")?.start, &mut total)?;
        assert_eq!(u32::from_le_bytes(total), expected);
        println!("the total is {expected}, after {} wave instructions", statistics.instructions);
    }
    Ok(())
}
