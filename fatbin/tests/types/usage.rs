//! Fields and pointers from the way that PTX uses a parameter.

use fatbin::types::{Shape, Typer};

use crate::{kernel, show};

/// What a body shows of a struct `p` of 32 bytes.
fn fields(body: &str) -> String {
    let text = format!(".entry k(.param .align 8 .b8 p[32]) {{ {body} }}");
    let params = Typer::new(None).with_code(text.as_bytes()).describe(&kernel("k", &[32])).params;
    show(&params).replace(" p", "").replace("p {", "{")
}

#[test]
fn bits_get_the_type_of_their_arithmetic_and_no_more() {
    let body = "ld.param.v4.b32 {a, b, c, d}, [p]; mov.b32 e, a; mul.f32 x, e, e;
        div.u32 y, b, 3; setp.lt.s32 q, c, 0; xor.b32 z, d, 1;
        ld.param.b32 h, [p+16]; mov.b32 {l, m}, h; add.f16 n, l, m; ld.param.s8 s, [p+20];";
    assert_eq!(
        fields(body),
        "{0 float, 4 unsigned int, 8 int, 12 b32, 16 __half[2], 20 signed char}"
    );
}

#[test]
fn loads_are_followed_through_a_moved_address_and_through_local_memory() {
    let body = ".local .b8 depot[8]; mov.b64 a, p; add.s64 b, a, 16; ld.param.f64 x, [b+-8];
        ld.param.b32 y, [p]; mov.u64 l, depot; cvta.local.u64 s, l; st.b32 [s+4], y;
        next: ld.b32 z, [s+4]; neg.f32 z2, z; ld.param.u32 w, [p+30]; ld.param.u32 w, [p+-4];";
    assert_eq!(fields(body), "{0 float, 8 double}");
}

#[test]
fn only_the_base_of_an_address_is_a_pointer() {
    let loads = "ld.param.v2.u64 {a, b}, [p];";
    for (body, expected) in [
        (
            "cvta.to.global.u64 g, a; add.s64 c, b, g; ld.global.f32 x, [c];",
            "{0 float*, 8 long long}",
        ),
        ("shl.b64 i, b, 3; add.s64 c, i, a; st.f64 [c], x;", "{0 double*, 8 long long}"),
        // Either may be the pointer.
        ("add.s64 c, a, b; ld.global.f32 x, [c];", "{0 b64, 8 b64}"),
        ("tex.1d.v4.f32.s32 {x, y, z, w}, [a, {i}]; ld.shared.f32 v, [b];", "{0 b64, 8 b64}"),
        ("cp.async.ca.shared.global [a], [b], 4;", "{0 b64, 8 void*}"),
        ("ld.global.b64 c, [a]; ld.global.f32 x, [c]; ld.b32 y, [b];", "{0 float**, 8 b32*}"),
        (
            "ld.f32 x, [a]; ld.f64 y, [a+8]; ld.f32 z, [b]; st.v2.b64 [b], {u, v};",
            "{0 void*, 8 float*}",
        ),
    ] {
        assert_eq!(fields(&format!("{loads} {body}")), expected, "{body}");
    }
}

#[test]
fn a_store_of_either_a_float_or_an_integer_gives_its_pointer_no_type() {
    let stores =
        |value: &str| fields(&format!("ld.param.u64 a, [p]; {value} st.global.b32 [a], v;"));
    assert_eq!(stores("add.f32 f, x, y; add.s32 i, j, k; selp.b32 v, f, i, q;"), "{0 void*}");
    // Code that picks a float apart, or builds one, is no such case.
    assert_eq!(stores("add.f32 v, x, y; add.s32 i, v, k;"), "{0 float*}");
    assert_eq!(stores("add.s32 v, j, k; mul.f32 f, v, v;"), "{0 float*}");
}

#[test]
fn a_name_that_is_used_again_is_another_value() {
    let reused = "ld.param.b32 r, [p]; neg.f32 x, r; ld.param.b32 r, [p+4]; rem.s32 y, r, 3;";
    assert_eq!(fields(reused), "{0 float, 4 int}");
    let hidden = "ld.param.b32 t, [p]; { .reg .f32 t; ld.param.b32 t, [p+4]; neg.f32 x, t; } rem.s32 y, t, 3;";
    assert_eq!(fields(hidden), "{0 int, 4 float}");
    let looped = "ld.param.b64 a, [p]; top: st.f32 [a], x; add.s64 a, a, 4; @q bra top;";
    assert_eq!(fields(looped), "{0 float*}");
}

#[test]
fn ptx_for_another_layout_or_with_a_bad_body_gives_less() {
    let text = b".entry k(.param .u64 k_param_0) { ld.param.u64 a, [k_param_0]; st.f32 [a], x; }
        .entry bad(.param .f32 bad_param_0) { ld , ; }";
    let typer = Typer::new(None).with_code(text);
    let types = |name, sizes| show(&typer.describe(&kernel(name, sizes)).params);
    assert_eq!(
        [types("k", &[8]), types("k", &[8, 8]), types("bad", &[4])],
        ["float*", "?; ?", "float"]
    );
}

#[test]
fn a_void_pointer_keeps_its_name_and_gains_an_element() {
    let text = b".entry _Z1kPv(.param .u64 p) { ld.param.u64 a, [p]; st.f64 [a], x; }";
    let params = Typer::new(None).with_code(text).describe(&kernel("_Z1kPv", &[8])).params;
    assert_eq!(show(&params), "void* p");
    assert!(
        matches!(params[0].shape(), Shape::Pointer(Some(element)) if element.name() == "double")
    );
}

