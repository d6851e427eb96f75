//! Shows cheaply that shared memory has no race, for the many kernels in which only the block's barrier
//! stands between one warp's store and another's use. Others need the order that `races` follows.

use std::hint::select_unpredictable;

use super::meaning::Use;
use super::reach::Reach;
use crate::lanes::members;

const WORD: usize = 4;

/// The low bits of a stamp are a warp's number, or all ones for several. The others count barriers.
const WARPS: u32 = 0x3F;

/// Counts may wrap around. An old use then looks like a new one, which only sends the launch on to `races`.
#[derive(Default)]
pub struct Sieve {
    words: Vec<Word>,
    /// The stamp of warp 0. It goes on from block to block, so that no word has to be cleared.
    now: u32,
    stores: u32,
}

#[derive(Clone, Copy, Default)]
struct Word {
    read: u32,
    written: u32,
    /// The count of stores when it was written.
    store: u32,
}

/// It is below [`WARPS`] only for the stamp of another warp, since the same barrier.
#[inline(always)]
fn distance(stamp: u32, own: u32) -> u32 {
    (stamp ^ own).wrapping_sub(1)
}

/// What an access has met since the last barrier.
pub enum Company {
    Nobody,
    /// Two of its own lanes have written to one word.
    OwnLanes,
    /// Another warp, and one of the two has written; or whoever uses what a copy brings at any later time.
    Others,
}

impl Sieve {
    pub fn start(&mut self, shared_size: usize) {
        self.words.resize(shared_size.div_ceil(WORD), Word::default());
        self.pass_barrier();
    }

    /// All warps have met.
    pub fn pass_barrier(&mut self) {
        self.now = self.now.wrapping_add(WARPS + 1);
    }

    #[inline(always)]
    pub fn note(&mut self, warp: usize, reach: &Reach) -> Company {
        let own = self.now | warp as u32;
        let (mut nearest, mut meets_itself) = (u32::MAX, false);
        match reach.kind {
            Use::Arrive | Use::Wait => {}
            _ if reach.is_remote => {}
            Use::Copy => return Company::Others,
            Use::Read => self.for_each_word(reach, |word| {
                nearest = nearest.min(distance(word.written, own));
                word.read =
                    select_unpredictable(distance(word.read, own) < WARPS, own | WARPS, own);
            }),
            _ => {
                self.stores = self.stores.wrapping_add(1);
                let store = self.stores;
                self.for_each_word(reach, |word| {
                    nearest =
                        nearest.min(distance(word.written, own).min(distance(word.read, own)));
                    meets_itself |= word.store == store;
                    (word.written, word.store) = (own, store);
                });
            }
        }
        match (nearest < WARPS, meets_itself) {
            (true, _) => Company::Others,
            (false, true) => Company::OwnLanes,
            (false, false) => Company::Nobody,
        }
    }

    #[inline(always)]
    fn for_each_word(&mut self, reach: &Reach, mut visit: impl FnMut(&mut Word)) {
        for offset in 0..reach.size.div_ceil(WORD) {
            let Some(words) = self.words.get_mut(offset..) else { return };
            for lane in members(reach.lanes) {
                if let Some(word) = words.get_mut(reach.addresses[lane] as usize / WORD) {
                    visit(word);
                }
            }
        }
    }
}
