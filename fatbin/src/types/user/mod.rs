//! Types from C declarations that the user supplies.

mod compound;
mod constant;
mod declarator;
mod items;
mod layout;
mod matcher;
mod parser;
mod preprocess;
mod scope;
mod specifiers;
mod tokens;

use std::fmt;
use std::sync::Arc;

use super::Description;
use crate::{Kernel, Result};
use scope::Scope;

/// Structs, enums, typedefs and kernel prototypes, as a C or C++ header has them. It is cheap to
/// clone.
///
/// A type applies wherever its name appears, and a prototype applies to the kernels of its name.
///
/// ```
/// use fatbin::types::{Declarations, Typer};
/// use fatbin::{Kernel, Signature};
///
/// let declarations = Declarations::parse(b"__global__ void fill(float *out, size_t count);")?;
/// let kernel = Kernel::new("fill", Signature::from_layout([(0, 8), (8, 8)])?);
/// let description = Typer::new(Some(&declarations)).describe(&kernel);
/// assert_eq!(description.params[1].name.as_deref(), Some("count"));
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Declarations {
    linux: Arc<Scope>,
    /// There, `long` and `wchar_t` are narrower.
    windows: Arc<Scope>,
}

impl Declarations {
    /// Reads a header in UTF-8 or UTF-16. An error gives its line.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = tokens::decode(bytes);
        let tokens = preprocess::tokens(&text)?;
        let linux = Arc::new(items::parse(&tokens, false)?);
        // A header need not be valid for both, as with `long bits : 40`.
        let windows = items::parse(&tokens, true).map_or_else(|_| linux.clone(), Arc::new);
        Ok(Self { linux, windows })
    }

    pub(super) fn apply(&self, kernel: &Kernel, description: &mut Description) {
        let scope = if kernel.is_for_windows { &self.windows } else { &self.linux };
        matcher::apply(scope, kernel, description);
    }
}

/// A declaration that was dropped because it does not fit a kernel. Its text gives the line, the
/// declared size or count, and the real one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Misfit {
    line: usize,
    cause: String,
}

impl Misfit {
    /// The line of the declaration, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}