#[test]
fn a_long_chain_takes_little_time_in_either_order() {
    let steps: Vec<_> =
        (0..30_000).map(|n| format!("l{n}: add.s64 a{}, a{n}, 4;", n + 1)).collect();
    let backward: Vec<_> = steps.iter().rev().cloned().collect();
    for steps in [steps, backward] {
        let body = format!("ld.param.b64 a0, [p]; {} end: st.f32 [a30000], x;", steps.concat());
        assert_eq!(fields(&body), "{0 float*}");
    }
}

#[test]
fn damaged_bodies_never_panic() {
    let bytes = fatbin_fixtures::read("types/untyped.fatbin");
    let entries = fatbin::scan(&bytes).next().unwrap().unwrap().entries().flatten();
    let entry = entries.into_iter().find(|entry| entry.kind() == fatbin::Kind::Ptx).unwrap();
    let text = String::from_utf8(entry.data().unwrap()).unwrap();
    let module = entry.module().unwrap();
    let words: Vec<_> = text.split_inclusive([' ', ',', ';', '+', '[', ']', '.']).collect();
    let extremes = ["0x7FFFFFFFFFFFFFFF]", "4294967295]", "-9223372036854775808;", "{a},", "_,"];
    let mut random = fastrand::Rng::with_seed(2);
    let mut records = 0;
    for _ in 0..60 {
        let mut damaged = words.clone();
        for _ in 0..300 {
            // A word with the same ending often leaves the statement sound.
            let at = random.usize(..words.len());
            let others = words.iter().skip(random.usize(..words.len())).take(40).chain(&extremes);
            damaged[at] = others
                .copied()
                .find(|w| w.chars().last() == words[at].chars().last())
                .unwrap_or("");
        }
        let typer = Typer::new(None).with_code(damaged.concat().as_bytes());
        let params = module.kernels().iter().flat_map(|kernel| typer.describe(kernel).params);
        records +=
            params.filter(|p| matches!(p.shape(), Shape::Record(f) if f[0].name.is_none())).count();
    }
    assert!(records > 50, "{records}");
}

#[test]
fn a_zero_that_presets_several_loads_does_not_tie_their_types() {
    let body = "ld.param.v2.b64 {a, b}, [p]; mov.b32 zero, 0; next: mov.b32 also, zero;
        mov.b32 x, also; @q ld.global.b32 x, [a]; add.f32 s, x, x;
        mov.b32 y, also; @q ld.global.b32 y, [b]; rem.s32 t, y, 7;";
    assert_eq!(fields(body), "{0 float*, 8 int*}");
}

/// The directions of the two pointers that `p` starts with, and its unread bytes.
fn claims(body: &str) -> String {
    let text = format!(".entry k(.param .b8 p[32]) {{ ld.param.v2.b64 {{a, b}}, [p]; {body} }}");
    let params = Typer::new(None).with_code(text.as_bytes()).describe(&kernel("k", &[32])).params;
    let [a, b] = [0, 8].map(|offset| params[0].access_at(offset).map_or("?", |it| it.name()));
    format!("{a} {b} {:?}", params[0].unread.as_ref())
}

#[test]
fn directions_follow_copies_one_way_and_end_where_a_pointer_gets_away() {
    for (body, expected) in [
        ("selp.b64 c, a, b, q; ld.global.f32 x, [c]; st.global.f32 [a], x;", "read_write read"),
        ("cp.async.ca.shared.global [s], [a], 4; red.global.add.f32 [b], x;", "read read_write"),
        ("ld.global.f32 x, [a]; st.global.b64 [b], a;", "? write"),
        ("ld.global.f32 x, [a]; xor.b64 c, a, 8; st.global.f32 [c], x;", "? ?"),
        ("ld.f32 x, [a]; { .param .b64 arg; st.param.b64 [arg], a; call f, (arg); }", "? ?"),
        (".local .b8 l[8]; st.local.b64 [l], a; ld.local.b64 c, [l]; st.f32 [c], x;", "write ?"),
        (".local .b8 l[8]; st.local.b64 [l], a; ld.f32 x, [a]; call f, (l);", "? ?"),
    ] {
        assert_eq!(claims(body), format!("{expected} Some([16..32])"), "{body}");
    }
}

#[test]
fn no_byte_is_unread_where_an_address_in_the_parameter_cannot_be_followed() {
    for body in [
        "mov.b64 c, p; add.s64 d, c, i; ld.param.b32 x, [d];",
        "mov.b64 c, p; top: ld.param.b32 x, [c]; add.s64 c, c, 4; @q bra top;",
        "cvta.param.u64 c, p; st.global.b64 [g], c;",
        "cvta.param.u64 c, p; prefetch.tensormap [c];",
        "this is no instruction;",
    ] {
        assert!(claims(body).ends_with("None"), "{body}");
    }
}

#[test]
fn an_array_ends_where_the_next_begins_though_their_index_is_shared() {
    let body = "mov.b64 a, p; mul.wide.u32 o, i, 4; add.s64 b, a, o; ld.param.f32 x, [b];
        add.s64 c, b, o; ld.param.f64 y, [c+8];";
    assert_eq!(fields(body), "{0 float[2], 8 double[3]}");
}
