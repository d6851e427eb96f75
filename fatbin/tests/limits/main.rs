//! Large and hostile input, in a gibibyte of memory and on the stack of Windows' main thread.
//! `benches/scaling.rs` times the same inputs.

mod build;
mod excess;
mod growth;
mod read;

use std::sync::{Mutex, PoisonError};

use build::*;
use fatbin::limits::{MAX_NESTING, MAX_TYPE_DEPTH, MAX_UNPACKED_SIZE};
use fatbin::types::{Declarations, Typer, demangle};
use fatbin::{Kernel, Signature};

fn confined(name: &str, work: impl FnOnce() + Send) {
    // The cap is on the whole process, so tests take turns.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(target_os = "linux")]
    {
        // Unlike a cap on addresses, this one does not count what idle threads have reserved.
        let cap = libc::rlimit { rlim_cur: 1 << 30, rlim_max: 1 << 30 };
        // SAFETY: The call only reads `cap`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &cap) }, 0);
    }
    let thread = std::thread::Builder::new().name(name.into()).stack_size(1 << 20);

    std::thread::scope(|scope| _ = thread.spawn_scoped(scope, work).unwrap());
}

#[test]
fn input_past_a_limit_is_refused_with_its_name() {
    let is_checked = |limit: &str| limit.starts_with("MAX_") || cfg!(target_os = "linux");
    for (limit, name, read, make) in excess::CASES.iter().filter(|case| is_checked(case.0)) {
        confined(name, || {
            let outcome = read(&make());
            assert!(outcome.limit.as_ref().is_some_and(|it| it.contains(limit)), "{outcome:?}");
        });
    }
}

#[test]
fn input_within_the_limits_is_read_whole() {
    const PARTS: usize = 2000;
    for (name, read, make, expected) in growth::SHAPES {
        confined(name, || {
            let outcome = read(&make(PARTS));
            assert_eq!((outcome.kernels, outcome.errors), expected(PARTS), "{outcome:?}");
            assert_eq!(outcome.limit, None);
        });
    }
}

#[test]
fn a_stated_size_is_not_allocated_on_trust() {
    for (payload, codec) in [(zstd_run(b' ', 1 << 20), ZSTD), (lz4_run(b' ', 1 << 20), LZ4)] {
        confined("a false size", || {
            let bytes = container(&ptx_entry(&payload, codec, MAX_UNPACKED_SIZE));
            let entry = fatbin::scan(&bytes).next().unwrap().unwrap().entries().next().unwrap();
            let error = entry.unwrap().data().unwrap_err().to_string();
            assert!(error.ends_with("ends after 1048576 of 2147483648 bytes"), "{error}");
        });
    }
}

#[test]
fn the_deepest_ptx_fits_the_stack() {
    let around =
        |open: &str, inner, close: &str, depth| open.repeat(depth) + inner + &close.repeat(depth);
    let depth = MAX_NESTING - 3;
    for body in [
        around("{", "ret;", "}", depth),
        format!("mov.u32 a, {};", around("-", "1", "", depth)),
        format!("mov.u32 a, {};", around("", "b", "+1", depth)),
        format!("mov.u32 a, {};", around("{1,-", "1", "}", depth)),
    ] {
        let text = ptx(format!(".entry k {{ {body} }}"));
        confined(&body[..20], || {
            assert_eq!([read::bodies(&text).kernels, read::file(&text).kernels], [1, 1])
        });
    }
}

#[test]
fn the_deepest_headers_fit_the_stack() {
    let operators = "0||1&&1|1^1&1==1<1<<1+1*";
    for (start, open, inner, close, end) in [
        ("", "struct {", "int m;", "} m;", ""),
        ("typedef int t[", &*format!("{operators}("), "1", ")", "];"),
        ("typedef int t[", "sizeof(char[", "1", "])", "];"),
        ("typedef ", "std::array<", "int", ", 1>", " t;"),
        ("typedef void t", "(void f", "()", ")", ";"),
    ] {
        confined(open, || {
            let text =
                |depth| [start, &open.repeat(depth), inner, &close.repeat(depth), end].concat();
            let is_read = |depth: &usize| Declarations::parse(text(*depth).as_bytes()).is_ok();
            let deepest = (0..2 * MAX_TYPE_DEPTH).take_while(is_read).last().unwrap();
            assert!((MAX_TYPE_DEPTH / 2..=MAX_TYPE_DEPTH).contains(&deepest), "{deepest}");
        });
    }
}

#[test]
fn the_deepest_names_fit_the_stack() {
    for (start, open, inner, close, end) in [
        ("_Z1k", "P", "i", "", ""),
        ("_Z1k", "1aI", "i", "E", ""),
        ("_Z1k", "N1a1bI", "i", "EE", ""),
        ("_Z1k", "PFv", "i", "E", ""),
        ("_Z1k", "A1_", "i", "", ""),
        ("_Z1kI", "J", "i", "E", "Evi"),
        ("_Z1kIX", "ng", "Li1E", "", "EEvi"),
        ("_Z1kIX", "cl", "Li1E", "E", "EEvi"),
        ("_Z", "Z", "1kv", "E1lv", ""),
    ] {
        confined(open, || {
            let name =
                |depth| [start, &open.repeat(depth), inner, &close.repeat(depth), end].concat();
            assert!(demangle(&name(8)).is_some() && demangle(&name(1000)).is_none());
            for depth in (8..200).step_by(7) {
                let kernel = Kernel::new(name(depth), Signature::from_layout([(0, 8)]).unwrap());
                assert_eq!(Typer::new(None).describe(&kernel).params.len(), 1);
            }
        });
    }
}
