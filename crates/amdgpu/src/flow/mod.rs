//! Control flow of a wave whose lanes may disagree.
//!
//! The source's graph says where each lane goes. [`uniformity`] finds the branches on which lanes part. Code is
//! selected and VGPRs are allocated on that graph, since a vector instruction touches only its active lanes. Then
//! [`linearize`] builds the graph that the wave follows, on which SGPRs are allocated.

pub mod collective;
pub mod linearize;
pub mod masks;
pub mod uniformity;
mod waiting;
