//! The words and expressions of assembly text, which the instruction parsers and the assembler share.

mod expression;
mod lexer;

pub use expression::{Algebra, Operator};
pub use lexer::{Constants, Lexer, ParseError, Result, find_unquoted, quoted_length};
