//! An input past each limit, for each way to reach it.

use fatbin::limits::*;

use crate::build::*;
use crate::read::{Reader, bodies, file, header};

/// What its refusal says, what it is, how to read it and how to make it.
pub type Case = (&'static str, &'static str, Reader, fn() -> Vec<u8>);

const NO_MEMORY: &str = "no memory";

fn long_name() -> String {
    "n".repeat(MAX_NAME_LENGTH + 1)
}

fn bomb(payload: Vec<u8>, codec: u64, size: u64) -> Vec<u8> {
    container(&ptx_entry(&payload, codec, size))
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    ("MAX_UNPACKED_SIZE", "a stated size", file, || {
        bomb(zstd_run(b' ', 1 << 20), ZSTD, MAX_UNPACKED_SIZE + 1)
    }),
    (NO_MEMORY, "zstd that unpacks to the limit", file, || {
        bomb(zstd_run(b' ', MAX_UNPACKED_SIZE), ZSTD, MAX_UNPACKED_SIZE)
    }),
    (NO_MEMORY, "LZ4 that unpacks to the limit", file, || {
        bomb(lz4_run(b' ', MAX_UNPACKED_SIZE), LZ4, MAX_UNPACKED_SIZE)
    }),
    (NO_MEMORY, "zstd that leaves no room to parse it", file, || {
        bomb(zstd_run(b',', 768 << 20), ZSTD, 768 << 20)
    }),
    ("MAX_ERRORS", "zstd that unpacks to 32 MiB of semicolons", file, || {
        bomb(zstd_run(b';', 32 << 20), ZSTD, 32 << 20)
    }),
    ("MAX_TOKENS", "zstd that unpacks to 32 MiB of commas", file, || {
        bomb(zstd_run(b',', 32 << 20), ZSTD, 32 << 20)
    }),
    ("MAX_ARCHIVE_DEPTH", "archives in archives", file, || {
        (0..=MAX_ARCHIVE_DEPTH).fold(ptx(""), |inner, _| archive(&member("inner/", &inner)))
    }),
    ("MAX_NAME_LENGTH", "a member's name", file, || {
        archive(&[member("//", long_name().as_bytes()), member("/0", b"")].concat())
    }),
    ("MAX_NAME_LENGTH", "a BSD member's name", file, || {
        archive(&member(&format!("#1/{}", long_name().len()), long_name().as_bytes()))
    }),
    ("MAX_NAME_LENGTH", "a PTX kernel's name", file, || ptx(format!(".entry {} {{}}", long_name()))),
    ("MAX_NAME_LENGTH", "a PTX variable's name", file, || ptx(format!(".global .b8 {};", long_name()))),
    ("MAX_NAME_LENGTH", "a cubin kernel's name", file, || cubin(|it| _ = it.kernel(&long_name(), (0, 0)))),
    ("MAX_OVERLAP", "members with one long name", file, || {
        archive(&[member("//", &[b'n'; 60_000]), member("/0", b"").repeat(20_000)].concat())
    }),
    ("MAX_OVERLAP", "members of a group with one text", file, || {
        container(&group(20_000, &ptx(".entry k {}".repeat(100_000))))
    }),
    ("MAX_OVERLAP", "symbols with one long name", file, || cubin(|it| {
        let name = it.kernel(&"n".repeat(60_000), (0, 0));
        (0..50_000).for_each(|_| it.symbol(name));
    })),
    ("MAX_OVERLAP", "sections with one long name", file, || cubin(|it| {
        let name = it.store(format!(".nv.info.{}", "n".repeat(60_000)));
        (0..50_000).for_each(|_| it.section(name, (0, 0)));
    })),
    ("MAX_OVERLAP", "kernels with one long list of parameters", file, || cubin(|it| {
        let params = it.params(30_000, 1, 1);
        (0..10_000).for_each(|index| _ = it.kernel(&format!("k{index}"), params));
    })),
    ("MAX_OVERLAP", "parameters at one offset", file, || cubin(|it| {
        let params = it.params(60_000, 60_000, 0);
        it.kernel("k", params);
    })),
    ("MAX_PARAM_COUNT", "a cubin's parameters", file, || cubin(|it| {
        let params = it.params(MAX_PARAM_COUNT + 1, 0, 0);
        it.kernel("k", params);
    })),
    ("MAX_PARAM_COUNT", "PTX parameters", file, || {
        ptx(format!(".entry k({}.param .texref t) {{}}", ".param .texref t,".repeat(MAX_PARAM_COUNT)))
    }),
    ("MAX_PARAM_SIZE", "a parameter's size", file, || ptx(".entry k(.param .b8 p[65536]) {}")),
    ("MAX_PARAM_SIZE", "its offset on sm_90 alone", file, || {
        ptx(".entry k(.param .align 512 .b8 p[65100]) {}")
    }),
    ("MAX_SYMBOLS", "a cubin's symbols", file, || cubin(|it| (0..MAX_SYMBOLS).for_each(|_| it.symbol((0, 0))))),
    ("MAX_SYMBOLS", "a cubin's sections", file, || {
        cubin(|it| (0..MAX_SYMBOLS).for_each(|_| it.section((0, 0), (0, 0))))
    }),
    ("MAX_SYMBOLS", "PTX variables", file, || ptx(format!(".global .b8 {}v;", "v,".repeat(MAX_SYMBOLS)))),
    ("MAX_SYMBOLS", "PTX variables with many attributes", file, || {
        ptx(format!(".global .attribute({}.a) .b8 {}v;", ".a,".repeat(50_000), "v,".repeat(50_000)))
    }),
    ("MAX_ERRORS", "a cubin's bad kernels", file, || cubin(|it| {
        let name = it.store("k");
        (0..=MAX_ERRORS).for_each(|_| it.symbol(name));
    })),
    ("MAX_ERRORS", "bad PTX kernels", file, || ptx(".entry k(.param .q7 p) {}".repeat(MAX_ERRORS + 1))),
    ("MAX_TOKENS", "PTX directives", file, || ptx(".a;".repeat(MAX_TOKENS / 2))),
    ("MAX_TOKENS", "a PTX initialiser", file, || {
        ptx(format!(".global .b8 v[] = {{{}0}};", "0,".repeat(MAX_TOKENS / 2)))
    }),
    ("MAX_TOKENS", "a PTX body", bodies, || ptx(format!(".entry k {{{}}}", "a b;".repeat(MAX_TOKENS / 3 + 1)))),
    ("MAX_NESTING", "PTX blocks", bodies, || {
        ptx(format!(".entry k {}{}", "{".repeat(MAX_NESTING + 1), "}".repeat(MAX_NESTING + 1)))
    }),
    ("MAX_NESTING", "a PTX value", file, || ptx(format!(".global .b8 v = {}1;", "-".repeat(MAX_NESTING + 1)))),
    ("MAX_TYPE_DEPTH", "structs in structs", header, || "struct {".repeat(MAX_TYPE_DEPTH + 1).into()),
    ("MAX_TYPE_DEPTH", "macros in macros", header, || {
        (each(MAX_TYPE_DEPTH + 1, |n| format!("#define M{n} M{}\n", n + 1)) + "M0").into()
    }),
    ("MAX_TOKENS", "macros that double", header, || {
        (each(40, |n| format!("#define M{n} M{0} M{0}\n", n + 1)) + "#if M0\n#endif").into()
    }),
    ("MAX_TOKENS", "a long macro that comes to nothing", header, || {
        format!("#define M(a) {}\n{}", "a ".repeat(100_000), "M()".repeat(100_000)).into()
    }),
    ("MAX_TYPE_MEMORY", "typedefs of a large struct", header, || {
        let members = each(10_000, |n| format!("int m{n};"));
        (format!("struct S {{{members}}};") + &each(10_000, |n| format!("typedef S T{n};"))).into()
    }),
    ("MAX_NAME_LENGTH", "typedefs that double a name", header, || {
        each(60, |n| format!("typedef P<T{n}, T{n}> T{};", n + 1)).into()
    }),
    ("MAX_IDENTIFIER_LENGTH", "a word", header, || "n".repeat(MAX_IDENTIFIER_LENGTH + 1).into()),
    ("MAX_IDENTIFIER_LENGTH", "a namespace", header, || format!("namespace {}n {{}}", "n::".repeat(1000)).into()),
];
