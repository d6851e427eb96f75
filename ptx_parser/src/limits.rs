//! Bounds on input, each well above what real files need. Text past one gives an
//! [`Error`](crate::Error) with the limit's name. A later release may raise them.

/// The deepest that blocks, brackets and operators may lie inside one another. It lets a tree be
/// walked, printed and dropped by recursion.
pub const MAX_NESTING: usize = 256;

/// The most tokens in one body, in one initialiser, or in all the rest of a module.
pub const MAX_TOKENS: usize = 1 << 22;

/// The most variables and parameters in a module or in one body.
pub const MAX_SYMBOLS: usize = 1 << 20;

/// The most errors in a module. What follows them is not read.
pub const MAX_ERRORS: usize = 1000;
