//! Initialisation, and the end of contexts.

use fatbin_driver::Code;
use fatbin_driver::abi::Handle;
use fatbin_recording::records::Event;

use crate::session::Session;

wrappers! {
    cuInit(flags: u32) => |call| call.then(Session::record_devices);
    cuCtxSetLimit(limit: i32, value: usize)
        => |call| call.then(|session| {
            let context = session.api.current_context() as u64;
            session.state().recorder.event(&Event::Limit { context, limit, value: value as u64 });
        });
    cuCtxDestroy | cuCtxDestroy_v2(context: Handle) => |call| call.then(|session| ended(session, context));
    // The last detach destroys the context, and takes it off the thread.
    cuCtxDetach(context: Handle)
        => |call| call.then(|session| if session.api.current_context() != context {
            ended(session, context);
        });
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32)
        => |call| call.then(|session| _ = session.state().primary_contexts.insert(device, *context));
    cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(device: i32)
        => |call| call.then(|session| primary_ended(session, device));
    cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(device: i32)
        => |call| call.then(|session| {
            let (mut flags, mut is_active) = (0, 1);
            let _ = session.api.cuDevicePrimaryCtxGetState(device, &mut flags, &mut is_active);
            if is_active == 0 {
                primary_ended(session, device);
            }
        });
}

fn primary_ended(session: &Session, device: i32) {
    let context = session.state().primary_contexts.get(&device).copied();
    if let Some(context) = context {
        ended(session, context);
    }
}

fn ended(session: &Session, context: Handle) {
    let mut state = session.state();
    state.unload_context(context);
    state.free_context(context);
    state.streams.forget_context(context);
}
