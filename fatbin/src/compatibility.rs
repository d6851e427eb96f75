//! Which code runs on which GPU, after NVIDIA's programming and compatibility guides.

use crate::toolkit;
use crate::{Entry, Gpu, Kind, Target, Variant};

/// Tegra parts share cubins neither with each other nor with desktop parts.
const TEGRA: [u32; 6] = [32, 53, 62, 72, 87, 110];

/// CUDA 13 renamed sm_101 to sm_110.
fn current_name(sm: u32) -> u32 {
    if sm == 101 { 110 } else { sm }
}

pub(crate) fn is_tegra(gpu: Gpu) -> bool {
    TEGRA.contains(&current_name(gpu.sm()))
}

/// Whether the hardware can run such code, whatever its driver.
pub(crate) fn fits(kind: Kind, target: Target, gpu: Gpu) -> bool {
    let (code, device) = (current_name(target.sm()), current_name(gpu.sm()));
    let is_same_family = code / 10 == device / 10 && code <= device;
    match (kind, target.variant()) {
        (Kind::Unknown(_), _) => false,
        (_, Variant::Specific) => code == device,
        (Kind::Elf, _) if is_tegra(target.gpu()) || is_tegra(gpu) => code == device,
        (Kind::Elf, _) | (_, Variant::Family) => is_same_family,
        (_, Variant::Plain) => target.sm() <= device,
    }
}

impl Entry<'_> {
    /// Whether the GPU can load this entry, as it is or by compiling it.
    ///
    /// [`Gpu::choose`] can be stricter about the driver, since the entries beside a cubin may show
    /// which toolkit built it.
    pub fn runs_on(&self, gpu: Gpu) -> bool {
        self.loads_on(gpu, 0)
    }

    pub(crate) fn fits(&self, gpu: Gpu) -> bool {
        self.target().is_some_and(|target| fits(self.kind(), target, gpu))
    }

    fn loads_on(&self, gpu: Gpu, toolkit: u16) -> bool {
        self.fits(gpu) && gpu.cuda().is_none_or(|cuda| self.oldest_cuda(toolkit) <= cuda)
    }
}

impl Gpu {
    /// The entry that this GPU would load, out of the entries of one container.
    ///
    /// A cubin comes before PTX, and PTX before other code; then the nearest architecture, then
    /// the narrowest suffix, then the first. NVIDIA documents only the first of these steps.
    pub fn choose<'a>(self, entries: impl IntoIterator<Item = Entry<'a>>) -> Option<Entry<'a>> {
        let preference = |entry: &Entry| {
            let target = entry.target().map(|t| (current_name(t.sm()), t.variant()));
            std::cmp::Reverse((entry.kind() == Kind::Elf, entry.kind() == Kind::Ptx, target))
        };
        let entries = Vec::from_iter(entries);
        let toolkit = self.cuda().map_or(0, |_| toolkit::major_of(&entries));
        entries.into_iter().filter(|entry| entry.loads_on(self, toolkit)).min_by_key(preference)
    }
}
