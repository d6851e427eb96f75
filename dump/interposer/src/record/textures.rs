//! Finds the textures and surfaces that a launch may use, and the memory behind them.

use fatbin_driver::abi::{Handle, TextureDescriptor};
use fatbin_driver::{Api, Code, output};
use fatbin_recording::Pointer;
use fatbin_recording::read::Argument;
use fatbin_recording::records::Allocation;
use fatbin_recording::texture::{Binding, Resource, Sampler, Texel, Texture};
use foldhash::HashSet;

use crate::capture::Launch;
use crate::session::Session;
use crate::track::{Reference, Resolved, State};

#[derive(Default)]
pub struct Textures {
    pub described: Vec<Texture>,
    /// To the linear and pitched memory behind them.
    pub pointers: Vec<Pointer>,
    pub arrays: Vec<Allocation>,
    /// What is missing of the references. An object's gap stays with it, since the word that seems
    /// to name it may be a mere integer.
    pub gaps: Vec<String>,
}

impl Textures {
    pub fn of(session: &Session, launch: &Launch, arguments: &[Argument]) -> Self {
        let mut found = Self::default();
        found.add_objects(&mut session.state(), launch, arguments);
        // The kernels of a graph may not use references.
        if let [kernel] = &launch.kernels[..] {
            found.add_references(session, launch, kernel);
        }
        found
    }

    fn add_objects(&mut self, state: &mut State, launch: &Launch, arguments: &[Argument]) {
        if !state.textures.has_objects() {
            return;
        }
        let mut named = Vec::new();
        let mut seen = HashSet::default();
        let words = arguments.iter().flat_map(|argument| argument.bytes.as_chunks().0);
        for word in words.copied().map(u64::from_le_bytes) {
            for object in state.textures.objects(word, launch.context, launch.device) {
                if seen.insert(&object.binding) {
                    named.push(object.clone());
                }
            }
        }
        for object in named {
            self.add(state, launch, object);
        }
    }

    fn add_references(&mut self, session: &Session, launch: &Launch, kernel: &Resolved) {
        if kernel.record.uses_texture_references {
            self.gaps.push("references that are passed as parameters are not recorded".into());
        }
        let Some(module) = &kernel.module else { return };
        let references = session.state().textures.references(module);
        for (handle, Reference { binding, resource }) in references {
            let Some(resource) = resource else { continue };
            let mut texture = Texture { binding, resource, sampler: None, view: None, gap: None };
            // SAFETY: The reference lives as long as the module, which is being launched from.
            if let Err(code) = unsafe { ask_about_reference(session.api, handle, &mut texture) } {
                texture.gap = Some(format!("the driver does not describe it: {code}"));
            }
            let Texture { binding, gap, .. } = self.add(&mut session.state(), launch, texture);
            if let Binding::TextureReference(name) | Binding::SurfaceReference(name) = binding
                && let Some(gap) = gap
            {
                let gap = format!("the reference {name} is not recorded: {gap}");
                self.gaps.push(gap);
            }
        }
    }

    fn add(&mut self, state: &mut State, launch: &Launch, mut texture: Texture) -> &Texture {
        if let Err(gap) = self.add_memory(state, launch, &texture.resource) {
            texture.gap.get_or_insert(gap.into());
        }
        self.described.push(texture);
        &self.described[self.described.len() - 1]
    }

    fn add_memory(
        &mut self,
        state: &mut State,
        launch: &Launch,
        resource: &Resource,
    ) -> Result<(), &'static str> {
        match resource {
            Resource::Linear { address, .. } | Resource::Pitched { address, .. } => {
                let pointer = state.allocations.live.current().resolve(*address);
                let mut pointer = pointer.ok_or("its memory lies in no known allocation")?;
                launch.blocks.apply(&mut pointer);
                if pointer.is_freed {
                    return Err("its memory has been freed");
                }
                self.pointers.push(pointer);
            }
            Resource::Array(array) if array.texel == Texel::default() => {
                return Err("its array belongs to another API, or its creation was not seen");
            }
            Resource::Array(array) if array.texel.size().is_none() => {
                return Err("its array has a block-compressed, packed or video format");
            }
            Resource::Array(array) => {
                for level in &array.levels {
                    let level = state.textures.level(level.buffer);
                    let level = level.ok_or("its array is sparse, or has been destroyed")?;
                    self.arrays.push(level.allocation);
                }
            }
        }
        Ok(())
    }
}

pub fn sampler(descriptor: &TextureDescriptor) -> Sampler {
    Sampler {
        address_modes: descriptor.address_modes,
        filter: descriptor.filter,
        flags: descriptor.flags,
        max_anisotropy: descriptor.max_anisotropy,
        mipmap_filter: descriptor.mipmap_filter,
        mipmap_bias: descriptor.mipmap_bias.to_bits(),
        mipmap_clamp: descriptor.mipmap_clamp.map(f32::to_bits),
        border: descriptor.border.map(f32::to_bits),
    }
}

/// A module can give a reference its modes without any call, so the driver is asked for them.
unsafe fn ask_about_reference(
    api: &Api,
    handle: Handle,
    texture: &mut Texture,
) -> Result<(), Code> {
    if !matches!(texture.binding, Binding::TextureReference(_)) {
        return Ok(());
    }
    let mut asked = TextureDescriptor::default();
    // SAFETY: The caller vouches for the reference, and the pointers are to locals.
    unsafe {
        for (dimension, mode) in (0..).zip(&mut asked.address_modes) {
            api.cuTexRefGetAddressMode(mode, handle, dimension)?;
        }
        api.cuTexRefGetFilterMode(&mut asked.filter, handle)?;
        api.cuTexRefGetFlags(&mut asked.flags, handle)?;
        asked.max_anisotropy =
            output!(api, cuTexRefGetMaxAnisotropy(handle)).map(i32::cast_unsigned)?;
        api.cuTexRefGetMipmapFilterMode(&mut asked.mipmap_filter, handle)?;
        api.cuTexRefGetMipmapLevelBias(&mut asked.mipmap_bias, handle)?;
        let [lowest, highest] = &mut asked.mipmap_clamp;
        api.cuTexRefGetMipmapLevelClamp(lowest, highest, handle)?;
        api.cuTexRefGetBorderColor(&mut asked.border, handle)?;
        if let Resource::Linear { texel, .. } = &mut texture.resource {
            let mut channels = 0;
            api.cuTexRefGetFormat(&mut texel.format, &mut channels, handle)?;
            texel.channels = channels.cast_unsigned();
        }
    }
    texture.sampler = Some(sampler(&asked));
    Ok(())
}
