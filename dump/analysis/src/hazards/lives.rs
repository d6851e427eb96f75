//! Finds where some buffers were allocated and freed.

use std::collections::HashMap;
use std::sync::Arc;

use fatbin_recording::read::{Entry, Origin, Recording, Stack};

use super::outcome::{Life, Site};
use crate::{Caller, Result};

/// One end of the life of the buffer that has this identifier.
#[derive(Clone, Copy)]
enum End {
    Allocation(u64),
    Free(u64),
}

impl End {
    fn site(self, lives: &mut HashMap<u64, Life>) -> Option<&mut Site> {
        match self {
            Self::Allocation(id) => lives.get_mut(&id)?.allocated.as_mut(),
            Self::Free(id) => lives.get_mut(&id)?.freed.as_mut(),
        }
    }
}

/// By their identifiers.
pub(super) fn of(
    recording: &Recording,
    buffers: impl Iterator<Item = u64>,
) -> Result<HashMap<u64, Life>> {
    let mut lives: HashMap<_, _> = buffers.map(|id| (id, Life::default())).collect();
    let of_stack = |python_stack: Option<Arc<Stack>>| Origin { python_stack, ..Origin::default() };
    let site = |stack: Option<Arc<Stack>>| -> Result<Site> {
        let (launches, is_exact) = (recording.numbers().end, stack.is_some());
        Ok(Site { launches, is_exact, caller: Caller::of(recording, &of_stack(stack))? })
    };
    let mut entries = recording.launches();
    // Those that wait for the next launch's number. It cannot be counted, since launches may be missing.
    let mut unnumbered = Vec::new();
    // Those that were freed with no stack, and wait for the next one.
    let mut just_freed = Vec::new();
    while !lives.is_empty()
        && let Some(entry) = entries.next_entry()?
    {
        let (origin, used) = match entry {
            Entry::Allocated(buffer, stack) => {
                if let Some(life) = lives.get_mut(&buffer.id).filter(|it| it.allocated.is_none()) {
                    unnumbered.push(End::Allocation(buffer.id));
                    life.allocated = Some(site(stack)?);
                }
                continue;
            }
            Entry::Freed(buffer, stack) => {
                if let Some(life) = lives.get_mut(&buffer.id).filter(|it| it.freed.is_none()) {
                    just_freed.extend(stack.is_none().then_some(buffer.id));
                    unnumbered.push(End::Free(buffer.id));
                    life.freed = Some(site(stack)?);
                }
                continue;
            }
            Entry::Launch(launch) => {
                for end in unnumbered.drain(..) {
                    if let Some(site) = end.site(&mut lives) {
                        site.launches = launch.head.index;
                    }
                }
                let pointers = launch.arguments.iter().flatten().flat_map(|it| &it.pointers);
                (launch.origin, Vec::from_iter(pointers.map(|it| it.buffer().id)))
            }
            Entry::Call(call) if call.stack.is_some() => {
                let sides = [call.head.transfer.to, call.head.transfer.from].into_iter();
                let pointers = sides.filter_map(|it| entries.state().memory().resolve(it?.address));
                (of_stack(call.stack), pointers.map(|it| it.buffer().id).collect())
            }
            _ => continue,
        };
        let ends = used.into_iter().map(End::Allocation).chain(just_freed.drain(..).map(End::Free));
        for end in ends {
            if let Some(site) = end.site(&mut lives).filter(|it| it.caller.stack.is_none()) {
                site.caller = Caller::of(recording, &origin)?;
            }
        }
    }
    Ok(lives)
}
