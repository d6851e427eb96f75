//! The `--types` option.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use fatbin::types::{Declarations, Misfit, Typer, demangle};

use crate::{Console, text};

/// The option, to be flattened into a command's arguments.
#[derive(clap::Args, Debug, Clone, Default)]
pub struct TypesOption {
    /// A file of C declarations: structs, enums, typedefs and kernel prototypes
    #[arg(long, value_name = "FILE")]
    types: Option<PathBuf>,
}

/// The declarations that the user gave, which may be none.
#[derive(Default)]
pub struct UserTypes {
    path: PathBuf,
    declarations: Option<Declarations>,
    reported: Mutex<HashSet<Misfit>>,
}

impl TypesOption {
    /// Reads the file, if one was named.
    pub fn load(&self) -> Result<UserTypes> {
        let Some(path) = self.types.clone() else { return Ok(UserTypes::default()) };
        let read = || anyhow::Ok(Declarations::parse(&std::fs::read(&path)?)?);
        let declarations = Some(read().with_context(|| path.display().to_string())?);
        Ok(UserTypes { path, declarations, reported: Mutex::default() })
    }
}

impl UserTypes {
    /// A typer with these declarations, and no code yet.
    pub fn typer(&self) -> Typer {
        Typer::new(self.declarations.as_ref())
    }

    /// Tells the user of each misfit, with the first kernel that has it. `kernel` is a symbol name.
    pub fn report(&self, console: &Console, kernel: &str, misfits: &[Misfit]) {
        for misfit in misfits {
            if self.reported.lock().expect("inserting does not panic").insert(misfit.clone()) {
                let name = demangle(kernel).unwrap_or_else(|| kernel.into());
                let (path, name) = (self.path.display(), text::shorten(&name, 80));
                console.note(format_args!("{path}: {misfit}, so it is not used for {name}"));
            }
        }
    }
}
