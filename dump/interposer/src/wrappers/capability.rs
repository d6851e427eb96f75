//! `--compute-capability`.

use fatbin_driver::{Code, abi};

wrappers! {
    cuDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32)
        => |call| call.then(|session| match (attribute, session.settings.capability) {
            (abi::DEVICE_CAPABILITY_MAJOR, Some((major, _))) => *value = major,
            (abi::DEVICE_CAPABILITY_MINOR, Some((_, Some(minor)))) => *value = minor,
            _ => {}
        });
    cuDeviceComputeCapability(major: *mut i32, minor: *mut i32, device: i32)
        => |call| call.then(|session| if let Some(wanted) = session.settings.capability {
            (*major, *minor) = (wanted.0, wanted.1.unwrap_or(*minor));
        });
}
