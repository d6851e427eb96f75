//! Streams, which are followed only to tell whether a launch overlapped other work.

use fatbin_driver::Code;
use fatbin_driver::abi::Handle;

use crate::session::Session;
use crate::snapshot::Streams;

wrappers! {
    cuStreamCreate(stream: *mut Handle, flags: u32)
        => |call| call.then(|session| created(session, *stream));
    cuStreamCreateWithPriority(stream: *mut Handle, flags: u32, priority: i32)
        => |call| call.then(|session| created(session, *stream));
    cuStreamDestroy | cuStreamDestroy_v2(stream: Handle)
        => |call| call.between(|session| { Streams::retire(session, stream); None }, |_, ()| {});
}

fn created(session: &Session, stream: Handle) {
    let context = session.api.current_context();
    session.state().streams.add(stream, context);
}
