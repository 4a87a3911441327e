//! Compiles for AArch64: listings are compared with expected files, and programs run under qemu.

mod listings;
mod programs;

use libtest_mimic::{Arguments, run};

fn main() {
    run(&Arguments::from_args(), listings::trials().chain(programs::trials()).collect()).exit();
}
