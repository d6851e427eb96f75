//! With MinGW, has the C++ library linked statically, so that nothing needs `libstdc++-6.dll`.

use std::env::var;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if var("TARGET")?.ends_with("windows-gnu") {
        let mut compiler = cc::Build::new().cpp(true).get_compiler().to_command();
        let found =
            String::from_utf8(compiler.arg("-print-file-name=libstdc++.a").output()?.stdout)?;
        // The linker prefers an import library, but takes the first folder that has either kind.
        let out = var("OUT_DIR")?;
        std::fs::copy(found.trim_end(), Path::new(&out).join("libstdc++.a"))?;
        println!("cargo::rustc-link-search=native={out}");
    }
    Ok(())
}
