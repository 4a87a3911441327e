//! Runs the `planish` command in folders of its own.

mod compile;
mod explain;
mod folder;
mod readme;
mod tools;
