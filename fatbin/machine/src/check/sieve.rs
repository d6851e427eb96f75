//! Shows cheaply that shared memory has no race, for the many kernels in which only the block's barrier
//! stands between one warp's store and another's use. Others need the order that `races` follows.

use super::meaning::Use;
use super::reach::Reach;
use crate::lanes::members;

const WORD: usize = 4;

/// In place of a warp's number, for a word that several have read.
const SEVERAL: u64 = 0x7F;
const IS_WRITTEN: u64 = 0x80;
const TIME_SHIFT: u32 = 8;

#[derive(Default)]
pub struct Sieve {
    /// For each word, the time of its last access, and who has used it since the barrier before that.
    words: Vec<u64>,
    /// It counts accesses, and goes on from block to block, so that no word has to be cleared.
    time: u64,
    last_barrier: u64,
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
        self.words.resize(shared_size.div_ceil(WORD), 0);
        self.pass_barrier();
    }

    /// All warps have met.
    pub fn pass_barrier(&mut self) {
        self.last_barrier = self.time;
    }

    #[inline(always)]
    pub fn note(&mut self, warp: usize, reach: &Reach) -> Company {
        match reach.kind {
            Use::Arrive | Use::Wait => Company::Nobody,
            _ if reach.is_remote => Company::Nobody,
            Use::Copy => Company::Others,
            Use::Read => self.note_words::<false>(warp as u64, reach),
            _ => self.note_words::<true>(warp as u64, reach),
        }
    }

    fn note_words<const WRITES: bool>(&mut self, warp: u64, reach: &Reach) -> Company {
        self.time += 1;
        let (now, since) = (self.time << TIME_SHIFT, (self.last_barrier + 1) << TIME_SHIFT);
        let (mut meets_others, mut meets_itself) = (false, false);
        for offset in 0..reach.size.div_ceil(WORD) {
            for lane in members(reach.lanes) {
                let index = reach.addresses[lane] as usize / WORD + offset;
                let Some(word) = self.words.get_mut(index) else { continue };
                let users = if *word >= since { *word & (SEVERAL | IS_WRITTEN) } else { warp };
                let is_own = users & SEVERAL == warp;
                if WRITES {
                    meets_others |= !is_own;
                    meets_itself |= *word >= now;
                    *word = now | IS_WRITTEN | warp;
                } else {
                    meets_others |= !is_own & (users & IS_WRITTEN != 0);
                    *word = now | if is_own { users } else { SEVERAL };
                }
            }
        }
        match (meets_others, meets_itself) {
            (true, _) => Company::Others,
            (false, true) => Company::OwnLanes,
            (false, false) => Company::Nobody,
        }
    }
}
