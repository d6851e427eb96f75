//! Which code runs on which GPU, after NVIDIA's programming and compatibility guides.

use crate::{Entry, Gpu, Kind, Target, Variant};

/// Tegra parts share cubins neither with each other nor with desktop parts.
const TEGRA: [u32; 6] = [32, 53, 62, 72, 87, 110];

/// CUDA 13 renamed sm_101 to sm_110.
fn current_name(sm: u32) -> u32 {
    if sm == 101 { 110 } else { sm }
}

fn runs_on(kind: Kind, target: Target, gpu: Gpu) -> bool {
    let (code, device) = (current_name(target.sm()), current_name(gpu.sm()));
    let is_same_family = code / 10 == device / 10 && code <= device;
    match (kind, target.variant()) {
        (Kind::Unknown(_), _) => false,
        (_, Variant::Specific) => code == device,
        (Kind::Elf, _) if TEGRA.contains(&code) || TEGRA.contains(&device) => code == device,
        (Kind::Elf, _) | (_, Variant::Family) => is_same_family,
        (_, Variant::Plain) => target.sm() <= device,
    }
}

impl Entry<'_> {
    /// Whether the GPU can load this entry, as it is or by compiling it.
    pub fn runs_on(&self, gpu: Gpu) -> bool {
        self.target().is_some_and(|target| runs_on(self.kind(), target, gpu))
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
        entries.into_iter().filter(|entry| entry.runs_on(self)).min_by_key(preference)
    }
}
