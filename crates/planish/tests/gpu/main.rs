//! Compiles kernels for each family of GPU, runs them in the simulator, and checks what they computed.

mod checker;
mod errata;
mod files;
mod intrinsics;
mod large;
mod manual;
mod operations;
mod passes;
mod random_encodings;
mod random_flow;
mod random_folds;
mod random_groups;
mod random_modes;
mod setup;

use libtest_mimic::{Arguments, run};

fn main() {
    let trials = [
        checker::trials(),
        errata::trials(),
        files::trials(),
        intrinsics::trials(),
        large::trials(),
        operations::trials(),
        passes::trials(),
        random_encodings::trials(),
        random_flow::trials(),
        random_folds::trials(),
        random_groups::trials(),
        random_modes::trials(),
    ];
    run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
