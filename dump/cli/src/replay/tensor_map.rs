//! Encodes a recorded tensor map again.

use anyhow::{Result, ensure};
use fatbin_driver::{Api, abi};
use fatbin_recording::records::{TensorForm, TensorMap};

use super::device::during;
use crate::scene::skip;

/// Checks that the map's arrays are as long as a driver will take them to be.
pub fn check(map: &TensorMap) -> Result<()> {
    let rank = map.sizes.len();
    let form_fits = match &map.form {
        TensorForm::Unknown => {
            return skip(
                "it uses a tensor map whose making was not seen, and which cannot be moved",
            );
        }
        TensorForm::Tiled { tile } => tile.len() == rank,
        TensorForm::Im2col { lower, upper, .. } => {
            lower.len() + 2 == rank && upper.len() + 2 == rank
        }
        TensorForm::Im2colWide { .. } => true,
    };
    ensure!(
        form_fits && map.strides.len() + 1 == rank && map.steps.len() == rank,
        "the record of a tensor map is damaged"
    );
    Ok(())
}

/// The descriptor of the same tensor at another address.
pub fn encode(api: &Api, map: &TensorMap, address: u64) -> Result<[u8; 128]> {
    check(map)?;
    let (mut encoded, ty, rank) = (abi::TensorMap([0; 128]), map.data_type, map.sizes.len() as u32);
    // One dimension has no stride, but a driver may still want a real array.
    let strides = [&map.strides[..], &[0]].concat();
    let (to, sizes, strides, steps) =
        (&raw mut encoded, map.sizes.as_ptr(), strides.as_ptr(), map.steps.as_ptr());
    let [interleave, swizzle, promotion, fill] = map.options;
    // SAFETY: Each array has the length that the rank implies, and outlives the call.
    let outcome = unsafe {
        match &map.form {
            TensorForm::Tiled { tile } => api.cuTensorMapEncodeTiled(
                to,
                ty,
                rank,
                address,
                sizes,
                strides,
                tile.as_ptr(),
                steps,
                interleave,
                swizzle,
                promotion,
                fill,
            ),
            TensorForm::Im2col { lower, upper, channels, pixels } => api.cuTensorMapEncodeIm2col(
                to,
                ty,
                rank,
                address,
                sizes,
                strides,
                lower.as_ptr(),
                upper.as_ptr(),
                *channels,
                *pixels,
                steps,
                interleave,
                swizzle,
                promotion,
                fill,
            ),
            TensorForm::Im2colWide { lower, upper, channels, pixels, mode } => api
                .cuTensorMapEncodeIm2colWide(
                    to, ty, rank, address, sizes, strides, *lower, *upper, *channels, *pixels,
                    steps, interleave, *mode, swizzle, promotion, fill,
                ),
            TensorForm::Unknown => unreachable!("it is checked above"),
        }
    };
    during("encoding a tensor map", outcome).map(|()| encoded.0)
}
