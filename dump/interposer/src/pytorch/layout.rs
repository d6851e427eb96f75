//! Reads PyTorch's records, values and tensors as plain memory, so that nothing can throw.
//!
//! Each method is unsafe for one reason: its address must be that of a live object of its kind.

use fatbin_recording::records::Number;

use super::library::Record;

/// Offsets from the part of a `TensorImpl` that starts with its sizes. The trial checks them.
pub mod shape {
    pub const RANK: usize = 0;
    /// Up to this rank, the sizes and strides are here. Beyond it, a pointer to them is.
    pub const INLINE_RANK: usize = 5;
    pub const SIZES: usize = 8;
    pub const OFFSET: usize = 88;
    pub const DTYPE: usize = 104;
    pub const DEVICE: usize = 106;
}

/// `c10::DeviceType`.
pub mod device {
    pub const CPU: u8 = 0;
    pub const CUDA: u8 = 1;
    pub const META: u8 = 14;
}

/// `c10::IValue`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    pub payload: usize,
    pub tag: u32,
}

#[derive(Default)]
pub struct Tags {
    pub tensor: u32,
    pub float: u32,
    pub integer: u32,
    pub boolean: u32,
    pub list: u32,
}

#[derive(Clone)]
pub struct Dtype {
    pub name: String,
    pub size: u64,
}

/// What the trial has found. The numbers are offsets.
#[derive(Default)]
pub struct Layout {
    /// In a record.
    pub schema: usize,
    pub inputs: usize,
    pub outputs: usize,
    pub tags: Tags,
    /// In a list.
    pub items: usize,
    /// In a `TensorImpl`.
    pub shape: usize,
    pub storage: usize,
    /// In a `StorageImpl`.
    pub data: usize,
    /// In a tensor of Python.
    pub implementation: usize,
    /// The table of virtual functions of a tensor that has one address and strides.
    pub plain_table: usize,
    /// The Python class that all tensors derive from.
    pub tensor_class: usize,
    /// By their numbers.
    pub dtypes: Vec<Option<Dtype>>,
}

/// A tensor, for as long as nothing changes it.
pub struct View<'a> {
    /// Where the memory starts that it is a view of.
    pub storage: u64,
    pub address: u64,
    pub device: u8,
    pub dtype: &'a Dtype,
    pub shape: &'a [u64],
    pub strides: &'a [i64],
}

#[inline]
unsafe fn read<T>(object: usize, offset: usize) -> T {
    // SAFETY: The caller knows that such a field lies there.
    unsafe { ((object + offset) as *const T).read() }
}

#[inline]
unsafe fn slice<'a, T>(start: usize, count: usize) -> &'a [T] {
    // SAFETY: The caller knows of such an array. An empty one may be null.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start as *const T, count) } }
}

/// The values of a `std::vector`.
#[inline]
unsafe fn vector<'a>(object: usize, offset: usize) -> &'a [Value] {
    // SAFETY: A vector starts with its first and its last address.
    unsafe {
        let [start, end]: [usize; 2] = read(object, offset);
        slice(start, (end - start) / size_of::<Value>())
    }
}

impl Layout {
    /// The address of its schema, or for a range that has only a name, that of the name.
    #[inline]
    pub unsafe fn schema_or_name(&self, record: Record) -> usize {
        // SAFETY: As the module says.
        unsafe { read(record, self.schema) }
    }

    /// The number that the next node of the autograd graph gets, or that of a running node.
    #[inline]
    pub unsafe fn sequence_number(&self, record: Record) -> Option<u64> {
        // SAFETY: As the module says.
        unsafe { read::<i64>(record, self.inputs - 8) }.try_into().ok()
    }

    /// PyTorch's number for the thread that made a running node. No trial can check this without
    /// starting autograd's threads, and a wrong number only leaves a node without its line.
    pub unsafe fn forward_thread(&self, record: Record) -> u64 {
        // SAFETY: As the module says.
        unsafe { read(record, self.outputs + 24) }
    }

