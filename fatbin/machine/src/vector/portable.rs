//! The unit that any CPU has.

use std::array::from_fn;

use super::{Basics, WIDTH};

#[derive(Clone, Copy)]
pub struct Portable(pub(super) [u32; WIDTH]);

impl Basics for Portable {
    #[inline(always)]
    fn load(words: [u32; WIDTH]) -> Self {
        Self(words)
    }

    #[inline(always)]
    fn store(self) -> [u32; WIDTH] {
        self.0
    }

    #[inline]
    fn from_bytes(bytes: &[u8; 4 * WIDTH]) -> Self {
        Self(from_fn(|lane| u32::from_le_bytes(bytes.as_chunks().0[lane])))
    }

    #[inline]
    fn to_bytes(self) -> [u8; 4 * WIDTH] {
        from_fn(|at| self.0[at / 4].to_le_bytes()[at % 4])
    }

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self([word; WIDTH])
    }

    #[inline]
    fn signs(self) -> u32 {
        self.0.iter().rev().fold(0, |signs, word| signs << 1 | word >> 31)
    }

    #[inline]
    fn is_zero(self) -> bool {
        self.0 == [0; WIDTH]
    }

    #[inline]
    fn gather(both: [Self; 2], indexes: Self) -> Self {
        Self(indexes.0.map(|index| both[index as usize / WIDTH % 2].0[index as usize % WIDTH]))
    }

    #[inline]
    fn unzip(both: [Self; 2]) -> [Self; 2] {
        let word = |place: usize| both[place / WIDTH].0[place % WIDTH];
        [0, 1].map(|odd| Self(from_fn(|lane| word(2 * lane + odd))))
    }

    #[inline]
    fn zip(both: [Self; 2]) -> [Self; 2] {
        let word = |place: usize| both[place % 2].0[place / 2];
        [0, WIDTH].map(|start| Self(from_fn(|lane| word(start + lane))))
    }
}
