//! Images from bare pointers. Each ends at an unreadable page, so a read past it would crash.

use fatbin::{ErrorKind, Image, ImageKind};
use fatbin_fixtures::{Guarded, read};

fn at(address: usize) -> fatbin::Result<Image<'static>> {
    // SAFETY: The image is copied while the test still holds its memory.
    unsafe { Image::from_ptr(address as _) }.map(Image::into_owned)
}

fn wrapper(version: usize, code: usize, second: usize) -> Guarded {
    Guarded::new(&[0x4662_43B1 | version << 32, code, second].map(usize::to_le_bytes).concat())
}

#[test]
fn kind_and_length_come_from_the_pointer_alone() {
    for (name, kind) in [
        ("layouts.cu12.sm_80.cubin", ImageKind::Cubin),
        ("layouts.cu13.sm_120.cubin", ImageKind::Cubin),
        ("relocatable.cubin", ImageKind::Cubin),
        ("layouts.fatbin", ImageKind::Fatbin),
        ("libsmall.a", ImageKind::Archive),
        ("tile.tilebc", ImageKind::Tile),
        ("triton.ptx", ImageKind::Ptx),
    ] {
        let bytes = read(name);
        let terminator = &[0][..usize::from(kind == ImageKind::Ptx)];
        let image = at(Guarded::new(&[&bytes, terminator].concat()).address()).unwrap();
        assert!(image.kind() == kind && image.bytes() == bytes, "{name}: {image:?}");
    }
}

#[test]
fn wrappers_are_followed() {
    let [linked, prelinked] =
        ["small.cu12.sm_90a.cubin", "layouts.fatbin"].map(|n| Guarded::new(&read(n)));
    let list = [prelinked.address(), 0];
    let first = at(wrapper(1, prelinked.address(), 1).address()).unwrap();
    assert!(first.bytes() == read("layouts.fatbin") && first.prelinked().is_empty());

    let second = at(wrapper(2, linked.address(), list.as_ptr() as usize).address()).unwrap();
    let size = |kernel, gpu: &str| second.signature(kernel, gpu.parse().unwrap()).map(|s| s.size());
    assert_eq!(size("scale", "90").unwrap(), 16);
    assert_eq!(size("aligned_64", "120").unwrap(), 129);
    assert_eq!(size("aligned_64", "90").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(size("scale", "70").unwrap_err().to_string(), "the image has no code for sm_70");
}

#[test]
fn bad_images_are_errors() {
    let cause = |memory: Guarded| at(memory.address()).unwrap_err().to_string();
    assert!(at(0).is_err());
    assert!(cause(Guarded::new(b"P\0")).contains("not PTX"));
    assert!(cause(wrapper(3, 0, 0)).contains("version 3"));
    assert!(cause(wrapper(1, 8, 0)).contains("no image at 0x8"));
    assert!(cause(Guarded::new(&read("small.fatbin")[..100])).contains("unmapped"));
    // This size ends in the readable memory beyond the guard.
    let mut leaping = read("small.fatbin");
    leaping[8..16].copy_from_slice(&500_000_u64.to_le_bytes());
    assert!(cause(Guarded::new(&leaping)).contains("unmapped"));
    assert!(cause(Guarded::new(&read("relocatable.cubin")[..100])).contains("headers are damaged"));
}
