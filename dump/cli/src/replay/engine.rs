//! Runs one launch again from its recorded inputs, and judges its outputs.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fatbin::{Image, ImageKind};
use fatbin_console::text;

use super::Options;
use super::device::Device;
use super::placement::Placement;
use super::protocol::Message;
use crate::compare::{self, Rules};
use crate::contents::{Contents, blocks};
use crate::findings::{Finding, Row};
use crate::scene::{Scene, skip};

pub struct Engine<'a> {
    pub device: Device,
    pub options: &'a Options,
    /// The image that stands in for the recorded ones.
    pub module: Option<Vec<u8>>,
}

impl Engine<'_> {
    /// Gives a row for each buffer that differs, or else one for the launch.
    pub fn replay(&self, scene: &Scene<'_>) -> Result<Vec<Row>> {
        scene.check_inputs()?;
        self.device.check_fits(scene)?;
        let (image, regions) = (self.image(scene)?, &scene.before.regions);
        self.device.set_limits(&scene.limits);
        let mut placement = Placement::new(&self.device);
        if !self.options.relocate {
            placement.claim(regions);
        }
        let module = self.device.load(&image)?;
        let function = module.function(scene.name()?, &scene.function_attributes())?;
        placement.complete(regions, &module)?;
        let debug =
            self.options.debug_buffer.then(|| debug_buffer(scene, &mut placement)).transpose()?;

        let mut arguments = Vec::new();
        for argument in scene.arguments {
            let mut bytes = argument.bytes.clone();
            placement.relocate(&mut bytes, &argument.pointers)?;
            arguments.push(bytes);
        }
        arguments.extend(debug.iter().map(|range| range.start.to_le_bytes().to_vec()));

        let (mut rows, mut times, mut digests) = (Vec::new(), Vec::new(), HashSet::new());
        for _ in 0..self.options.repeat.unwrap_or(1) {
            Message::Alive.send()?;
            restore(scene, &placement)?;
            debug.clone().map(|range| placement.clear(range)).transpose()?;
            times.extend(self.device.launch(scene, function, &mut arguments)?);
            let digest = self.options.repeat.map(|_| digest(scene, &placement)).transpose()?;
            if digests.insert(digest) && rows.is_empty() {
                rows = self.differences(scene, &placement)?;
            }
        }
        debug.map(|range| self.save(scene, &placement, range)).transpose()?;

        if rows.is_empty() {
            rows.push(match scene.after {
                Some(_) => Row::new(scene.launch, Finding::Match),
                None => Row::new(scene.launch, Finding::Inconclusive)
                    .because("it ran, but the recording lacks its outputs"),
            });
        }
        times.sort_by(f32::total_cmp);
        for row in &mut rows {
            row.relocated = Some(placement.is_relocated);
            row.varies = self.options.repeat.filter(|&runs| runs > 1).map(|_| digests.len() > 1);
            row.milliseconds = self.options.repeat.and(times.get(times.len() / 2).copied());
            let mut notes: Vec<_> = row.reason.take().into_iter().collect();
            notes.extend(placement.is_relocated.then(|| "its pointers were relocated".into()));
            if row.finding == Finding::Outputs {
                notes.extend(
                    scene
                        .after
                        .iter()
                        .chain([&scene.before])
                        .find_map(|snapshot| snapshot.notes.first().cloned()),
                );
            }
            row.reason = (!notes.is_empty()).then(|| notes.join("; "));
        }
        Ok(rows)
    }

    /// The image to load. The driver reads as many arguments as its kernel has, whatever it is given.
    fn image(&self, scene: &Scene<'_>) -> Result<Vec<u8>> {
        let image = self.module.as_deref().map_or_else(|| scene.image(), without_encoding)?;
        let name = scene.name()?;
        let signature = match Image::new(&image)
            .and_then(|image| image.signature(name, self.device.gpu))
        {
            Ok(signature) => signature,
            Err(error) if self.module.is_some() => {
                return skip(format!("--module does not have its kernel for this GPU: {error}"));
            }
            // The driver may read code that we cannot, and it gave the recorded layout.
            Err(_) => return Ok(image),
        };
        let sizes: Vec<_> = signature.layout().map(|param| param.1 as usize).collect();
        let given: Vec<_> = scene
            .arguments
            .iter()
            .map(|argument| argument.bytes.len())
            .chain(self.options.debug_buffer.then_some(8))
            .collect();
        let remedy = match self.options.debug_buffer {
            true => "; for --debug-buffer, give --module a kernel with one more pointer",
            false if sizes == [&given[..], &[8]].concat() => {
                "; pass --debug-buffer to fill the last"
            }
            false => "",
        };
        ensure!(
            sizes == given,
            "the kernel's parameters have sizes {sizes:?}, and the arguments {given:?}{remedy}"
        );
        Ok(image)
    }

    fn differences(&self, scene: &Scene<'_>, mut placement: &Placement<'_>) -> Result<Vec<Row>> {
        let Some(after) = &scene.after else { return Ok(Vec::new()) };
        let relocate = relocator(scene, placement);
        let mut expected = scene.stored(after).rewritten(&relocate);
        let rules = Rules {
            tolerance: self.options.tolerance,
            is_comparable: &move |address| placement.holds(address),
        };
        let mut rows = Vec::new();
        for view in compare::views(scene)? {
            let tally = compare::differences(&view, &mut expected, &mut placement, rules)?;
            rows.extend(Row::of(scene.launch, Finding::Outputs, &view, tally));
        }
        Ok(rows)
    }

    fn save(&self, scene: &Scene<'_>, placement: &Placement<'_>, range: Range<u64>) -> Result<()> {
        let path = self.options.output.join(format!("debug-{}.bin", scene.launch.head.index));
        let cannot_write = || format!("cannot write {}", path.display());
        // The recording chooses the name, so a link of that name is replaced and not followed.
        let _ = std::fs::remove_file(&path);
        let mut file = std::fs::create_dir_all(&self.options.output)
            .and_then(|()| File::create_new(&path))
            .with_context(cannot_write)?;
        let words = text::count((range.end - range.start) / 4, "word");
        blocks(range, 4).try_for_each(|block| {
            file.write_all(&placement.read_at(block)?).with_context(cannot_write)
        })?;
        Message::Note(format!("the debug buffer of {words} is in {}", path.display())).send()
    }
}

