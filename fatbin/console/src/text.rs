//! Text for people.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};

pub(crate) const TAG_DIGITS: usize = 6;

/// Whether a character commands a terminal, breaks a line or changes the direction of text.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters, so that a name from a file cannot command the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if crate::json::is_plain(text.as_bytes()) || !text.contains(is_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_control(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// A number of bytes, such as `812 B` or `4.5 MiB`.
pub fn size(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = bytes.max(1).ilog(1024);
    let (unit, name) = (1_u64 << (10 * power), units[power as usize]);
    if bytes.is_multiple_of(unit) {
        return format!("{} {name}", bytes / unit);
    }
    let digits = usize::from(bytes / unit < 100);
    format!("{:.digits$} {name}", bytes as f64 / unit as f64)
}

/// A count with its noun, such as `1 entry` or `3 entries`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (number.try_into().unwrap_or(u64::MAX), noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (number, Some(stem)) => format!("{number} {stem}ies"),
        (number, None) if noun.ends_with("ch") || noun.ends_with('s') => {
            format!("{number} {noun}es")
        }
        (number, None) => format!("{number} {noun}s"),
    }
}

/// A value, or a dash if it is not known.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Fits text into `width` columns: first by folding nested template arguments from the inside out,
/// then by cutting its middle. The instances of a template may differ only in what is left out, so
/// a shortened one ends in a tag of the whole, as in `run<Tile<…>>(int) #5e1f07`.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    let fits = |text: &str, width| text.chars().nth(width).is_none();
    if fits(text, width) {
        return text.into();
    }
    let is_instance = text.ends_with('>') || text.contains(">(");
    let tag = if is_instance { format!(" #{}", tag(text)) } else { String::new() };
    let width = width.saturating_sub(tag.len());
    let mut folded = String::new();
    for depth in (1..4).rev() {
        folded = fold_templates(text, depth);
        if fits(&folded, width) {
            return (folded + &tag).into();
        }
    }
    let chars: Vec<char> = folded.chars().collect();
    let (head, tail) = (&chars[..width.saturating_sub(1) / 2], &chars[chars.len() - width / 2..]);
    head.iter().chain(&['…']).chain(tail).copied().chain(tag.chars()).collect()
}

/// A few hex digits that tell this text from others.
pub(crate) fn tag(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_bytes());
    format!("{:0TAG_DIGITS$x}", hasher.finish() >> (64 - 4 * TAG_DIGITS))
}

/// Writes `<…>` for each list of template arguments that lies inside `depth` others.
fn fold_templates(text: &str, depth: usize) -> String {
    let mut folded = String::new();
    let (mut level, mut previous) = (0, ' ');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_operator = previous == ')' && chars.peek() == Some(&'(') || previous == '-';
        if c == '>' && !is_operator {
            level = usize::saturating_sub(level, 1);
        }
        if level <= depth {
            folded.push(c);
        }
        if c == '<' && !is_operator {
            folded.extend((level == depth).then_some('…'));
            level += 1;
        }
        previous = c;
    }
    folded
}

#[test]
fn sizes_have_three_digits_or_so() {
    let sizes = [0, 1023, 1024, 1536, 150 << 20 | 1].map(size);
    assert_eq!(sizes, ["0 B", "1023 B", "1 KiB", "1.5 KiB", "150 MiB"]);
}

#[test]
fn names_lose_their_innermost_arguments_first() {
    let name = "run<Outer<Inner<float, 128, true>>>(int)";
    let untagged = |width| shorten(name, width).split(" #").next().unwrap().to_owned();
    assert_eq!(
        [40, 39, 30, 18].map(untagged),
        [name, "run<Outer<Inner<…>>>(int)", "run<Outer<…>>(int)", "run<…(int)"]
    );
    assert_eq!(shorten("a_plain_name", 7), "a_p…ame");
}

#[test]
fn shortened_instances_stay_apart() {
    let names =
        (0..50).map(|size| format!("gemm<Tile<Shape<{size}, 64>, float>, Epilogue>(Params)"));
    for width in [24, 36, 48] {
        let short = names.clone().map(|name| shorten(&name, width).into_owned());
        let short: std::collections::HashSet<_> = short.collect();
        assert!(short.len() == 50 && short.iter().all(|name| name.chars().count() <= width));
    }
}

#[test]
fn control_codes_become_text() {
    assert_eq!(printable("a\x1b[2J\n\u{9b}é"), "a\\u{1b}[2J\\n\\u{9b}é");
}
