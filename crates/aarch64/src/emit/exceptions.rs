//! A function's exception table (LSDA), as the personality routines of C++ and Rust read it.
//!
//! After a header come the call sites, the actions, the types from last to first, and the filters.

use planish_object::{write_sleb, write_uleb};

use crate::call_frames::INDIRECT;
use crate::finish::Compiled;
use crate::function_info::{Clause, Clauses};

const OMITTED: u8 = 0xff;
const ULEB: u8 = 0x01;

/// Returns the table, with zeros for its types, and the offset at which those end.
pub fn table(function: &Compiled) -> (Vec<u8>, usize) {
    let (mut actions, mut filters, mut sites) = (Vec::new(), Vec::new(), Vec::new());
    let first_actions: Vec<_> =
        function.clauses.iter().map(|list| add_actions(list, &mut actions, &mut filters)).collect();

    // An exception from a call with no entry ends the program, so what lies between the entries with pads gets one too.
    let mut groups = function.call_sites.chunk_by(|a, b| a.pad == b.pad).peekable();
    let mut covered = 0;
    while let Some(group) = groups.next() {
        let (start, end, pad, action) = match group[0].pad {
            Some(pad) => (group[0].end - 4, group[group.len() - 1].end, pad.at, first_actions[pad.clauses as usize]),
            None => (covered, groups.peek().map_or(function.bytes.len() as u32, |next| next[0].end - 4), 0, 0),
        };
        [start, end - start, pad, action].into_iter().for_each(|field| write_uleb(&mut sites, field.into()));
        covered = end;
    }

    let mut body = vec![ULEB];
    write_uleb(&mut body, sites.len() as u64);
    body.extend(sites.into_iter().chain(actions));
    body.resize(body.len() + 4 * function.type_table.len(), 0);
    // Landing pads count from the start of the function.
    let mut table = vec![OMITTED];
    if function.type_table.is_empty() && filters.is_empty() {
        table.push(OMITTED);
    } else {
        table.push(INDIRECT);
        write_uleb(&mut table, body.len() as u64);
    }
    table.extend(body);
    let types_end = table.len();
    table.extend(filters);
    (table, types_end)
}

/// Returns the offset of the first action plus one, or 0 for a pad that only cleans up.
fn add_actions(list: &Clauses, actions: &mut Vec<u8>, filters: &mut Vec<u8>) -> u32 {
    if list.clauses.is_empty() {
        return 0;
    }
    let first = actions.len() as u32 + 1;
    let selectors = list.clauses.iter().map(|clause| match clause {
        Clause::Catch(index) => i64::from(*index) + 1,
        Clause::Filter(indices) => {
            let selector = -1 - filters.len() as i64;
            indices.iter().for_each(|&index| write_uleb(filters, u64::from(index) + 1));
            filters.push(0);
            selector
        }
    });
    for selector in selectors.chain(list.cleanup.then_some(0)) {
        write_sleb(actions, selector);
        // The distance from here to the next action, which follows at once.
        actions.push(1);
    }
    *actions.last_mut().expect("there is a clause") = 0;
    first
}
