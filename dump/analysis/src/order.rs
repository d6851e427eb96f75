//! Which work of a GPU comes before which, by streams, events and the host's waits.
//!
//! Each stream has a lane, which counts its work. A clock has a count for every lane, and stands for
//! all the work up to those. How the host's threads wait for each other cannot be seen, so what one
//! has seen finish counts as known to all.

use std::collections::VecDeque;

use fatbin::limits::MAX_STREAMS;
use fatbin_recording::format::{Action, CallHead, StreamId};
use foldhash::HashMap;

use crate::{Error, Result};

/// This lane is no stream's. It counts the waits for signals, whose senders are not known.
const SIGNALS: usize = 0;

#[derive(Debug, Clone, Default)]
pub(crate) struct Clock(Vec<u64>);

impl Clock {
    pub fn time(&self, lane: usize) -> u64 {
        self.0.get(lane).copied().unwrap_or(0)
    }

    fn set(&mut self, lane: usize, time: u64) {
        self.0.resize(self.0.len().max(lane + 1), 0);
        self.0[lane] = time;
    }

    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

/// One piece of work.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub lane: usize,
    pub time: u64,
}

#[derive(Default)]
struct Lane {
    /// Its latest work, and all that comes before that.
    clock: Clock,
    context: u64,
    /// Whether it and its context's default stream wait for each other.
    is_blocking: bool,
}

pub(crate) struct Order {
    lanes: Vec<Lane>,
    by_stream: HashMap<StreamId, usize>,
    /// The lanes of destroyed streams. Each is used again once its work has finished.
    vacant: VecDeque<usize>,
    events: HashMap<u64, Clock>,
    finished: Clock,
    /// What each thread is waiting for.
    waits: HashMap<u32, Clock>,
}

impl Default for Order {
    fn default() -> Self {
        Self {
            lanes: vec![Lane::default()],
            by_stream: HashMap::default(),
            vacant: VecDeque::new(),
            events: HashMap::default(),
            finished: Clock::default(),
            waits: HashMap::default(),
        }
    }
}

impl Order {
    /// A stream whose creation was not seen counts as blocking, which orders more.
    pub fn lane(&mut self, stream: StreamId, context: u64) -> Result<usize> {
        match self.by_stream.get(&stream) {
            Some(&lane) => Ok(lane),
            None => self.create(stream, context, true),
        }
    }

    /// The lanes of the streams that exist.
    pub fn live_lanes(&self) -> impl Iterator<Item = usize> {
        self.by_stream.values().copied()
    }

    fn create(&mut self, stream: StreamId, context: u64, is_blocking: bool) -> Result<usize> {
        let is_idle = |lane: usize| self.finished.time(lane) >= self.lanes[lane].clock.time(lane);
        let idle = self.vacant.iter().position(|&lane| is_idle(lane));
        let lane =
            idle.and_then(|position| self.vacant.remove(position)).unwrap_or(self.lanes.len());
        if lane > MAX_STREAMS {
            return Err(Error::TooManyStreams);
        }
        self.lanes.resize_with(self.lanes.len().max(lane + 1), Lane::default);
        self.lanes[lane].context = context;
        self.lanes[lane].is_blocking = is_blocking;
        self.by_stream.insert(stream, lane);
        Ok(lane)
    }

    /// Gives a stream more work.
    pub fn submit(&mut self, stream: StreamId, context: u64) -> Result<Moment> {
        let lane = self.lane(stream, context)?;
        let mut clock = std::mem::take(&mut self.lanes[lane].clock);
        let Lane { context, is_blocking, .. } = self.lanes[lane];
        if matches!(stream, StreamId::Legacy { .. }) {
            self.join_lanes(&mut clock, |other| other.is_blocking && other.context == context);
        } else if is_blocking
            && let Some(&legacy) = self.by_stream.get(&StreamId::Legacy { context })
        {
            clock.join(&self.lanes[legacy].clock);
        }
        self.lanes[lane].clock = clock;
        Ok(self.tick(lane))
    }

    /// Gives a lane work that waits for no other.
    pub fn tick(&mut self, lane: usize) -> Moment {
        let clock = &mut self.lanes[lane].clock;
        let time = clock.time(lane) + 1;
        clock.set(lane, time);
        Moment { lane, time }
    }

    fn join_lanes(&self, clock: &mut Clock, is_wanted: impl Fn(&Lane) -> bool) {
        for (index, lane) in self.lanes.iter().enumerate().skip(SIGNALS + 1) {
            if is_wanted(lane) && lane.clock.time(index) > clock.time(index) {
                clock.join(&lane.clock);
            }
        }
    }

