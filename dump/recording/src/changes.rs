//! Large arguments, stored as their changes from those of an earlier launch.
//!
//! PyTorch's optimizers pass tables of 25 KB, of which a twentieth changes from step to step. Stored
//! whole, they would be three quarters of a training run's recording.

use foldhash::HashMap;

/// Smaller arguments are always stored whole.
const SMALLEST: usize = 2048;

/// Arguments are compared in pieces of this size.
const PIECE: usize = 64;

/// Arguments drift away from their base, and a kernel's first launch is seldom typical. So once the
/// changes from a base add up to this many times its size, a new base is stored.
const RENEWAL: usize = 2;

/// Past this many kernels, all are forgotten, and their next launches are stored whole.
const REMEMBERED: usize = 256;

/// The arguments that were last stored whole, for each kernel that has large ones.
#[derive(Default)]
pub(crate) struct Bases {
    by_kernel: HashMap<u32, Base>,
}

#[derive(Default)]
struct Base {
    /// Of the launch's record.
    position: u64,
    arguments: Vec<u8>,
    /// The size of all changes that have been stored against it.
    spent: usize,
}

impl Bases {
    /// Writes what to store in place of these arguments. Returns false if that would save too little.
    #[inline]
    pub(crate) fn changes(&mut self, kernel: u32, arguments: &[u8], changes: &mut Vec<u8>) -> bool {
        arguments.len() >= SMALLEST
            && self.by_kernel.get_mut(&kernel).is_some_and(|base| base.changes(arguments, changes))
    }

    /// Notes arguments that the record at this position holds whole.
    #[inline]
    pub(crate) fn remember(&mut self, kernel: u32, position: u64, arguments: &[u8]) {
        if arguments.len() < SMALLEST {
            return;
        }
        if self.by_kernel.len() >= REMEMBERED {
            self.by_kernel.clear();
        }
        let base = self.by_kernel.entry(kernel).or_default();
        base.position = position;
        arguments.clone_into(&mut base.arguments);
        base.spent = 0;
    }
}

impl Base {
    fn changes(&mut self, arguments: &[u8], changes: &mut Vec<u8>) -> bool {
        if self.arguments.len() != arguments.len() || self.spent >= RENEWAL * arguments.len() {
            return false;
        }
        changes.clear();
        changes.extend(self.position.to_le_bytes());
        let mut add = |index: usize, piece: &[u8]| {
            changes.extend(((index * PIECE) as u32).to_le_bytes());
            changes.extend(piece);
        };
        let (old_pieces, old_end) = self.arguments.as_chunks::<PIECE>();
        let (new_pieces, new_end) = arguments.as_chunks::<PIECE>();
        for (index, (old, new)) in old_pieces.iter().zip(new_pieces).enumerate() {
            if differ(old, new) {
                add(index, new);
            }
        }
        if old_end != new_end {
            add(new_pieces.len(), new_end);
        }
        self.spent += changes.len();
        changes.len() <= arguments.len() / 4
    }
}

/// `!=` would call `memcmp` for each piece. This has no branch, and becomes a few vector instructions.
fn differ(old: &[u8; PIECE], new: &[u8; PIECE]) -> bool {
    old.iter().zip(new).fold(0, |bits, (old, new)| bits | (old ^ new)) != 0
}

/// What a record holds in place of its arguments.
pub(crate) struct Changes<'a> {
    /// The position of the launch whose arguments they change.
    pub(crate) base: u64,
    pieces: &'a [u8],
}

impl<'a> Changes<'a> {
    pub(crate) fn decode(stored: &'a [u8]) -> Option<Self> {
        let (base, pieces) = stored.split_first_chunk()?;
        Some(Self { base: u64::from_le_bytes(*base), pieces })
    }

    /// `None` if they do not fit these arguments.
    pub(crate) fn apply(&self, base: &[u8]) -> Option<Vec<u8>> {
        let mut arguments = base.to_vec();
        let mut rest = self.pieces;
        while !rest.is_empty() {
            let offset = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            let piece = arguments.get_mut(offset as usize..)?.chunks_mut(PIECE).next()?;
            piece.copy_from_slice(rest.split_off(..piece.len())?);
        }
        Some(arguments)
    }
}

#[test]
fn changes_give_the_arguments_back_and_damaged_ones_are_refused() {
    let old = vec![7; 4100];
    let mut new = old.clone();
    for offset in [0, 63, 64, 2000, 4099] {
        new[offset] = 1;
    }
    let mut bases = Bases::default();
    bases.remember(3, 512, &old);
    let mut stored = Vec::new();
    assert!(bases.changes(3, &new, &mut stored));
    // A position, three whole pieces and the last four bytes, each piece after its offset.
    assert_eq!(stored.len(), 8 + 3 * (4 + 64) + (4 + 4));
    let changes = Changes::decode(&stored).unwrap();
    assert_eq!(changes.base, 512);
    assert_eq!(changes.apply(&old), Some(new.clone()));

    assert_eq!(changes.apply(&old[..4096]), None);
    assert_eq!(Changes::decode(&stored[..stored.len() - 1]).unwrap().apply(&old), None);
    assert!(!bases.changes(4, &new, &mut stored));
    assert!(!bases.changes(3, &new[..4000], &mut stored));
    assert!(!bases.changes(3, &[0; 4100], &mut stored));
}

#[test]
fn a_base_is_renewed_once_its_changes_have_cost_twice_its_size() {
    let mut bases = Bases::default();
    bases.remember(0, 512, &[0; 4096]);
    let mut new = [0; 4096];
    new[..640].fill(1);
    // Each has a position and ten pieces, or 688 bytes, so twelve of them pass 8192.
    let stored = (0..100).take_while(|_| bases.changes(0, &new, &mut Vec::new())).count();
    assert_eq!(stored, 12);
}
