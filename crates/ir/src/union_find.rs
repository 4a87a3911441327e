//! Disjoint sets, as a forest in which each number has the number of its parent.

pub fn root(parents: &mut [u32], mut member: usize) -> usize {
    while parents[member] as usize != member {
        parents[member] = parents[parents[member] as usize];
        member = parents[member] as usize;
    }
    member
}