    /// Follows a call, and gives the work that it adds to its stream.
    pub fn call(&mut self, head: &CallHead) -> Result<Option<Moment>> {
        use Action::*;
        let stream = head.stream_id();
        match head.action {
            Unknown | ReportFault | Pause | BeginCapture | EndCapture => {}
            CreateStream | CreateBlockingStream => {
                self.vacant.extend(self.by_stream.remove(&stream));
                self.create(stream, head.context, head.action == CreateBlockingStream)?;
            }
            DestroyStream if head.stream > 2 => self.vacant.extend(self.by_stream.remove(&stream)),
            DestroyStream => {}
            DestroyEvent => self.forget_event(head.event),
            AwaitStream | AwaitEvent | AwaitContext | EndContext => self.wait(head),
            StagedTransfer => {
                self.wait(head);
                return self.submit(stream, head.context).map(Some);
            }
            RecordEvent | FollowEvent | Transfer | AwaitedTransfer | UnknownTransfer | Allocate
            | Free | Signal | FollowSignal => {
                let moment = self.submit(stream, head.context)?;
                self.after_submission(head, moment.lane);
                return Ok(Some(moment));
            }
        }
        Ok(None)
    }

    fn after_submission(&mut self, head: &CallHead, lane: usize) {
        match head.action {
            Action::RecordEvent => _ = self.events.insert(head.event, self.clock(lane).clone()),
            Action::FollowEvent => {
                if let Some(event) = self.events.get(&head.event) {
                    self.lanes[lane].clock.join(event);
                }
            }
            Action::FollowSignal => self.follow_signal(lane),
            Action::AwaitedTransfer => self.wait(head),
            _ => {}
        }
    }

    pub fn forget_event(&mut self, event: u64) {
        self.events.remove(&event);
    }

    /// Has a lane wait for a signal.
    pub fn follow_signal(&mut self, lane: usize) {
        let signal = self.tick(SIGNALS);
        self.lanes[lane].clock.set(SIGNALS, signal.time);
    }

    /// The work that a call would wait for now.
    pub fn target(&self, head: &CallHead) -> Clock {
        let mut clock = Clock::default();
        match (head.action, head.stream_id()) {
            (Action::AwaitEvent, _) => {
                return self.events.get(&head.event).cloned().unwrap_or_default();
            }
            (Action::AwaitContext | Action::EndContext, _) => {
                self.join_lanes(&mut clock, |it| it.context == head.context)
            }
            (_, StreamId::Legacy { context }) => {
                self.join_lanes(&mut clock, |lane| lane.is_blocking && lane.context == context);
            }
            (_, stream) => {
                return self
                    .by_stream
                    .get(&stream)
                    .map(|&it| self.clock(it).clone())
                    .unwrap_or_default();
            }
        }
        clock
    }

    fn wait(&mut self, head: &CallHead) {
        match head.result {
            None => _ = self.waits.insert(head.thread, self.target(head)),
            Some(0) => self.finish(&self.target(head)),
            Some(_) => {}
        }
    }

    /// Follows the end of the call that a thread was in.
    pub fn returned(&mut self, thread: u32, result: i32) {
        if let Some(target) = self.waits.remove(&thread).filter(|_| result == 0) {
            self.finish(&target);
        }
    }

    /// What the call that a thread is in waits for, if that is a wait.
    pub fn awaited_by(&self, thread: u32) -> Option<&Clock> {
        self.waits.get(&thread)
    }

    /// Notes that some work is known to have finished.
    pub fn finish(&mut self, work: &Clock) {
        self.finished.join(work);
    }

    /// Takes one lane's work, or all work, for finished, since something unseen may wait for it.
    pub fn assume_finished(&mut self, lane: Option<usize>) {
        let mut finished = std::mem::take(&mut self.finished);
        let signals = finished.time(SIGNALS);
        match lane {
            Some(lane) => finished.join(self.clock(lane)),
            None => self.join_lanes(&mut finished, |_| true),
        }
        finished.set(SIGNALS, signals);
        self.finished = finished;
    }

    /// A lane's latest work, and all that comes before that.
    pub fn clock(&self, lane: usize) -> &Clock {
        &self.lanes[lane].clock
    }

    /// All the work that has been given.
    pub fn all(&self) -> Clock {
        let mut clock = Clock::default();
        self.join_lanes(&mut clock, |_| true);
        clock
    }

    pub fn has_finished(&self, work: &Clock) -> bool {
        work.0.iter().enumerate().all(|(lane, &time)| self.is_finished(Moment { lane, time }))
    }

    pub fn is_finished(&self, work: Moment) -> bool {
        work.time <= self.finished.time(work.lane)
    }

    /// Whether some work is over before a lane's latest starts.
    pub fn precedes(&self, work: Moment, lane: usize) -> bool {
        self.is_finished(work) || work.time <= self.clock(lane).time(work.lane)
    }

    /// Whether a lane's latest work may be held back by a signal, even from work that is given later.
    pub fn awaits_signal(&self, lane: usize) -> bool {
        self.clock(lane).time(SIGNALS) > self.finished.time(SIGNALS)
    }
}
