//! Calls that give kernels memory, or take it away.

use std::ffi::c_void;

use fatbin_driver::Code;
use fatbin_driver::abi::Handle;
use fatbin_recording::records::MemoryKind::{Device, Host, Imported, Legacy, Managed, Pool};

use super::Call;
use crate::session::Session;

type Opaque = *const c_void;

/// `CUipcMemHandle`.
#[derive(Clone, Copy)]
#[repr(C)]
struct IpcHandle([u8; 64]);

wrappers! {
    // The unsuffixed calls are those of CUDA 3, with 32-bit addresses and sizes.
    cuMemAlloc(address: *mut u32, size: u32)
        => |call| call.then(|session| session.allocated((*address).into(), size.into(), Legacy));
    cuMemAllocPitch(address: *mut u32, pitch: *mut u32, width: u32, height: u32, element: u32)
        => |call| call.then(|session| session.allocated((*address).into(), u64::from(*pitch) * u64::from(height), Legacy));
    cuMemAlloc_v2(address: *mut u64, size: u64)
        => |call| call.then(|session| session.allocated(*address, size, Device));
    cuMemAllocPitch_v2(address: *mut u64, pitch: *mut u64, width: u64, height: u64, element: u32)
        => |call| call.then(|session| session.allocated(*address, *pitch * height, Device));
    cuMemAllocManaged(address: *mut u64, size: u64, flags: u32)
        => |call| call.then(|session| session.allocated(*address, size, Managed));
    cuMemAllocAsync | cuMemAllocAsync_ptsz(address: *mut u64, size: u64, stream: Handle)
        => |call| call.then(|session| session.allocated(*address, size, Pool));
    cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz(address: *mut u64, size: u64, pool: Handle, stream: Handle)
        => |call| call.then(|session| session.allocated(*address, size, Pool));
    cuMemFree(address: u32) => |call| free(call, address.into());
    cuMemFree_v2 | cuMemFreeHost | cuMemHostUnregister | cuIpcCloseMemHandle(address: u64) => |call| free(call, address);
    cuMemFreeAsync | cuMemFreeAsync_ptsz(address: u64, stream: Handle) => |call| free(call, address);

    cuMemAllocHost(address: *mut u64, size: u32)
        => |call| call.then(|session| session.allocated(*address, size.into(), Host));
    cuMemAllocHost_v2(address: *mut u64, size: u64)
        => |call| call.then(|session| session.allocated(*address, size, Host));
    cuMemHostAlloc(address: *mut u64, size: u64, flags: u32)
        => |call| call.then(|session| session.allocated(*address, size, Host));
    cuMemHostRegister | cuMemHostRegister_v2(address: u64, size: u64, flags: u32)
        => |call| call.then(|session| session.allocated(address, size, Host));
    cuMemHostGetDevicePointer(device: *mut u32, host: u64, flags: u32)
        => |call| call.then(|session| session.state().alias(host, (*device).into(), Legacy));
    cuMemHostGetDevicePointer_v2(device: *mut u64, host: u64, flags: u32)
        => |call| call.then(|session| session.state().alias(host, *device, Imported));

    cuMemAddressReserve(address: *mut u64, size: u64, align: u64, wanted: u64, flags: u64)
        => |call| call.then(|session| _ = session.state().allocations.reservations.insert(*address, *address + size));
    cuMemAddressFree(address: u64, size: u64)
        => |call| call.between(|session| session.state().allocations.reservations.remove(&address), |_, _| {});
    // A mapping cannot be reached until it is given access.
    cuMemSetAccess(address: u64, size: u64, access: Opaque, count: usize)
        => |call| call.then(|session| {
            let context = session.api.current_context();
            session.state().grant_access(address, address + size, context);
        });
    cuMemUnmap(address: u64, size: u64) => |call| call.then(|session| session.state().unmap(address, address + size));

    cuIpcOpenMemHandle | cuIpcOpenMemHandle_v2(address: *mut u64, handle: IpcHandle, flags: u32)
        => |call| call.then(|session| imported(session, *address));
    cuMemPoolImportPointer(address: *mut u64, pool: Handle, data: Opaque)
        => |call| call.then(|session| imported(session, *address));
    cuExternalMemoryGetMappedBuffer(address: *mut u64, memory: Handle, offset_and_size: *const [u64; 2])
        => |call| call.then(|session| session.allocated(*address, (*offset_and_size)[1], Imported));
}

fn free(call: Call<impl FnOnce() -> Code>, address: u64) -> Code {
    call.between(
        |session| session.state().allocation_at(address),
        |session, allocation| session.state().free(&allocation),
    )
}

fn imported(session: &Session, address: u64) {
    let (mut base, mut size) = (0, 0);
    // SAFETY: The pointers are to locals.
    if unsafe { session.api.cuMemGetAddressRange_v2(&mut base, &mut size, address) }.is_ok() {
        session.allocated(base, size as u64, Imported);
    }
}
