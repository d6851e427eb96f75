//! Element types as a user gives them.

use std::path::Path;
use std::str::FromStr;

use fatbin::types::Scalar;
use fatbin_analysis::footprint::{ArgumentDtype, GivenTypes};
use fatbin_analysis::memory;
use fatbin_text::KernelFilter;

/// The scalar of a name such as `float32` or `bf16`. An error lists the names.
pub fn parse_dtype(text: &str) -> Result<Scalar, String> {
    let expected = || format!("expected one of {}", memory::dtype_names().join(", "));
    memory::parse_dtype(text).ok_or_else(expected)
}

/// A type for `nan` or `explain`, written `[KERNEL:ARG=]TYPE`.
#[derive(Clone)]
pub struct GivenDtype {
    /// The kernels, and the number of their argument. With none, it is the default.
    place: Option<(KernelFilter, usize)>,
    dtype: Scalar,
    text: String,
}

impl GivenDtype {
    /// Several of them, as a search takes them.
    pub fn together(all: &[Self]) -> GivenTypes {
        let mut given = GivenTypes::default();
        for Self { place, dtype, .. } in all.iter().cloned() {
            match place {
                None => given.default = Some(dtype),
                Some((filter, argument)) => {
                    let kernels = Box::new(move |name: &str| filter.matches(name));
                    given.arguments.push(ArgumentDtype { kernels, argument, dtype });
                }
            }
        }
        given
    }
}

/// The words of a command line that give these types and these files of them.
pub fn type_options<'a>(
    dtypes: &[GivenDtype],
    files: impl Iterator<Item = &'a Path>,
) -> Vec<String> {
    let dtypes = dtypes.iter().map(|dtype| format!("--dtype={}", dtype.text));
    dtypes.chain(files.map(|file| format!("--types={}", file.display()))).collect()
}

impl FromStr for GivenDtype {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((place, name)) = text.rsplit_once('=') else {
            return Ok(Self { place: None, dtype: parse_dtype(text)?, text: text.into() });
        };
        let (kernels, argument) = place.rsplit_once(':').ok_or("expected KERNEL:ARG=TYPE")?;
        let kernels = kernels.parse::<KernelFilter>().map_err(|error| error.to_string())?;
        let not_a_number = |_| format!("`{argument}` is not the number of an argument");
        let argument = argument.parse().map_err(not_a_number)?;
        Ok(Self { place: Some((kernels, argument)), dtype: parse_dtype(name)?, text: text.into() })
    }
}
