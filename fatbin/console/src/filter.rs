//! The `--kernel` option.

use std::str::FromStr;

/// A regular expression for kernel names.
#[derive(Debug, Clone)]
pub struct KernelFilter(regex::Regex);

impl KernelFilter {
    /// Whether the mangled or the demangled name matches.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
            || fatbin::types::demangle(name).is_some_and(|text| self.0.is_match(&text))
    }

    /// The same, for a caller that has the demangled name.
    pub fn matches_either(&self, name: &str, demangled: Option<&str>) -> bool {
        self.0.is_match(name) || demangled.is_some_and(|text| self.0.is_match(text))
    }
}

impl FromStr for KernelFilter {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, regex::Error> {
        text.parse().map(Self)
    }
}
