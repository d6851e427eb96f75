//! Spells derived types in the style of a demangled name, with `const` on the right.

/// A pointer or reference to `target`, as in `int*` and `int (*)[4]`. `sigil` is `*` or `&`.
pub(super) fn pointer(target: &str, sigil: &str) -> String {
    match target.split_at(name_position(target)) {
        (head, tail) if tail.starts_with(['(', '[']) => {
            format!("{} ({sigil}){tail}", head.trim_end())
        }
        (head, tail) => format!("{head}{sigil}{tail}"),
    }
}

pub(super) fn array(element: &str, count: u32) -> String {
    let (head, tail) = element.split_at(name_position(element));
    format!("{head}[{count}]{tail}")
}

pub(super) fn qualified(name: &str, qualifier: &str) -> String {
    let (head, tail) = name.split_at(name_position(name));
    format!("{head} {qualifier}{tail}")
}

pub(super) fn function<'a>(result: &str, params: impl Iterator<Item = &'a str>) -> String {
    format!("{result} ({})", params.collect::<Vec<_>>().join(", "))
}

/// Where a variable's name would stand in this type.
fn name_position(ty: &str) -> usize {
    if !ty.ends_with([')', ']']) {
        return ty.len();
    }
    let mut angles = 0;
    for (at, byte) in ty.bytes().enumerate() {
        let rest = &ty.as_bytes()[at + 1..];
        match byte {
            b'<' | b'{' => angles += 1,
            b'>' | b'}' => angles -= 1,
            b'(' if rest.starts_with(b"*") || rest.starts_with(b"&") => {}
            b'(' | b')' | b'[' if angles == 0 => return at,
            _ => {}
        }
    }
    ty.len()
}

#[test]
fn declarators_nest_as_in_c() {
    assert_eq!(array(&array("float", 3), 2), "float[2][3]");
    assert_eq!(pointer("int[4]", "*"), "int (*)[4]");
    let callback = pointer(&function("int", ["char*"].into_iter()), "*");
    assert_eq!(array(&qualified(&callback, "const"), 2), "int (* const[2])(char*)");
    assert_eq!(pointer(&callback, "&"), "int (*&)(char*)");
}
