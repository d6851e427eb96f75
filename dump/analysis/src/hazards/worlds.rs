//! Keeps the work that runs apart from that of each capture, whose streams and events become the
//! edges of a graph.

use fatbin_recording::format::{Action, CallHead, StreamId};
use foldhash::HashSet;

use super::shadow::Shadow;
use crate::order::Order;

/// Work that can race with itself.
#[derive(Default)]
pub(super) struct World {
    pub order: Order,
    pub shadow: Shadow,
}

struct Capture {
    first: StreamId,
    joined: HashSet<StreamId>,
    events: HashSet<u64>,
    world: World,
}

#[derive(Default)]
pub(super) struct Worlds {
    pub running: World,
    captures: Vec<Capture>,
}

impl Worlds {
    /// `None` for a node that is added to a graph by hand, or a capture whose start was dropped.
    pub fn of_stream(&mut self, stream: StreamId, is_captured: bool) -> Option<&mut World> {
        if !is_captured {
            return Some(&mut self.running);
        }
        let capture = self.captures.iter_mut().find(|it| it.joined.contains(&stream));
        capture.map(|capture| &mut capture.world)
    }

    /// The world of a call, which may begin, join or end a capture.
    pub fn of_call(&mut self, head: &CallHead) -> Option<&mut World> {
        let stream = head.stream_id();
        if matches!(head.action, Action::BeginCapture | Action::EndCapture | Action::DestroyStream)
        {
            self.captures.retain(|capture| capture.first != stream);
        }
        if head.action == Action::BeginCapture {
            let (joined, events) = (HashSet::from_iter([stream]), HashSet::default());
            self.captures.push(Capture { first: stream, joined, events, world: World::default() });
        }
        // An event belongs to no stream, so its end concerns every capture.
        if head.action == Action::DestroyEvent {
            for capture in &mut self.captures {
                capture.events.remove(&head.event);
                capture.world.order.forget_event(head.event);
            }
        }
        for capture in self.captures.iter_mut().filter(|_| head.is_captured) {
            match head.action {
                Action::RecordEvent if capture.joined.contains(&stream) => {
                    capture.events.insert(head.event);
                }
                Action::RecordEvent => _ = capture.events.remove(&head.event),
                Action::FollowEvent if capture.events.contains(&head.event) => {
                    capture.joined.insert(stream);
                }
                _ => {}
            }
        }
        self.of_stream(stream, head.is_captured)
    }
}
