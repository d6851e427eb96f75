//! Splits the text of a list of C++ types at its top-level commas.

use std::ops::Range;

/// What comes before and after the operator that this byte may be a part of.
fn around_symbols(text: &[u8], at: usize) -> (&[u8], &[u8]) {
    let is_symbol = |byte: &&u8| b"<>=-".contains(byte);
    let before = text[..at].iter().rev().take(2).take_while(is_symbol).count();
    let after = text[at..].iter().take(3).take_while(is_symbol).count();
    (&text[..at - before], &text[at + after..])
}

/// Expressions put their operands in parentheses, as in `(4)<(9)`.
pub(crate) fn is_between_operands(text: &[u8], at: usize) -> bool {
    matches!(around_symbols(text, at), ([.., b')'], [b'(', ..]))
}

/// The items of a list of types.
pub(super) fn split(text: &str, list: Range<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut items, mut start) = (Vec::new(), list.start);
    let (mut brackets, mut angles) = (0, 0);
    for at in list.clone() {
        let is_operator =
            || around_symbols(bytes, at).0.ends_with(b"operator") || is_between_operands(bytes, at);
        match bytes[at] {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets -= 1,
            b'<' if brackets == 0 && !is_operator() => angles += 1,
            b'>' if brackets == 0 && !is_operator() && !bytes[..at].ends_with(b"-") => angles -= 1,
            b',' if brackets == 0 && angles == 0 => {
                items.push(start..at);
                start = list.end.min(at + 1 + usize::from(bytes[at + 1..].starts_with(b" ")));
            }
            _ => {}
        }
    }
    items.extend(Some(start..list.end).filter(|last| !last.is_empty()));
    items
}
