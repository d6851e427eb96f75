//! Events: where they are recorded, which streams wait for them, and which can measure time.

use fatbin_driver::Code;
use fatbin_driver::abi::{self, Handle};
use fatbin_recording::format::Action;

use super::Call;
use crate::platform;
use crate::record::Described;
use crate::session::Session;

wrappers! {
    cuEventCreate(event: *mut Handle, flags: u32)
        => |call| call.then(|session| created(session, *event, flags));
    cuEventDestroy | cuEventDestroy_v2(event: Handle) => |call| destroy(call, event);
    cuEventRecord | cuEventRecord_ptsz(event: Handle, stream: Handle)
        => |call| record(call, event, stream, 0);
    cuEventRecordWithFlags | cuEventRecordWithFlags_ptsz(event: Handle, stream: Handle, flags: u32)
        => |call| record(call, event, stream, flags);
    cuStreamWaitEvent | cuStreamWaitEvent_ptsz(stream: Handle, event: Handle, flags: u32) => |call| {
        let (entry, is_external) = (call.entry, flags != 0);
        let action = if is_external { Action::FollowSignal } else { Action::FollowEvent };
        call.then(|it| Described::on(it, entry, action, stream).with_event(event).succeeded())
    };
}

fn created(session: &Session, event: Handle, flags: u32) {
    let events = &mut session.state().timing.events;
    if flags & abi::EVENT_DISABLE_TIMING == 0 {
        events.insert(event);
    } else {
        // One that had this handle may have gone with its context.
        events.remove(&event);
    }
}

/// It is recorded first, since another thread may be given the handle at once.
fn destroy(call: Call<impl FnOnce() -> Code>, event: Handle) -> Code {
    let entry = call.entry;
    call.first(|session| {
        session.state().timing.events.remove(&event);
        Described::new(session, entry, Action::DestroyEvent).with_event(event).succeeded();
    })
}

/// In a capture, the one flag asks for a node that signals to streams outside the graph.
fn record(call: Call<impl FnOnce() -> Code>, event: Handle, stream: Handle, flags: u32) -> Code {
    let entry = call.entry;
    call.then(|session| {
        session.state().timing.note_record(event, platform::thread_id());
        let action = if flags == 0 { Action::RecordEvent } else { Action::Signal };
        Described::on(session, entry, action, stream).with_event(event).succeeded();
    })
}
