//! Puts a launch's allocations on the device: at their recorded addresses, or else anywhere.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use fatbin_driver::abi::{MemoryAccess, MemoryProperties};
use fatbin_driver::{Code, output};
use fatbin_recording::Pointer;
use fatbin_recording::records::{Allocation, Region, TensorForm};

use super::device::{Device, Module, during};
use super::tensor_map;
use crate::contents::Contents;
use crate::scene::skip;

/// A moved allocation keeps its address modulo this, since kernels choose paths by alignment.
pub const KEPT_ALIGNMENT: u64 = 1024;

pub struct Placement<'a> {
    device: &'a Device,
    /// Each recorded allocation with its address here, by its number.
    places: BTreeMap<u64, (Allocation, u64)>,
    /// Their sizes, by their addresses here.
    sizes: BTreeMap<u64, u64>,
    mapped: Vec<Range<u64>>,
    allocated: Vec<u64>,
    /// Whether anything but a variable is not at its recorded address.
    pub is_relocated: bool,
}

impl<'a> Placement<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self {
            device,
            places: BTreeMap::new(),
            sizes: BTreeMap::new(),
            mapped: Vec::new(),
            allocated: Vec::new(),
            is_relocated: false,
        }
    }

    /// Takes the recorded addresses that the driver will give. This comes before anything else is
    /// allocated or loaded, which might land on them.
    pub fn claim(&mut self, regions: &[Region]) {
        let properties = MemoryProperties::on(self.device.ordinal);
        // SAFETY: The pointers are to locals.
        let Ok(page @ 1..) =
            (unsafe { output!(self.device.api, cuMemGetAllocationGranularity(&properties, 0)) })
        else {
            return;
        };
        let movable = regions.iter().filter(|region| region.variable.is_none());
        let mut allocations: Vec<_> = movable.map(|region| region.allocation).collect();
        allocations.sort_by_key(|allocation| (allocation.address, allocation.size));
        let page = page as u64;
        let pages = |a: &Allocation| a.address - a.address % page..a.end().next_multiple_of(page);
        for group in allocations.chunk_by(|a, next| pages(next).start < pages(a).end) {
            let extent = pages(&group[0]).start..pages(&group[group.len() - 1]).end;
            if self.map(&extent, &properties).is_ok() {
                group.iter().for_each(|allocation| self.place(*allocation, allocation.address));
                self.mapped.push(extent);
            }
        }
    }

    fn place(&mut self, allocation: Allocation, address: u64) {
        self.places.insert(allocation.id, (allocation, address));
        self.sizes.insert(address, allocation.size);
    }

    fn map(&self, extent: &Range<u64>, properties: &MemoryProperties) -> Result<(), Code> {
        let (api, size) = (&self.device.api, (extent.end - extent.start) as usize);
        // SAFETY: The pointers are to locals, and only what is reserved here is mapped or freed.
        unsafe {
            let address = output!(api, cuMemAddressReserve(size, 0, extent.start, 0))?;
            let back = || {
                // To the driver, the address is only a hint.
                if address != extent.start {
                    return Err(Code::INVALID_VALUE);
                }
                let memory = output!(api, cuMemCreate(size, properties, 0))?;
                let mapped = api.cuMemMap(address, size, 0, memory, 0);
                let _ = api.cuMemRelease(memory);
                mapped?;
                api.cuMemSetAccess(address, size, &MemoryAccess::from(self.device.ordinal), 1)
                    .inspect_err(|_| _ = api.cuMemUnmap(address, size))
            };
            back().inspect_err(|_| _ = api.cuMemAddressFree(address, size))
        }
    }

    /// Finds the module's variables, and makes room for whatever has none yet.
    pub fn complete(&mut self, regions: &[Region], module: &Module<'_>) -> Result<()> {
        for Region { allocation, variable, .. } in regions {
            let address =
                match variable.as_ref().and_then(|name| Some((name, module.variable(name)?))) {
                    _ if self.places.contains_key(&allocation.id) => continue,
                    Some((_, (address, size))) if size == allocation.size => address,
                    Some((name, (_, size))) => {
                        return skip(format!(
                            "variable {name} has {size} bytes here, and had {}",
                            allocation.size
                        ));
                    }
                    None => {
                        self.is_relocated |= variable.is_none();
                        let start = self.allocate(allocation.size + KEPT_ALIGNMENT)?;
                        start + allocation.address.wrapping_sub(start) % KEPT_ALIGNMENT
                    }
                };
            self.place(*allocation, address);
        }
        Ok(())
    }

    /// Memory that lasts as long as this does.
    pub fn allocate(&mut self, size: u64) -> Result<u64> {
        // SAFETY: The one pointer is to a local.
        let address = during("allocating memory", unsafe {
            output!(self.device.api, cuMemAlloc_v2(size as usize))
        })?;
        self.allocated.push(address);
        Ok(address)
    }

    /// Whether an address on this device lies in one of the allocations.
    pub fn holds(&self, address: u64) -> bool {
        let nearest = self.sizes.range(..=address).next_back();
        nearest.is_some_and(|(start, size)| address - start <= *size)
    }

    /// Makes the pointers in some recorded bytes name the same memory here.
    pub fn relocate(&self, bytes: &mut [u8], pointers: &[Pointer]) -> Result<()> {
        for pointer in pointers {
            let Some((_, start)) = self
                .places
                .get(&pointer.allocation.id)
                .filter(|place| place.0 == pointer.allocation)
            else {
                continue;
            };
            let (address, place) =
                (start + pointer.allocation_offset(), &mut bytes[pointer.range()]);
            match &pointer.tensor_map {
                None if address == pointer.address => {}
                None => place.copy_from_slice(&address.to_le_bytes()),
                Some(map) if map.form == TensorForm::Unknown && address == pointer.address => {}
                // Even at the same address, another driver may encode it in another way.
                Some(map) => {
                    place.copy_from_slice(&tensor_map::encode(&self.device.api, map, address)?)
                }
            }
        }
        Ok(())
    }

    fn address(&self, allocation: u64) -> Result<u64> {
        Ok(self.places.get(&allocation).context("an allocation has no place on the device")?.1)
    }

    pub fn write(&self, allocation: u64, offset: u64, bytes: &[u8]) -> Result<()> {
        let address = self.address(allocation)? + offset;
        // SAFETY: The source is the slice, and the driver checks the target.
        during("copying to the device", unsafe {
            self.device.api.cuMemcpyHtoD_v2(address, bytes.as_ptr(), bytes.len())
        })
    }

    pub fn clear(&self, range: Range<u64>) -> Result<()> {
        // SAFETY: The driver checks the target.
        during("clearing memory", unsafe {
            self.device.api.cuMemsetD8_v2(range.start, 0, (range.end - range.start) as usize)
        })
    }

    pub fn read_at(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        // SAFETY: The target has room, and the driver checks the source.
        during("copying from the device", unsafe {
            self.device.api.cuMemcpyDtoH_v2(bytes.as_mut_ptr(), range.start, bytes.len())
        })?;
        Ok(bytes)
    }
}

impl Contents for &Placement<'_> {
    fn read(&mut self, allocation: u64, range: Range<u64>) -> Result<Vec<u8>> {
        let start = self.address(allocation)?;
        self.read_at(start + range.start..start + range.end)
    }
}

impl Drop for Placement<'_> {
    fn drop(&mut self) {
        let api = &self.device.api;
        // SAFETY: All of it is ours, and no kernel is running.
        unsafe {
            for extent in &self.mapped {
                let size = (extent.end - extent.start) as usize;
                let _ =
                    (api.cuMemUnmap(extent.start, size), api.cuMemAddressFree(extent.start, size));
            }
            self.allocated.iter().for_each(|&address| _ = api.cuMemFree_v2(address));
        }
    }
}
