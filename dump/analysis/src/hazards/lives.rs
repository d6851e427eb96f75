//! Finds where some buffers were allocated and freed.

use std::collections::HashMap;
use std::sync::Arc;

use fatbin_recording::read::{Entry, Origin, Recording, Stack};

use super::outcome::{Life, Site};
use crate::{Caller, Result};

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
    // Launches may have been left out or dropped, so only the next one in the recording gives a number.
    let mut unnumbered = Vec::new();
    // Those that were freed with no stack, and wait for the next one.
    let mut just_freed = Vec::new();
    while !lives.is_empty()
        && let Some(entry) = entries.next_entry()?
    {
        let (origin, used) = match entry {
            Entry::Allocated(buffer, stack) => {
                if let Some(life) = lives.get_mut(&buffer.id).filter(|it| it.allocated.is_none()) {
                    unnumbered.push((buffer.id, false));
                    life.allocated = Some(site(stack)?);
                }
                continue;
            }
            Entry::Freed(buffer, stack) => {
                if let Some(life) = lives.get_mut(&buffer.id).filter(|it| it.freed.is_none()) {
                    just_freed.extend(stack.is_none().then_some(buffer.id));
                    unnumbered.push((buffer.id, true));
                    life.freed = Some(site(stack)?);
                }
                continue;
            }
            Entry::Launch(launch) => {
                for which in unnumbered.drain(..) {
                    if let Some(site) = site_of(&mut lives, which) {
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
        let sites =
            used.into_iter().map(|id| (id, false)).chain(just_freed.drain(..).map(|id| (id, true)));
        for which in sites {
            if let Some(site) = site_of(&mut lives, which).filter(|it| it.caller.stack.is_none()) {
                site.caller = Caller::of(recording, &origin)?;
            }
        }
    }
    Ok(lives)
}

fn site_of(lives: &mut HashMap<u64, Life>, (id, is_end): (u64, bool)) -> Option<&mut Site> {
    let Life { allocated, freed } = lives.get_mut(&id)?;
    if is_end { freed.as_mut() } else { allocated.as_mut() }
}