/// An editor may save PTX as UTF-16 or with a byte order mark, and a driver takes plain text.
fn without_encoding(image: &[u8]) -> Result<Vec<u8>> {
    let is_ptx = Image::new(image).is_ok_and(|image| image.kind() == ImageKind::Ptx);
    let container = is_ptx.then(|| fatbin::scan(image).flatten().next()).flatten();
    let Some(entry) = container.and_then(|container| container.entries().next()) else {
        return Ok(image.into());
    };
    let text = entry?.data()?;
    Ok(text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).into())
}

fn relocator<'a>(
    scene: &'a Scene<'_>,
    placement: &'a Placement<'_>,
) -> impl Fn(&mut [u8]) -> Result<()> + 'a {
    |chunk| placement.relocate(chunk, &scene.memory.pointers_in_buffer(chunk))
}

fn restore(scene: &Scene<'_>, placement: &Placement<'_>) -> Result<()> {
    let relocate = relocator(scene, placement);
    let mut inputs = scene.stored(&scene.before).rewritten(&relocate);
    every_block(scene).try_for_each(|(id, block)| {
        placement.write(id, block.start, &inputs.read(id, block.clone())?)
    })
}

fn digest(scene: &Scene<'_>, mut placement: &Placement<'_>) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    for (id, block) in every_block(scene) {
        hasher.update(&placement.read(id, block)?);
    }
    Ok(hasher.finalize())
}

fn every_block<'a>(scene: &'a Scene<'_>) -> impl Iterator<Item = (u64, Range<u64>)> + 'a {
    let allocations = scene.before.regions.iter().map(|region| region.allocation);
    allocations.flat_map(|allocation| {
        blocks(0..allocation.size, 1).map(move |block| (allocation.id, block))
    })
}

/// One 32-bit word for each thread of the grid.
fn debug_buffer(scene: &Scene<'_>, placement: &mut Placement<'_>) -> Result<Range<u64>> {
    let head = &scene.launch.head;
    let size = head
        .grid
        .iter()
        .chain(&head.block)
        .try_fold(4_u64, |size, &side| size.checked_mul(side.into()));
    let Some(size) = size else { return skip("its grid is too large for a debug buffer") };
    placement.allocate(size).map(|start| start..start + size)
}
