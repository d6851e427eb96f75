//! The GPU that launches are run on again.

use std::ffi::{CString, c_void};
use std::path::Path;

use anyhow::{Context, Result};
use fatbin::Gpu;
use fatbin_driver::abi::{self, Handle, LaunchAttribute, LaunchConfig, Shape};
use fatbin_driver::{Api, Code, open_real_driver, output};

use crate::scene::{Scene, skip};

/// Results that mean "not on this device", and no fault of the kernel or the driver: out of
/// memory, no code for this GPU, PTX too new, too many registers, and a cooperative grid too large.
const BEYOND_DEVICE: [Code; 5] = [Code(2), Code(209), Code(222), Code(701), Code(720)];

/// A driver call that failed. The context may be of no use after it.
#[derive(Debug)]
pub struct Failure(&'static str, Code);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} gave {}", self.0, self.1)
    }
}

impl std::error::Error for Failure {}

/// Names the step that a driver call belongs to.
pub fn during<T>(step: &'static str, outcome: Result<T, Code>) -> Result<T> {
    match outcome {
        Err(code) if BEYOND_DEVICE.contains(&code) => {
            skip(format!("this device cannot run it: {}", Failure(step, code)))
        }
        outcome => outcome.map_err(|code| Failure(step, code).into()),
    }
}

pub struct Device {
    pub api: Api,
    pub ordinal: i32,
    pub name: String,
    pub gpu: Gpu,
}

/// A loaded module.
pub struct Module<'a> {
    api: &'a Api,
    handle: Handle,
}

impl Device {
    /// Opens a device, and makes its primary context this thread's.
    pub fn open(driver: Option<&Path>, ordinal: i32) -> Result<Self> {
        let (api, path) = open_real_driver(driver).map_err(anyhow::Error::msg)?;
        // SAFETY: The one pointer is to a local, and the context is the one just retained.
        let describe = || unsafe {
            api.cuInit(0)?;
            api.cuCtxSetCurrent(output!(api, cuDevicePrimaryCtxRetain(ordinal))?)?;
            Ok::<_, Code>((api.device_name(ordinal)?, api.capability(ordinal)?))
        };
        let (name, (major, minor)) = describe()
            .with_context(|| format!("{}: cannot use device {ordinal}", path.display()))?;
        Ok(Self { api, ordinal, name, gpu: Gpu::new(major, minor) })
    }

    /// Skips a launch that is too large for this device.
    pub fn check_fits(&self, scene: &Scene<'_>) -> Result<()> {
        let head = &scene.launch.head;
        let threads = head.block.iter().fold(1_u32, |product, &side| product.saturating_mul(side));
        let sides = |what, first: i32, sides: [u32; 3]| {
            (first..).zip(sides).map(move |(attribute, side)| (what, attribute, side))
        };
        let needs = [
            ("threads in a block", abi::DEVICE_MAX_THREADS_PER_BLOCK, threads),
            ("bytes of shared memory", abi::DEVICE_MAX_SHARED_PER_BLOCK, head.shared),
        ];
        let needs = needs.into_iter().chain(sides(
            "threads along a side of a block",
            abi::DEVICE_MAX_BLOCK_X,
            head.block,
        ));
        for (what, attribute, need) in
            needs.chain(sides("blocks along a side of the grid", abi::DEVICE_MAX_GRID_X, head.grid))
        {
            // A driver that does not know a limit may give 0.
            if let Ok(limit @ 1..) = self.api.attribute(self.ordinal, attribute)
                && need > limit.cast_unsigned()
            {
                return skip(format!("it needs {need} {what}, and this device allows {limit}"));
            }
        }
        Ok(())
    }

    pub fn set_limits(&self, limits: &[(i32, u64)]) {
        for &(limit, value) in limits {
            // SAFETY: There is no pointer. Some limits can be set only once, so a refusal is no fault.
            let _ = unsafe { self.api.cuCtxSetLimit(limit, value as usize) };
        }
    }

