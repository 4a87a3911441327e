//! Drops the instructions that nothing observable depends on, cycles of phis included.

use cranelift_entity::EntityRef;
use planish_ir::Function;

use super::Tables;

impl Tables {
    pub(super) fn remove_dead(&mut self, func: &mut Function) {
        let work = &mut self.body;
        for root in func.insts() {
            if !func[root].effects().is_observable() {
                continue;
            }
            self.info[root.index()].is_live = true;
            work.push(root);
            while let Some(inst) = work.pop() {
                for &arg in func.args(inst) {
                    if !std::mem::replace(&mut self.info[arg.index()].is_live, true) {
                        work.push(arg);
                    }
                }
            }
        }
        for block in func.blocks.values_mut() {
            block.insts.retain(|inst| self.info[inst.index()].is_live);
        }
    }
}