    /// They are valid only in the start callback.
    #[inline]
    pub unsafe fn inputs(&self, record: Record) -> &[Value] {
        // SAFETY: As the module says.
        unsafe { slice(read(record, self.inputs), read(record, self.inputs + 8)) }
    }

    pub unsafe fn outputs(&self, record: Record) -> &[Value] {
        // SAFETY: As the module says.
        unsafe { vector(record, self.outputs) }
    }

    #[inline]
    pub fn number(&self, value: Value) -> Option<Number> {
        match value.tag {
            tag if tag == self.tags.float => {
                Some(Number::Float(f64::from_bits(value.payload as u64)))
            }
            tag if tag == self.tags.integer => Some(Number::Integer(value.payload as i64)),
            tag if tag == self.tags.boolean => Some(Number::Bool(value.payload as u8 != 0)),
            _ => None,
        }
    }

    /// The tensor that a value is, or those that it lists.
    #[inline]
    pub unsafe fn tensors<'a>(&'a self, value: &Value) -> impl Iterator<Item = View<'a>> {
        let values = match value.tag == self.tags.list {
            // SAFETY: As the module says.
            true => unsafe { vector(value.payload, self.items) },
            false => std::slice::from_ref(value),
        };
        let tensors = values.iter().filter(|value| value.tag == self.tags.tensor);
        // SAFETY: The value holds its tensor.
        tensors.filter_map(|value| unsafe { self.tensor(value.payload) })
    }

    /// The `TensorImpl` of a tensor of Python.
    pub unsafe fn implementation(&self, object: usize) -> usize {
        // SAFETY: As the module says.
        unsafe { read(object, self.implementation) }
    }

    pub unsafe fn device(&self, tensor: usize) -> u8 {
        // SAFETY: As the module says.
        unsafe { read(tensor + self.shape, shape::DEVICE) }
    }

    /// `None` for one without memory of its own: undefined, empty, sparse, nested, fake or a wrapper.
    #[inline]
    pub unsafe fn tensor(&self, tensor: usize) -> Option<View<'_>> {
        // SAFETY: As the module says. Only a plain tensor's fields are read.
        unsafe {
            if read::<usize>(tensor, 0) != self.plain_table {
                return None;
            }
            let storage = Some(read::<usize>(tensor, self.storage)).filter(|&it| it != 0)?;
            let start = Some(read::<u64>(storage, self.data)).filter(|&it| it != 0)?;
            let at = tensor + self.shape;
            let dtype = self.dtypes.get(usize::from(read::<u16>(at, shape::DTYPE)))?.as_ref()?;
            let rank: usize = read(at, shape::RANK);
            let (sizes, room) = match rank {
                ..=shape::INLINE_RANK => (at + shape::SIZES, shape::INLINE_RANK),
                _ => (read(at, shape::SIZES), rank),
            };
            Some(View {
                storage: start,
                address: start + read::<u64>(at, shape::OFFSET) * dtype.size,
                device: self.device(tensor),
                dtype,
                shape: slice(sizes, rank),
                strides: slice(sizes + room * size_of::<u64>(), rank),
            })
        }
    }
}

impl View<'_> {
    /// The number in a tensor of the CPU that has no dimensions. PyTorch passes the 2 of `x * 2` so.
    pub unsafe fn number(&self) -> Option<Number> {
        if self.device != device::CPU || !self.shape.is_empty() {
            return None;
        }
        let address = self.address as usize;
        // SAFETY: The tensor has one element.
        unsafe {
            match &*self.dtype.name {
                "float64" => Some(Number::Float(read(address, 0))),
                "float32" => Some(Number::Float(read::<f32>(address, 0).into())),
                "int64" => Some(Number::Integer(read(address, 0))),
                "bool" => Some(Number::Bool(read::<u8>(address, 0) != 0)),
                _ => None,
            }
        }
    }

    /// Where its last element ends. PyTorch has no negative strides.
    pub fn end(&self) -> u64 {
        let reach = |(size, &stride): (&u64, &i64)| size.saturating_sub(1) * stride as u64;
        let last: u64 = self.shape.iter().zip(self.strides).map(reach).sum();
        self.address + (last + 1) * self.dtype.size
    }
}
