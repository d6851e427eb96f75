//! The parts of DLPack 1's C interface that describe a tensor.

use std::ffi::{c_int, c_void};

use fatbin_recording::records::{Role, Tensor};

/// Fills in the description of a Python object, or sets an exception and returns -1.
pub type Describe = unsafe extern "C" fn(object: *mut c_void, to: *mut DlTensor) -> c_int;

/// The start of `DLPackExchangeAPI`, the table of functions that a type of tensor offers.
#[repr(C)]
pub struct ExchangeTable {
    major_version: u32,
    minor_version: u32,
    older_table: *const c_void,
    owning_functions: [*const c_void; 3],
    describe: Option<Describe>,
}

impl ExchangeTable {
    /// The table's function that describes a tensor, if it has one that we can call.
    ///
    /// # Safety
    ///
    /// It must be an exchange table, of any version.
    pub unsafe fn describe(table: *const Self) -> Option<Describe> {
        // SAFETY: Every version starts with its number, and the rest is read only in version 1.
        unsafe { if (*table).major_version == 1 { (*table).describe } else { None } }
    }
}

/// `DLTensor`.
#[derive(Default)]
#[repr(C)]
pub struct DlTensor {
    data: usize,
    device_kind: i32,
    device: i32,
    dimensions: i32,
    dtype: DataType,
    shape: *const u64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLDataType`.
#[derive(Default)]
#[repr(C)]
struct DataType {
    kind: u8,
    bits: u8,
    lanes: u16,
}

impl DlTensor {
    pub fn is_on_gpu(&self) -> bool {
        const DEVICE_CUDA: i32 = 2;
        self.device_kind == DEVICE_CUDA
    }

    /// `None` if it has no strides, or a dtype that has no name here.
    ///
    /// # Safety
    ///
    /// The tensor that it describes must not have changed since.
    pub unsafe fn to_tensor(&self, role: Role) -> Option<Tensor> {
        let dimensions = usize::try_from(self.dimensions).ok()?;
        Some(Tensor {
            address: self.data as u64 + self.byte_offset,
            dtype: self.dtype.name()?.into(),
            // SAFETY: The array is the tensor's own, and has a number for each dimension.
            shape: unsafe { copy(self.shape, dimensions) }?,
            // SAFETY: As above.
            strides: unsafe { copy(self.strides, dimensions) }?,
            role,
            buffer: None,
        })
    }
}

/// # Safety
///
/// A pointer that is not null must be to `count` numbers.
unsafe fn copy<T: Copy>(numbers: *const T, count: usize) -> Option<Vec<T>> {
    if count == 0 {
        return Some(Vec::new());
    }
    // SAFETY: The caller vouches for the array.
    (!numbers.is_null()).then(|| unsafe { std::slice::from_raw_parts(numbers, count) }.to_vec())
}

impl DataType {
    /// As PyTorch spells it. `int8` and `uint8` are left to Python, because PyTorch gives narrower
    /// types, such as `uint4`, the same codes.
    fn name(&self) -> Option<&'static str> {
        const INT: u8 = 0;
        const UINT: u8 = 1;
        const FLOAT: u8 = 2;
        const BFLOAT: u8 = 4;
        const COMPLEX: u8 = 5;
        const BOOL: u8 = 6;
        const FLOAT8_E4M3FN: u8 = 10;
        const FLOAT8_E5M2: u8 = 12;
        if self.lanes != 1 {
            return None;
        }
        Some(match (self.kind, self.bits) {
            (INT, 16) => "int16",
            (INT, 32) => "int32",
            (INT, 64) => "int64",
            (UINT, 16) => "uint16",
            (UINT, 32) => "uint32",
            (UINT, 64) => "uint64",
            (FLOAT, 16) => "float16",
            (FLOAT, 32) => "float32",
            (FLOAT, 64) => "float64",
            (BFLOAT, 16) => "bfloat16",
            (COMPLEX, 64) => "complex64",
            (COMPLEX, 128) => "complex128",
            (BOOL, 8) => "bool",
            (FLOAT8_E4M3FN, 8) => "float8_e4m3fn",
            (FLOAT8_E5M2, 8) => "float8_e5m2",
            _ => return None,
        })
    }
}
