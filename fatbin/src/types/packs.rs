//! Repairs the parameter packs of a demangled name.
//!
//! cpp_demangle prints a pattern once, with the whole pack in it. For `long, double`, it prints
//! `const T*...` as `long, double const*`, and `W<T>...` as `W<long, double>`.

use super::demangle::{Declaration, MAX_DEMANGLED_LENGTH, is_whole, read};

/// What a pattern starts with in a mangled name.
pub(super) const MARK: &str = "Dp";

// Each try is a whole demangling, so a name full of packs is not followed to its end.
const MAX_PACKS: usize = 8;
const MAX_PATTERN: usize = 64;
const MAX_TEMPLATE_PARAMS: usize = 8;

/// Gives the pattern to each element of its pack, or else disowns the parameter list.
pub(super) fn repair(name: &str, declaration: &mut Declaration) {
    let is_plain = |at: usize| name[at + 2..].starts_with('T');
    // From the last, so that the parameters before each keep their numbers.
    for (at, _) in name.rmatch_indices(MARK).filter(|(at, _)| !is_plain(*at)).take(MAX_PACKS) {
        let Some(before) = Before::new(&name[..at]) else { continue };
        let mut cuts = (at + 3..=name.len()).take(MAX_PATTERN).filter_map(|end| name.get(..end));
        // A template's name would do as a type, without the arguments that follow it.
        let cut = cuts.find(|cut| !name[cut.len()..].starts_with('I') && is_whole(cut));
        if cut.and_then(|cut| spread(&before, cut, declaration)).is_none() {
            declaration.params = None;
            return;
        }
    }
}

/// A name up to one of its parameters. They come last, so it still reads with another there.
struct Before<'a> {
    name: &'a str,
    params: usize,
}

impl<'a> Before<'a> {
    fn new(name: &'a str) -> Option<Self> {
        let params = read(&format!("{name}i"))?.params?.len().checked_sub(1)?;
        Some(Self { name, params })
    }

    /// The parameters that follow, in a name that starts with this one.
    fn rest_of(&self, name: &str) -> Option<Vec<String>> {
        let Declaration { text, params } = read(name)?;
        Some(params?.into_iter().skip(self.params).map(|range| text[range].into()).collect())
    }

    /// The arguments of each template parameter that is a pack of several.
    fn packs(&self) -> impl Iterator<Item = Vec<String>> {
        let numbers = (0..MAX_TEMPLATE_PARAMS - 1).map(|number| format!("T{number}_"));
        let references = ["T_".to_owned()].into_iter().chain(numbers);
        let arguments = references.map_while(|it| self.rest_of(&format!("{}{it}", self.name)));
        arguments.filter(|arguments| arguments.len() > 1)
    }
}

/// `cut` is the name up to the end of the pattern.
fn spread(before: &Before<'_>, cut: &str, declaration: &mut Declaration) -> Option<()> {
    let printed = before.rest_of(cut)?;
    let pattern = printed.join(", ");
    if !pattern.contains(", ") {
        return Some(());
    }
    let packs: Vec<_> = before.packs().filter(|pack| pattern.contains(&pack.join(", "))).collect();
    let pack = match &packs[..] {
        // The comma is the pattern's own, as in `Pair<T, int>...` for one element.
        [] if printed.len() == 1 => return Some(()),
        [pack] => pack,
        _ => return None,
    };
    // Where the pack's text occurs twice, one may be a part of the pattern.
    let whole = pack.join(", ");
    let start = pattern.find(&whole).filter(|&start| pattern.rfind(&whole) == Some(start))?;
    let (head, tail) = (&pattern[..start], &pattern[start + whole.len()..]);
    ((head.len() + tail.len()) * pack.len() <= MAX_DEMANGLED_LENGTH).then_some(())?;

    // cpp_demangle keeps two closing brackets apart.
    let tail = tail.strip_prefix(' ').filter(|rest| rest.starts_with('>')).unwrap_or(tail);
    let gap =
        |element: &str| if element.ends_with('>') && tail.starts_with('>') { " " } else { "" };
    let each: Vec<_> = pack.iter().map(|it| format!("{head}{it}{}{tail}", gap(it))).collect();
    let ranges = declaration.params.as_ref()?.get(before.params..)?.get(..printed.len())?;
    let mut text = std::mem::take(&mut declaration.text);
    text.replace_range(ranges[0].start..ranges[ranges.len() - 1].end, &each.join(", "));
    *declaration = Declaration::new(text);
    Some(())
}
