//! Prints where each kernel's parameters lie on one GPU.
//!
//!     cargo run --example layouts -- fixtures/built/layouts.fatbin sm_90

use std::io::Write;

use fatbin::Gpu;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, gpu] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: layouts FILE GPU".into());
    };
    let (bytes, gpu): (_, Gpu) = (std::fs::read(path)?, gpu.parse()?);
    let mut out = std::io::stdout().lock();

    for container in fatbin::scan(&bytes) {
        let Some(entry) = container?.entry_for(gpu)? else { continue };
        for kernel in entry.module()?.for_gpu(gpu).kernels() {
            let description = kernel.describe();
            writeln!(out, "{}", description.function().unwrap_or(kernel.name()))?;
            for param in &description.params {
                let ty = param.ty.as_ref().map_or("?", |ty| ty.name());
                writeln!(out, "  offset {:>4}  size {:>4}  {ty}", param.offset, param.size)?;
            }
        }
    }
    Ok(())
}
