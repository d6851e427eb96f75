//! Calls that load code and resolve its kernels and variables. The result of `cuLinkComplete`
//! needs no wrapper: it is an image like any other, which the program then loads. Nor do
//! the calls that enumerate: a driver that has them can name any handle and its module.

use std::ffi::{CStr, c_char, c_void};

use fatbin_driver::Code;
use fatbin_driver::abi::{Handle, LIBRARY_BINARY_IS_PRESERVED};

use super::{Call, slice};
use crate::code::{self, Function, Module, Owner};
use crate::platform;
use crate::session::Session;

type Opaque = *const c_void;
type Name = *const c_char;

wrappers! {
    cuModuleLoad(module: *mut Handle, file: Name)
        => |call| call.then(|session| Module::loaded_from_file(session, Owner::Module(*module), &platform::path(CStr::from_ptr(file))));
    cuModuleLoadData | cuModuleLoadFatBinary(module: *mut Handle, image: Opaque)
        => |call| call.then(|session| Module::loaded(session, Owner::Module(*module), image, false));
    cuModuleLoadDataEx(module: *mut Handle, image: Opaque, count: u32, options: Opaque, values: Opaque)
        => |call| call.then(|session| Module::loaded(session, Owner::Module(*module), image, false));
    cuLibraryLoadData(library: *mut Handle, image: Opaque, jit: Opaque, jit_values: Opaque, jit_count: u32,
                      options: *const i32, values: *const usize, count: u32)
        => |call| call.then(|session| {
            let mut options = slice(options, count).iter().zip(slice(values, count));
            let is_kept = options.any(|(&option, &value)| option == LIBRARY_BINARY_IS_PRESERVED && value != 0);
            Module::loaded(session, Owner::Library(*library), image, is_kept);
        });
    cuLibraryLoadFromFile(library: *mut Handle, file: Name, jit: Opaque, jit_values: Opaque, jit_count: u32,
                          options: Opaque, values: Opaque, count: u32)
        => |call| call.then(|session| Module::loaded_from_file(session, Owner::Library(*library), &platform::path(CStr::from_ptr(file))));
    cuModuleUnload(module: Handle) => |call| unload(call, Owner::Module(module));
    cuLibraryUnload(library: Handle) => |call| unload(call, Owner::Library(library));

    cuLibraryGetModule(module: *mut Handle, library: Handle)
        => |call| call.then(|session| {
            let code = &mut session.state().code;
            let same = code.module(Owner::Library(library));
            code.add_module(Owner::Module(*module), same);
        });
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: Name)
        => |call| call.then(|session| found(session, Owner::Module(module), *function, CStr::from_ptr(name)));
    cuLibraryGetKernel(kernel: *mut Handle, library: Handle, name: Name)
        => |call| call.then(|session| found(session, Owner::Library(library), *kernel, CStr::from_ptr(name)));
    cuKernelGetFunction(function: *mut Handle, kernel: Handle)
        => |call| call.then(|session| if let (Some(name), Some(module), _) = code::identify(session, kernel) {
            session.state().code.add_function(*function, Function::new(name, module, false));
        });

    cuFuncSetAttribute(function: Handle, attribute: i32, value: i32)
        => |call| call.then(|session| set_attribute(session, function, attribute, value));
    cuKernelSetAttribute(attribute: i32, value: i32, kernel: Handle, device: i32)
        => |call| call.then(|session| set_attribute(session, kernel, attribute, value));
    cuModuleGetTexRef | cuModuleGetSurfRef(reference: Opaque, module: Handle, name: Name)
        => |call| call.then(|session| {
            let code = &mut session.state().code;
            let module = code.module(Owner::Module(module));
            code.update(&module, |details| !std::mem::replace(&mut details.uses_texture_references, true));
        });

    cuModuleGetGlobal_v2(address: *mut u64, size: *mut usize, module: Handle, name: Name)
        => |call| call.then(|session| variable(session, Owner::Module(module), address, size, name));
    cuLibraryGetGlobal | cuLibraryGetManaged(address: *mut u64, size: *mut usize, library: Handle, name: Name)
        => |call| call.then(|session| variable(session, Owner::Library(library), address, size, name));
}

fn unload(call: Call<impl FnOnce() -> Code>, owner: Owner) -> Code {
    call.between(
        |session| session.state().code.known_module(owner),
        |session, module| session.state().unload(&module),
    )
}

fn found(session: &Session, owner: Owner, handle: Handle, name: &CStr) {
    let code = &mut session.state().code;
    let function = Function::new(
        name.to_string_lossy().into(),
        code.module(owner),
        matches!(owner, Owner::Library(_)),
    );
    code.add_function(handle, function);
}

fn set_attribute(session: &Session, handle: Handle, attribute: i32, value: i32) {
    if let (Some(name), Some(module), _) = code::identify(session, handle) {
        let set = |details: &mut code::Details| {
            details.attributes.entry(name).or_default().insert(attribute, value)
        };
        session.state().code.update(&module, |details| set(details) != Some(value));
    }
}

/// The program may pass a variable's address to a kernel of another module.
unsafe fn variable(
    session: &Session,
    owner: Owner,
    address: *mut u64,
    size: *mut usize,
    name: Name,
) {
    let context = session.api.current_context();
    // SAFETY: The driver has just read the name, and written to each output that is not null.
    unsafe {
        let Some(&address) = address.as_ref() else { return };
        let size = size.as_ref().copied().unwrap_or_else(|| {
            let (nowhere, mut size) = (std::ptr::null_mut(), 0);
            let _ = match owner {
                Owner::Module(module) => {
                    session.api.cuModuleGetGlobal_v2(nowhere, &mut size, module, name)
                }
                Owner::Library(library) => {
                    session.api.cuLibraryGetGlobal(nowhere, &mut size, library, name)
                }
            };
            size
        });
        let mut state = session.state();
        let module = state.code.module(owner);
        state.variable(&module, address, size as u64, context);
    }
}
