//! Finds the GPU tensors among an operator's Python arguments, and describes them through DLPack.
//! That takes a fraction of the time that Python needs to ask each tensor and to write JSON.
//!
//! Unlike a stack walk, this holds the GIL, and uses only CPython's stable ABI.

use std::ffi::{c_char, c_void};

use fatbin_recording::records::{Role, Tensor};

use super::dlpack::{Describe, DlTensor, ExchangeTable};
use crate::capture::python::function;
use crate::platform;

/// A `PyObject *`.
pub type Object = *mut c_void;

/// A tensor has to be described in some other way: it is sparse, say, or its dtype is rare.
pub struct Undescribed;

pub struct TensorReader {
    python: Interpreter,
    describe: Describe,
    /// Subclasses are not among them, since they may have no memory of their own.
    tensor_types: [usize; 2],
}

struct Interpreter {
    /// Those of `list` and `tuple`.
    sequence_types: [usize; 2],
    type_of: unsafe extern "C" fn(Object) -> Object,
    length: unsafe extern "C" fn(Object) -> isize,
    item: unsafe extern "C" fn(Object, isize) -> Object,
    release: unsafe extern "C" fn(Object),
    open_capsule: unsafe extern "C" fn(Object, name: *const c_char) -> *const c_void,
    clear_exception: unsafe extern "C" fn(),
}

impl Interpreter {
    fn find() -> Option<Self> {
        let symbol = platform::python_symbol;
        // SAFETY: The stable ABI gives the functions of these names these types.
        unsafe {
            Some(Self {
                sequence_types: [symbol(c"PyList_Type")?, symbol(c"PyTuple_Type")?],
                type_of: function(c"PyObject_Type")?,
                length: function(c"PySequence_Size")?,
                item: function(c"PySequence_GetItem")?,
                release: function(c"Py_DecRef")?,
                open_capsule: function(c"PyCapsule_GetPointer")?,
                clear_exception: function(c"PyErr_Clear")?,
            })
        }
    }
}

impl TensorReader {
    /// `capsule` holds a DLPack exchange table that serves both types. `None` if it is of no use.
    ///
    /// # Safety
    ///
    /// The thread must hold the GIL, and the types must stay alive.
    pub unsafe fn new(capsule: Object, tensor_types: [Object; 2]) -> Option<Self> {
        let python = Interpreter::find()?;
        // SAFETY: Any object may be passed, and a capsule of this name holds an exchange table.
        let describe = unsafe {
            let table = (python.open_capsule)(capsule, c"dlpack_exchange_api".as_ptr());
            if table.is_null() {
                (python.clear_exception)();
                return None;
            }
            ExchangeTable::describe(table.cast())?
        };
        Some(Self { python, describe, tensor_types: tensor_types.map(Object::addr) })
    }

    /// The tensors in a sequence of values. A value that has no role is passed over.
    ///
    /// # Safety
    ///
    /// The thread must hold the GIL, and the object must be a list or a tuple.
    pub unsafe fn read_each(
        &self,
        values: Object,
        roles: impl Iterator<Item = Option<Role>>,
        found: &mut Vec<Tensor>,
    ) -> Result<(), Undescribed> {
        // SAFETY: Each index is inside the sequence, and each item is held while it is read.
        unsafe {
            for (index, role) in (0..(self.python.length)(values)).zip(roles) {
                let Some(role) = role else { continue };
                let value = (self.python.item)(values, index);
                if value.is_null() {
                    return Err(self.give_up());
                }
                let outcome = self.read(value, role, found);
                (self.python.release)(value);
                outcome?;
            }
        }
        Ok(())
    }

    /// The tensors in one value, which may be anything.
    ///
    /// # Safety
    ///
    /// The thread must hold the GIL.
    pub unsafe fn read(
        &self,
        value: Object,
        role: Role,
        found: &mut Vec<Tensor>,
    ) -> Result<(), Undescribed> {
        // SAFETY: The value keeps its type alive. A description is copied before Python goes on.
        unsafe {
            let kind = (self.python.type_of)(value);
            (self.python.release)(kind);
            if self.python.sequence_types.contains(&kind.addr()) {
                return self.read_each(value, std::iter::repeat(Some(role)), found);
            }
            if self.tensor_types.contains(&kind.addr()) {
                let mut described = DlTensor::default();
                if (self.describe)(value, &mut described) != 0 {
                    return Err(self.give_up());
                }
                if described.is_on_gpu() {
                    found.push(described.to_tensor(role).ok_or(Undescribed)?);
                }
            }
        }
        Ok(())
    }

    unsafe fn give_up(&self) -> Undescribed {
        // SAFETY: The caller holds the GIL.
        unsafe { (self.python.clear_exception)() };
        Undescribed
    }
}