    pub fn load(&self, image: &[u8]) -> Result<Module<'_>> {
        // The driver is told no length, so the image has to end where its headers say.
        fatbin::Image::new(image).context("its module is damaged")?;
        let terminated = [image, &[0]].concat();
        // SAFETY: The image is whole, and ends in the NUL that PTX needs.
        let handle = during("loading the module", unsafe {
            output!(self.api, cuModuleLoadData(terminated.as_ptr().cast()))
        })?;
        Ok(Module { api: &self.api, handle })
    }

    /// Runs a kernel to its end, and gives its time in milliseconds if the driver can tell.
    pub fn launch(
        &self,
        scene: &Scene<'_>,
        function: Handle,
        arguments: &mut [Vec<u8>],
    ) -> Result<Option<f32>> {
        let (api, head) = (&self.api, &scene.launch.head);
        let ([gx, gy, gz], [bx, by, bz], shared) = (head.grid, head.block, head.shared);
        let params: Vec<*mut c_void> =
            arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let attribute = |(id, bytes): &(u32, Vec<u8>)| LaunchAttribute {
            id: *id,
            padding: 0,
            value: std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)),
        };
        let attributes: Vec<_> = scene.launch_attributes().map(attribute).collect();
        let shape = Shape { grid: head.grid, block: head.block, shared };
        let config = LaunchConfig {
            shape,
            stream: 0,
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len() as u32,
        };
        // SAFETY: The arguments have the sizes of the kernel's parameters, and outlive the call, as
        // the attributes do. The events are ours.
        unsafe {
            let events =
                output!(api, cuEventCreate(0)).ok().zip(output!(api, cuEventCreate(0)).ok());
            let started = events.map(|(start, _)| api.cuEventRecord(start, 0));
            let launched = if scene.is_cooperative() {
                api.cuLaunchCooperativeKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    0,
                    params.as_ptr(),
                )
            } else if attributes.is_empty() {
                api.cuLaunchKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    0,
                    params.as_ptr(),
                    std::ptr::null(),
                )
            } else {
                api.cuLaunchKernelEx(&config, function, params.as_ptr(), std::ptr::null())
            };
            let ended = events.map(|(_, end)| api.cuEventRecord(end, 0));
            during("the launch", launched)?;
            during("waiting for the kernel", api.cuCtxSynchronize())?;
            let Some((start, end)) = events else { return Ok(None) };
            let time = output!(api, cuEventElapsedTime(start, end)).ok();
            let _ = (api.cuEventDestroy_v2(start), api.cuEventDestroy_v2(end));
            Ok(time.filter(|_| started == Some(Ok(())) && ended == Some(Ok(()))))
        }
    }
}

impl Module<'_> {
    pub fn function(&self, name: &str, attributes: &[(i32, i32)]) -> Result<Handle> {
        let name = CString::new(name).context("its kernel's name is damaged")?;
        // SAFETY: The module is loaded, and the name outlives the call.
        unsafe {
            let function = during(
                "finding the kernel",
                output!(self.api, cuModuleGetFunction(self.handle, name.as_ptr())),
            )?;
            for &(attribute, value) in attributes {
                // This device may allow less than the program asked for. If that matters, the launch fails.
                let _ = self.api.cuFuncSetAttribute(function, attribute, value);
            }
            Ok(function)
        }
    }

    /// The address and size of a variable.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let (name, mut size) = (CString::new(name).ok()?, 0);
        // SAFETY: The module is loaded, and the pointers are to locals.
        let address = unsafe {
            output!(self.api, cuModuleGetGlobal_v2(&raw mut size, self.handle, name.as_ptr()))
        }
        .ok()?;
        Some((address, size as u64))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: The module is ours, and nothing of it is running.
        let _ = unsafe { self.api.cuModuleUnload(self.handle) };
    }
}
