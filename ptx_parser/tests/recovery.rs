//! Odd text changes nothing, and bad text costs only its own declaration.

use ptx_parser::{Item, parse, parse_header};

fn names(source: &[u8]) -> (Vec<&str>, Vec<String>) {
    let module = parse(source);
    (
        module.kernels().map(|k| k.name).collect(),
        module.errors.iter().map(|e| e.to_string()).collect(),
    )
}

#[test]
fn bodies_hide_braces_in_comments_and_strings() {
    let source = br#".entry a() { { teleport.sync.b4096 {%r1, %r2}, 8/2; } // } "
        /* } " */ .pragma "} \" // {"; }
        .entry b() { .pragma "/*"; }"#;
    assert_eq!(names(source), (vec!["a", "b"], vec![]));
    assert!(parse(source).kernels().all(|k| k.body.unwrap().text().ends_with(b"; }")));
}

#[test]
fn encodings_change_neither_kernels_nor_errors() {
    let plain = "// note\n.version 8.0\n.target sm_80\n.entry a(.param .u8 x) { // in\n}\n.entry b(]) {}\n.entry c {}";
    let expected = names(plain.as_bytes());
    assert_eq!((expected.0.len(), expected.1.len()), (2, 1));
    let latin1 = plain.replace("note", "n?te").replace("in\n", "?n\n");
    for variant in [
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        format!("\u{FEFF}{plain}").into_bytes(),
        format!("{plain}\0\0\0").into_bytes(),
        latin1.bytes().map(|byte| if byte == b'?' { 0xE9 } else { byte }).collect(),
    ] {
        assert_eq!(names(&variant), expected);
        assert_eq!(parse_header(&variant).unwrap().target, ["sm_80"]);
    }
}

#[test]
fn an_error_gives_line_column_and_text() {
    let module = parse(b".version 8.0\n.entry k(\n  .param .align 3 .b8 x[4]\n) {}");
    let [error] = &module.errors[..] else { panic!("{module:?}") };
    assert_eq!((error.line(), error.column()), (3, 10));
    assert_eq!(
        error.to_string(),
        "line 3, column 10: alignment 3 is not a power of two, in `.param .align 3 .b8 x[4]`"
    );
}

#[test]
fn a_bad_declaration_loses_only_itself() {
    for (bad, cause) in [
        (".entry bad(.param .u32) {}", "unexpected `)`"),
        (".entry bad(.param .u32 x {}", "unexpected `{`"),
        (".entry bad(.param .u32 x", "ends early"),
        (".entry bad() { { }", "never closed"),
        (".entry bad(.param .b8 x[2*4]) {}", "unexpected `*`; expected `]`"),
        (".entry bad(.param .b8 x[99999999999999999999]) {}", "64 bits"),
        (".global .u32 x = ;", "unexpected `;`"),
        (".global .u32 x", "ends early"),
        (".global .align 4 x;", "has no type"),
        (".file 1 \"open", "not closed"),
        ("} ` \u{E9}", "unexpected `}`"),
        (&format!(".global .u32 x = {}1;", "-".repeat(100_000)), "MAX_NESTING"),
    ] {
        let source = format!(".entry first {{}}\n{bad}\n.visible .entry last() {{}}");
        let (kernels, errors) = names(source.as_bytes());
        assert_eq!(kernels, ["first", "last"], "{bad:.80}");
        assert!(errors.len() == 1 && errors[0].starts_with("line 2,"), "{errors:?}");
        assert!(errors[0].contains(cause), "{errors:?}");
    }
}

#[test]
fn unknown_directives_are_data() {
    let module = parse(b".target sm_80 .novel 1, 2; .other { x } .fancy .entry k {}");
    assert_eq!(module.errors, []);
    assert!(matches!(
        module.items[..],
        [Item::Unknown("novel"), Item::Unknown("other"), Item::Unknown("fancy"), Item::Function(_)]
    ));
}

#[test]
fn other_text_is_not_ptx() {
    for text in ["", "// only a comment", "int main() {}", "version = 1", "\0.version 8.0"] {
        assert!(parse_header(text.as_bytes()).is_none(), "{text}");
    }
}
