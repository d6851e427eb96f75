//! Opaque objects through which a kernel reaches memory.

use std::ffi::c_void;

use fatbin_driver::Code;
use fatbin_recording::records::{Event, TensorForm, TensorMap};

use super::slice;
use crate::session::Session;

type Opaque = *const c_void;
type Descriptor = *const [u64; 16];

wrappers! {
    cuTexObjectCreate(handle: *mut u64, resource: Opaque, description: Opaque, view: Opaque)
        => |call| call.then(|session| texture(session, *handle, false, true));
    cuSurfObjectCreate(handle: *mut u64, resource: Opaque) => |call| call.then(|session| texture(session, *handle, true, true));
    cuTexObjectDestroy(handle: u64) => |call| call.then(|session| texture(session, handle, false, false));
    cuSurfObjectDestroy(handle: u64) => |call| call.then(|session| texture(session, handle, true, false));

    cuTensorMapEncodeTiled(map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
                           tile: *const u32, steps: *const u32, interleave: i32, swizzle: i32, promotion: i32, fill: i32)
        => |call| call.then(|session| {
            let form = TensorForm::Tiled { tile: slice(tile, rank).into() };
            let options = [interleave, swizzle, promotion, fill];
            encoded(session, map, TensorMap { address, form, options, ..tensor(ty, rank, sizes, strides, steps) });
        });
    cuTensorMapEncodeIm2col(map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
                            lower: *const i32, upper: *const i32, channels: u32, pixels: u32, steps: *const u32,
                            interleave: i32, swizzle: i32, promotion: i32, fill: i32)
        => |call| call.then(|session| {
            let [lower, upper] = [lower, upper].map(|corner| slice(corner, rank.saturating_sub(2)).into());
            let (form, options) = (TensorForm::Im2col { lower, upper, channels, pixels }, [interleave, swizzle, promotion, fill]);
            encoded(session, map, TensorMap { address, form, options, ..tensor(ty, rank, sizes, strides, steps) });
        });
    cuTensorMapEncodeIm2colWide(map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
                                lower: i32, upper: i32, channels: u32, pixels: u32, steps: *const u32,
                                interleave: i32, mode: i32, swizzle: i32, promotion: i32, fill: i32)
        => |call| call.then(|session| {
            let form = TensorForm::Im2colWide { lower, upper, channels, pixels, mode };
            let options = [interleave, swizzle, promotion, fill];
            encoded(session, map, TensorMap { address, form, options, ..tensor(ty, rank, sizes, strides, steps) });
        });
    cuTensorMapReplaceAddress(map: Descriptor, address: u64)
        => |call| call.between(
            |session| Some(session.state().allocations.live.tensor_map(slice(map.cast(), 128)).cloned()),
            |session, old| encoded(session, map, TensorMap { address, ..old.as_deref().cloned().unwrap_or_default() }),
        );
}

fn texture(session: &Session, handle: u64, is_surface: bool, is_live: bool) {
    session.state().recorder.event(&Event::Texture { handle, is_surface, is_live });
}

unsafe fn tensor(
    data_type: i32,
    rank: u32,
    sizes: *const u64,
    strides: *const u64,
    steps: *const u32,
) -> TensorMap {
    // SAFETY: The driver has just read these arrays. The first dimension has no stride.
    let (sizes, strides, steps) =
        unsafe { (slice(sizes, rank), slice(strides, rank.saturating_sub(1)), slice(steps, rank)) };
    TensorMap {
        data_type,
        sizes: sizes.into(),
        strides: strides.into(),
        steps: steps.into(),
        ..TensorMap::default()
    }
}

unsafe fn encoded(session: &Session, descriptor: Descriptor, mut map: TensorMap) {
    // SAFETY: The driver has just written the descriptor.
    let bytes = unsafe { slice(descriptor.cast::<u8>(), 128) };
    map.descriptor = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let mut state = session.state();
    if state.allocations.live.tensor_map(bytes).is_none_or(|known| **known != map) {
        state.recorder.event(&Event::TensorMap(map.clone()));
        state.allocations.live.add_tensor_map(map);
    }
}
