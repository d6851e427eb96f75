//! Tensor maps, which are opaque: only the calls that make them tell which memory they name.

use fatbin_driver::Code;
use fatbin_recording::records::{Event, TensorForm, TensorMap};

use super::slice;
use crate::session::Session;

type Descriptor = *const [u64; 16];

wrappers! {
    cuTensorMapEncodeTiled(
        map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
        tile: *const u32, steps: *const u32, interleave: i32, swizzle: i32, promotion: i32,
        fill: i32
    ) => |call| call.then(|session| {
        let form = TensorForm::Tiled { tile: slice(tile, rank).into() };
        let options = [interleave, swizzle, promotion, fill];
        let tensor = tensor(ty, rank, sizes, strides, steps);
        encoded(session, map, TensorMap { address, form, options, ..tensor });
    });
    cuTensorMapEncodeIm2col(
        map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
        lower: *const i32, upper: *const i32, channels: u32, pixels: u32, steps: *const u32,
        interleave: i32, swizzle: i32, promotion: i32, fill: i32
    ) => |call| call.then(|session| {
        // The corners have no entries for the batch and the channel.
        let lower = slice(lower, rank.saturating_sub(2)).into();
        let upper = slice(upper, rank.saturating_sub(2)).into();
        let form = TensorForm::Im2col { lower, upper, channels, pixels };
        let options = [interleave, swizzle, promotion, fill];
        let tensor = tensor(ty, rank, sizes, strides, steps);
        encoded(session, map, TensorMap { address, form, options, ..tensor });
    });
    cuTensorMapEncodeIm2colWide(
        map: Descriptor, ty: i32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
        lower: i32, upper: i32, channels: u32, pixels: u32, steps: *const u32, interleave: i32,
        mode: i32, swizzle: i32, promotion: i32, fill: i32
    ) => |call| call.then(|session| {
        let form = TensorForm::Im2colWide { lower, upper, channels, pixels, mode };
        let options = [interleave, swizzle, promotion, fill];
        let tensor = tensor(ty, rank, sizes, strides, steps);
        encoded(session, map, TensorMap { address, form, options, ..tensor });
    });
    cuTensorMapReplaceAddress(map: Descriptor, address: u64)
        => |call| call.between(
            |session| {
                let bytes = slice(map.cast(), 128);
                Some(session.state().allocations.live.current().tensor_map(bytes).cloned())
            },
            |session, old| {
                let old = old.as_deref().cloned().unwrap_or_default();
                encoded(session, map, TensorMap { address, ..old });
            },
        );
}

unsafe fn tensor(
    data_type: i32,
    rank: u32,
    sizes: *const u64,
    strides: *const u64,
    steps: *const u32,
) -> TensorMap {
    // SAFETY: The driver has just read these arrays. The first dimension has no stride.
    unsafe {
        TensorMap {
            data_type,
            sizes: slice(sizes, rank).into(),
            strides: slice(strides, rank.saturating_sub(1)).into(),
            steps: slice(steps, rank).into(),
            ..TensorMap::default()
        }
    }
}

unsafe fn encoded(session: &Session, descriptor: Descriptor, mut map: TensorMap) {
    // SAFETY: The driver has just written the descriptor.
    let bytes = unsafe { slice(descriptor.cast::<u8>(), 128) };
    map.descriptor = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let mut state = session.state();
    if state.allocations.live.current().tensor_map(bytes).is_none_or(|known| **known != map) {
        state.recorder.event(&Event::TensorMap(map.clone()));
        state.allocations.live.current().add_tensor_map(map);
    }
}
