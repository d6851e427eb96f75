//! Operands that are addresses.

use fatbin_sass::Value;

use super::fields::{Fields, source_of};
use crate::lanes::{ALL, Lanes, each};
use crate::memory::resolve;
use crate::outcome::Fallible;
use crate::vector::{Unit, Words};
use crate::warp::{Pair, Vectors, Warp, ZERO};
use crate::{Access, Cause, Space};

/// The space that an opcode names. A generic address tells its own.
pub type Named = Option<Space>;

pub const GENERIC: Named = None;
pub const GLOBAL: Named = Some(Space::Global);
pub const SHARED: Named = Some(Space::Shared);
pub const LOCAL: Named = Some(Space::Local);

/// How caches are to treat an access, and who must see it when.
const HINTS: &[&str] = &[
    "CONSTANT", "PRIVATE", "BYPASS", "EF", "EN", "EL", "EU", "LU", "NA", "ENL2", "EFL2", "ELL2",
    "LTC64B", "LTC128B", "LTC256B", "U", "WEAK", "CTA", "SM", "GPU", "SYS",
];

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Named,
    own: Pair,
    /// The lane's own part is shifted up by this.
    scale: u32,
    pub uniform: Pair,
    offset: i32,
    /// The bits that an address has.
    mask: u64,
}

/// Takes the modifiers about caches and order, and says whether the access is volatile or the like.
pub fn is_strong(fields: &mut Fields<'_>) -> bool {
    fields.ignore(HINTS);
    fields.flag("STRONG") | fields.flag("MMIO")
}

impl Address {
    /// Generic and global addresses have 64 bits, which `E` says.
    pub fn take(fields: &mut Fields<'_>, space: Named) -> Option<Self> {
        let is_wide = matches!(space, GENERIC | GLOBAL);
        Self::take_bare(fields, space).filter(|_| !is_wide || fields.flag("E"))
    }

    pub fn take_bare(fields: &mut Fields<'_>, space: Named) -> Option<Self> {
        let is_wide = matches!(space, GENERIC | GLOBAL);
        let Value::Memory { address, .. } = fields.value()? else { return None };
        let (scale, has_high_word) = match (address.suffix, is_wide) {
            (None | Some("64"), true) => (0, true),
            (None, false) | (Some("U32"), true) => (0, false),
            (Some("X4"), false) => (2, false),
            (Some("X8"), false) => (3, false),
            (Some("X16"), false) => (4, false),
            _ => return None,
        };
        let own = address.register.map_or(ZERO, source_of);
        let uniform = address.uniform.map_or(ZERO, source_of);
        Some(Self {
            space,
            own: [own, if has_high_word { own.plus(1) } else { ZERO }],
            scale,
            uniform: [uniform, uniform.plus(1)],
            offset: address.offset,
            mask: if is_wide { u64::MAX } else { u32::MAX.into() },
        })
    }

    /// The first lane's address, if all lanes are active and each one's is `step` past the last one's.
    #[inline(always)]
    pub fn run_start<U: Unit>(&self, warp: &Vectors<'_, U>, step: u32) -> Option<u64> {
        let (low, high) = (warp.word(&self.own[0]) << self.scale, warp.word(&self.own[1]));
        let strays = ((warp.get(&self.own[0]) << self.scale) - Words::lanes() * step) ^ low
            | warp.get(&self.own[1]) ^ high;
        let is_run = warp.active == ALL && strays.is_zero() && low.checked_add(31 * step).is_some();
        is_run.then_some(self.complete(warp, u64::from(high) << 32 | u64::from(low)))
    }

    /// Adds what all lanes share to a lane's own part.
    #[inline(always)]
    fn complete(&self, warp: &Warp, own: u64) -> u64 {
        let uniform =
            u64::from(warp.word(&self.uniform[1])) << 32 | u64::from(warp.word(&self.uniform[0]));
        own.wrapping_add(uniform).wrapping_add_signed(self.offset.into()) & self.mask
    }

    #[inline(always)]
    pub fn read(&self, warp: &Warp) -> Lanes<u64> {
        let (own, common) = (warp.pairs(self.own), self.complete(warp, 0));
        each(|lane| (own[lane] << self.scale).wrapping_add(common) & self.mask)
    }
}

/// Where an address leads, if it suits an access of this size, which is a power of two.
#[inline(always)]
pub fn locate(
    named: Named,
    address: u64,
    size: usize,
    is_write: bool,
    lane: usize,
) -> Fallible<(Space, u64)> {
    let (space, address) = named.map_or_else(|| resolve(address), |space| (space, address));
    match address & (size as u64 - 1) {
        0 => Ok((space, address)),
        _ => Err(Cause::Misaligned(Access { space, address, size, is_write }).in_lane(lane)),
    }
}
