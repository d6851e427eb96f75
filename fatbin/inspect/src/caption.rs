//! Fits a kernel's name into the tables of `size` and `diff`.

use fatbin::report::KernelName;
use fatbin_console::Console;

/// The most columns that the numbers before a name take.
const NUMBERS_WIDTH: usize = 46;
const NARROWEST: usize = 24;

/// Where room is short, the parameters go first and then the middle. A table would fold the
/// template arguments away, and it is they that tell neighbouring rows apart.
pub fn caption(kernel: &KernelName, console: &Console) -> String {
    let room = console.width().unwrap_or(usize::MAX).saturating_sub(NUMBERS_WIDTH).max(NARROWEST);
    let names = [kernel.demangled(), kernel.function()];
    if let Some(name) = names.into_iter().find(|name| name.chars().count() <= room) {
        return name.into();
    }
    let chars: Vec<char> = kernel.function().chars().collect();
    let (head, tail) = (&chars[..room - room / 2 - 1], &chars[chars.len() - room / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}
