//! Text for people.

use std::borrow::Cow;

/// Escapes control characters, so that a name from a file cannot command the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_control) {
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
    let digits = usize::from(!bytes.is_multiple_of(unit) && bytes / unit < 100);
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

/// Fits text into `width` columns: first by folding template arguments from the inside out, then
/// by cutting its middle.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    let fits = |text: &str| text.chars().nth(width).is_none();
    if fits(text) {
        return text.into();
    }
    let mut folded = String::new();
    for depth in (0..4).rev() {
        folded = fold_templates(text, depth);
        if fits(&folded) {
            return folded.into();
        }
    }
    let chars: Vec<char> = folded.chars().collect();
    let tail = width / 3;
    let head = width.saturating_sub(tail + 1);
    chars[..head].iter().chain(&['…']).chain(&chars[chars.len() - tail..]).copied().collect()
}

/// Writes `<…>` for each list of template arguments that lies inside `depth` others.
pub fn fold_templates(text: &str, depth: usize) -> String {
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
    let name = "run<Outer<Inner<float, 128>>>(int)";
    assert_eq!(shorten(name, 34), name);
    assert_eq!(shorten(name, 30), "run<Outer<Inner<…>>>(int)");
    assert_eq!(shorten(name, 12), "run<…>(int)");
    assert_eq!(shorten(name, 6), "run…t)");
}

#[test]
fn control_codes_become_text() {
    assert_eq!(printable("a\x1b[2J\n\u{9b}é"), "a\\u{1b}[2J\\n\\u{9b}é");
}
