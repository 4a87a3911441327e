//! Orders the arguments that an edge leaves in slots, so that no slot is written before it has been read.
//!
//! What is not in a register goes through one. As many as there is room for are loaded before the first is stored, so
//! that they wait together. A loop that passes values on from parameter to parameter moves each once.

use crate::Operand;
use crate::allocate::sets::ColumnId;

/// A parameter that starts its block in its slot.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub param: u32,
    pub column: ColumnId,
    pub source: Operand,
    /// The column of a source that is a slot.
    pub source_column: Option<ColumnId>,
}

#[derive(Clone, Copy, Default)]
struct Column {
    /// How many transfers and reloads have yet to read its slot.
    readers: u32,
    /// The transfer that waits for them.
    writer: Option<Transfer>,
}

#[derive(Default)]
pub(super) struct Transfers {
    /// All are back at the default between edges.
    columns: Vec<Column>,
    /// Those whose sources are in registers, and the others.
    pub stores: Vec<Transfer>,
    pub moves: Vec<Transfer>,
    /// The columns from which parameters in registers are reloaded.
    reloads: Vec<ColumnId>,
}

impl Transfers {
    fn column(&mut self, id: ColumnId) -> &mut Column {
        self.columns.resize(self.columns.len().max(id as usize + 1), Column::default());
        &mut self.columns[id as usize]
    }

    pub fn add_reload(&mut self, column: ColumnId) {
        self.column(column).readers += 1;
        self.reloads.push(column);
    }

    pub fn add_move(&mut self, transfer: Transfer) {
        transfer.source_column.into_iter().for_each(|column| self.column(column).readers += 1);
        self.moves.push(transfer);
    }

    pub fn is_read(&mut self, column: ColumnId) -> bool {
        self.column(column).readers > 0
    }

    /// Takes the moves, in an order that may follow the reloads. Each comes with whether it breaks a cycle, and so
    /// must leave its value in a slot of its own until the others are done.
    pub fn take_moves(&mut self) -> Vec<(Transfer, bool)> {
        while let Some(column) = self.reloads.pop() {
            self.column(column).readers -= 1;
        }
        let (moves, mut order) = (std::mem::take(&mut self.moves), Vec::new());
        for &transfer in &moves {
            match self.column(transfer.column) {
                Column { readers: 0, .. } => order.push((transfer, false)),
                column => column.writer = Some(transfer),
            }
        }
        let (mut next, mut rest) = (0, moves.iter());
        loop {
            while let Some(&(Transfer { source_column, .. }, _)) = order.get(next) {
                if let Some(column) = source_column.map(|id| self.column(id)) {
                    column.readers -= 1;
                    order.extend(column.writer.take_if(|_| column.readers == 0).map(|writer| (writer, false)));
                }
                next += 1;
            }
            let Some(waiting) = rest.find_map(|transfer| self.column(transfer.column).writer.take()) else {
                return order;
            };
            order.push((waiting, true));
        }
    }
}
